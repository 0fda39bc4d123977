"""Connections to the queue and the database."""

import os
from typing import Any
from urllib.parse import unquote, urlsplit

import pg8000.native  # type: ignore[import-not-found]
import redis  # type: ignore[import-not-found]


def queue() -> tuple[Any, str]:
    """A client, and the name of the list that holds the texts."""
    return redis.Redis.from_url(os.environ["REDIS_URL"]), os.environ["QUEUE_NAME"]


def database() -> Any:
    url = urlsplit(os.environ["DATABASE_URL"])
    login = {"user": url.username, "password": unquote(url.password or "")}
    return pg8000.native.Connection(host=url.hostname, port=url.port, database=url.path[1:], **login)
