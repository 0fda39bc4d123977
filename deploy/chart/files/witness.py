"""Answers 200 while it can connect to the API server's Service."""

import os
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_SERVER = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])


class Witness(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        socket.create_connection(API_SERVER, timeout=3).close()
        self.send_response_only(200)
        self.end_headers()


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in API_SERVER[0] else socket.AF_INET


Server(("", 8080), Witness).serve_forever()
