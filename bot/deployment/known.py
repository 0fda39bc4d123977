"""What well-known images do without saying so in a Compose file."""

from posixpath import basename
from typing import NamedTuple

from bot.manifests.images import Image


class Known(NamedTuple):
    ports: tuple[int, ...] = ()
    """The main one first."""
    data: str = ""
    """Where it keeps what must last."""
    memory: int = 512
    """A limit to start from, in MiB."""


_POSTGRES, _MYSQL = Known((5432,), "/var/lib/postgresql/data", 1024), Known((3306,), "/var/lib/mysql", 1024)
_IMAGES = {
    **dict.fromkeys(("postgres", "postgresql", "postgis", "pgvector", "timescaledb"), _POSTGRES),
    **dict.fromkeys(("mysql", "mysql-server", "mariadb", "percona"), _MYSQL),
    **dict.fromkeys(("mongo", "mongodb"), Known((27017,), "/data/db", 1024)),
    **dict.fromkeys(("redis", "valkey", "keydb", "redis-stack-server", "redismod"), Known((6379,))),
    **dict.fromkeys(("nginx", "httpd", "caddy", "traefik", "wordpress", "nextcloud", "phpmyadmin"), Known((80,))),
    **dict.fromkeys(("kafka", "cp-kafka", "redpanda"), Known((9092,), memory=2048)),
    **dict.fromkeys(("zookeeper", "cp-zookeeper"), Known((2181,), memory=1024)),
    **dict.fromkeys(("openjdk", "eclipse-temurin", "amazoncorretto", "maven", "logstash"), Known(memory=1024)),
    **dict.fromkeys(("mailhog", "mailpit"), Known((1025, 8025))),
    "adminer": Known((8080,)),
    "cassandra": Known((9042,), "/var/lib/cassandra", 4096),
    "clickhouse-server": Known((8123, 9000), "/var/lib/clickhouse", 2048),
    "consul": Known((8500,)),
    "elasticsearch": Known((9200,), "/usr/share/elasticsearch/data", 2048),
    "etcd": Known((2379,)),
    "grafana": Known((3000,)),
    "influxdb": Known((8086,)),
    "keycloak": Known((8080,), memory=2048),
    "kibana": Known((5601,), memory=2048),
    "memcached": Known((11211,)),
    "minio": Known((9000,), memory=1024),
    "nats": Known((4222,)),
    "neo4j": Known((7687, 7474), "/data", 2048),
    "nginx-unprivileged": Known((8080,)),
    "opensearch": Known((9200,), "/usr/share/opensearch/data", 2048),
    "prometheus": Known((9090,), "/prometheus", 1024),
    "rabbitmq": Known((5672,), "/var/lib/rabbitmq", 1024),
    "tomcat": Known((8080,), memory=1024),
}


def known(image: str) -> Known:
    repository, tag, _ = Image.parse(image)
    found = _IMAGES.get(basename(repository), Known())
    if "fpm" in tag:
        return Known((9000,))
    if "bitnami" in repository:  # Its images keep their data elsewhere.
        return found._replace(data=found.data and f"/bitnami/{basename(repository)}")
    is_old = (tag[:1].isdigit() and not tag.startswith(("18", "19", "2"))) or "pg" in tag
    return found._replace(data="/var/lib/postgresql") if found is _POSTGRES and not is_old else found
