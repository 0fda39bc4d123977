"""Relays a port of the host's loopback into the sealed network, for a person's browser."""

import errno
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

LOOPBACK = "127.0.0.1"

EnterNetwork = Callable[[], AbstractContextManager[None]]


@contextmanager
def forward_port(enter_network: EnterNetwork, port: int) -> Iterator[str]:
    """Yield the URL at which the host reaches a port: the same port if it is free, otherwise any."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with enter_network():
                upstream = socket.create_connection((LOOPBACK, port))
            with upstream:
                threading.Thread(target=_copy, args=(self.request, upstream), daemon=True).start()
                _copy(upstream, self.request)

    try:
        server = _Server((LOOPBACK, port), Relay)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        server = _Server((LOOPBACK, 0), Relay)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64


def _copy(source: socket.socket, sink: socket.socket) -> None:
    # Browsers drop connections at will, and the other direction may have closed either socket.
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
