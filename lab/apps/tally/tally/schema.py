"""Creates the table, unless it is there."""

from .stores import database

if __name__ == "__main__":
    with database() as connection:
        connection.run("CREATE TABLE IF NOT EXISTS counts (name text PRIMARY KEY, words integer NOT NULL)")
