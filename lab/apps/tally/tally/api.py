"""POST /texts/NAME queues its body. GET /texts/NAME gives the count, and waits a little for the worker."""

import json
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .stores import database, queue

WAIT_SECONDS = 3
client, texts = queue()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        client.rpush(texts, json.dumps({"name": self.path.removeprefix("/texts/"), "text": text}))
        self.reply(202, {"queued": True})

    def do_GET(self) -> None:
        if self.path == "/status":
            self.reply(200, {"status": "ok"})
            return
        name, deadline = self.path.removeprefix("/texts/"), time.monotonic() + WAIT_SECONDS
        with database() as connection:
            while time.monotonic() < deadline:
                if rows := connection.run("SELECT words FROM counts WHERE name = :name", name=name):
                    self.reply(200, {"words": rows[0][0]})
                    return
                time.sleep(0.1)
        self.reply(404, {"error": "not counted yet"})

    def reply(self, status: int, body: dict[str, object]) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    ThreadingHTTPServer(("", 8000), Handler).serve_forever()
