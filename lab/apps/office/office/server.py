"""Serves the sales report to the staff."""

import json
import os
import ssl
import urllib.request
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
TOKEN = os.environ.get("API_TOKEN") if os.environ.get("AUTH_ENABLED") == "true" else None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        allowed = self.path == "/healthz" or not TOKEN or self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response_only(HTTPStatus.OK if allowed else HTTPStatus.UNAUTHORIZED)
        self.end_headers()
        if allowed and self.path == "/report":
            self.wfile.write(json.dumps({"days": int(os.environ["REPORT_DAYS"]), "orders": []}).encode())


def read_config_map(name: str) -> object:
    api = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/api/v1"
    url = f"{api}/namespaces/{(ACCOUNT / 'namespace').read_text()}/configmaps/{name}"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"})
    trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    with urllib.request.urlopen(request, context=trust, timeout=10) as response:
        return json.load(response)["data"]


if __name__ == "__main__":
    print(os.environ.get("NOTICE", "starting"))
    if name := os.environ.get("SETTINGS_CONFIG_MAP"):
        print("settings:", read_config_map(name))
    server = ThreadingHTTPServer(("", 8080), Handler)
    if os.environ.get("TLS_ENABLED") == "true":
        folder = Path(os.environ["CERTIFICATE_DIR"])
        print("reading the certificate in", folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever(poll_interval=5)
