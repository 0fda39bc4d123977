"""A server on loopback that gives the replies a healthy forge never would, and keeps what it was sent."""

import json
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

HANG_UP = 0


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes


class CannedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received: Queue[Received] = Queue()
        self.replies = {"": (200, {}, {})}

    def reply(self, status: int, body=None, headers=None, *, to: str = "") -> None:
        """To requests whose path ends in `to`. The longest match wins."""
        self.replies[to] = (status, body, headers or {})


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.put(Received(self.command, self.path, self.headers, sent))
        ending = max(filter(self.path.partition("?")[0].endswith, self.server.replies), key=len)
        status, body, headers = self.server.replies[ending]
        if status == HANG_UP:
            return
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = answer  # noqa: N815
