"""Looks up names and connects to them. This very file is sent to a pod, so it imports only the standard library."""

import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

TIMEOUT_SECONDS = 2


def dial(address: str, patience: float) -> str:
    """Why it failed; empty if it did not."""
    host, _, port = address.rpartition(":")
    give_up = time.monotonic() + patience
    while True:
        try:
            socket.create_connection((host, int(port)), TIMEOUT_SECONDS).close()
        except OSError as error:
            if time.monotonic() >= give_up:
                return error.strerror or "timed out"
            time.sleep(0.25)
        else:
            return ""


if __name__ == "__main__":
    plan = json.loads(sys.argv[1])
    with ThreadPoolExecutor(20) as threads:
        print(json.dumps(list(threads.map(lambda address: dial(address, plan["patience"]), plan["addresses"]))))
