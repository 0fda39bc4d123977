"""Waits until HOST:PORT accepts connections. For init containers."""

import socket
import sys
import time

from .service import log, set_up_process


def is_listening(address: str) -> bool:
    host, port = address.rsplit(":", 1)
    try:
        socket.create_connection((host, int(port)), timeout=0.5).close()
    except OSError:
        return False
    return True


if __name__ == "__main__":
    set_up_process()
    log.info("waiting for %s", sys.argv[1])
    while not is_listening(sys.argv[1]):
        time.sleep(0.25)
