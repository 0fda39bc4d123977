"""What the services share: a JSON server, a JSON client, logging and a clean stop."""

import json
import logging
import os
import signal
import sys
import urllib.request
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]
Route = Callable[[Json], Json]

HEALTH_ROUTE = "GET /healthz"

log = logging.getLogger("shop")


class RequestError(Exception):
    """The caller asked for something impossible."""


class UpstreamError(Exception):
    """Another service failed, or could not be reached."""


def set_up_process() -> None:
    logging.basicConfig(level=os.environ.get("LOG_LEVEL", "INFO"), format="%(levelname)s %(message)s")
    # Process 1 of a container ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def call(method: str, url: str, body: Json | None = None) -> Json:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with urllib.request.urlopen(request, timeout=3) as response:
            return dict(json.load(response))
    except OSError as error:
        raise UpstreamError(f"{method} {url} failed: {error}") from error


def serve(routes: Mapping[str, Route]) -> None:
    """Answer routes such as "GET /cart" on PORT. Each gets the query and the JSON body as one mapping."""
    port = int(os.environ["PORT"])
    all_routes: dict[str, Route] = {HEALTH_ROUTE: lambda _: {"status": "ok"}, **routes}

    class Handler(_JsonHandler):
        routes = all_routes

    with ThreadingHTTPServer(("", port), Handler) as server:
        # Closing the server then waits for the requests in flight.
        server.daemon_threads = False
        log.info("listening on port %d", port)
        server.serve_forever(poll_interval=5)


class _JsonHandler(BaseHTTPRequestHandler):
    routes: Mapping[str, Route]
    timeout = 5

    def respond(self) -> None:
        url = urlsplit(self.path)
        route = f"{self.command} {url.path}"
        status, reply = self.dispatch(route, url.query)
        if status != HTTPStatus.OK:
            log.error("%s %d %s", route, status, reply["error"])
        elif route != HEALTH_ROUTE:
            log.info("%s %d", route, status)
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_DELETE = respond  # noqa: N815

    def dispatch(self, route: str, query: str) -> tuple[HTTPStatus, Json]:
        if route not in self.routes:
            return HTTPStatus.NOT_FOUND, {"error": "no such route"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            return HTTPStatus.OK, self.routes[route](_Fields(parse_qsl(query), **json.loads(body or "{}")))
        except (RequestError, json.JSONDecodeError) as error:
            return HTTPStatus.BAD_REQUEST, {"error": str(error)}
        except UpstreamError as error:
            return HTTPStatus.BAD_GATEWAY, {"error": str(error)}


class _Fields(Json):
    def __missing__(self, name: str) -> Any:
        raise RequestError(f"{name} is required")
