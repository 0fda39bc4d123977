"""A web server on loopback, and a stage whose Services all lead to such servers."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from bot.domain.checks import Check
from bot.rehearsal.checks_addresses import Addresses
from tests.topology.builders import Cluster, service


class Site(ThreadingHTTPServer):
    """A route is `(status, body)`, `(status, body, headers)`, or a function of the handler that gives one or None."""

    def __init__(self, **routes):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.requests = {f"/{path}": route for path, route in routes.items()}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def service(self, name="web", **spec):
        return service(name, port=self.server_port, **{"clusterIP": "127.0.0.1", **spec})

    def handle_error(self, *_):
        pass


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.requests.append(self)
        route = self.server.routes.get(urlsplit(self.path).path, (404, "no such route"))
        if answer := route(self) if callable(route) else route:
            status, body, *headers = answer
            self.send_response(status)
            for name, value in dict(*headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass


class LocalStage:
    """Its pod is an isolated Python, with nothing but the standard library."""

    namespace = "shop"

    def __init__(self, *manifests):
        self.environment = Cluster(*manifests)

    def run_python(self, source, argument, seconds):
        command = [sys.executable, "-I", "-S", "-c", source, argument]
        return subprocess.run(command, capture_output=True, text=True, timeout=seconds, check=True).stdout


def addresses(*manifests):
    cluster = Cluster(*manifests)
    return Addresses(cluster.objects("", "Service", "shop"), cluster)


def check(*steps, name="it works", **fields):
    return Check(name=name, steps=[{"http": step} if isinstance(step, str) else step for step in steps], **fields)
