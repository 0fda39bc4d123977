# Like the official image: the first start makes a user, and a database of the same name.
set -e
: "${POSTGRES_PASSWORD:?must be set}" "${POSTGRES_USER:=postgres}"
export PGDATA=/var/lib/postgresql/data
if [ "$(id -u)" = 0 ]; then
    mkdir -p /tmp $PGDATA && chmod 1777 /tmp && chown postgres $PGDATA && chmod 700 $PGDATA
    exec su -p postgres -c "exec sh /start.sh"
fi
if [ ! -f $PGDATA/PG_VERSION ]; then
    echo "$POSTGRES_PASSWORD" > /tmp/password
    initdb --no-sync --no-locale --encoding=UTF8 --username="$POSTGRES_USER" --pwfile=/tmp/password --auth=scram-sha-256
    echo "host all all all scram-sha-256" >> $PGDATA/pg_hba.conf
    echo "CREATE DATABASE \"${POSTGRES_DB:-$POSTGRES_USER}\"" | postgres --single -F template1
fi
exec postgres -h '*'
