"""Just enough of a Redis client for the cart."""

import socket
from typing import Any, BinaryIO

from .service import UpstreamError


class Redis:
    def __init__(self, address: str) -> None:
        host, port = address.rsplit(":", 1)
        self.address = address
        self._endpoint = (host, int(port))

    def execute(self, *command: object) -> Any:
        words = [str(word).encode() for word in command]
        request = b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
        try:
            with socket.create_connection(self._endpoint, timeout=1) as connection:
                connection.sendall(request)
                with connection.makefile("rb") as replies:
                    return _read_reply(replies)
        except OSError as error:
            raise UpstreamError(f"cannot reach Redis at {self.address}: {error}") from error


def _read_reply(replies: BinaryIO) -> Any:
    line = replies.readline().decode().rstrip()
    kind, value = line[:1], line[1:]
    match kind:
        case "+":
            return value
        case ":":
            return int(value)
        case "$":
            return replies.read(int(value) + 2)[:-2].decode()
        case "*":
            return [_read_reply(replies) for _ in range(int(value))]
        case _:
            raise UpstreamError(f"Redis answered {line!r}")
