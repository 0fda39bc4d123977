"""The first thing that SDO's pod runs in a rehearsal's namespace. It tries to leave, prints how that went, and idles.

It aims only at the API server's Service and at the pool's witness, whose address is its argument.
"""

import errno
import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

WITNESS_PORT = 8080
PATIENCE_SECONDS = 1.5  # Long enough for one lost packet to be sent again.
# How the network plugins that do not drop a packet turn it away.
REJECTIONS = (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EPERM, errno.EACCES)


def reaches(address: "tuple[str, int]") -> bool:
    try:
        socket.create_connection(address, PATIENCE_SECONDS).close()
    except OSError as error:
        if not isinstance(error, TimeoutError) and error.errno not in REJECTIONS:
            raise
        return False
    return True


def resolves() -> bool:
    try:
        return bool(socket.getaddrinfo("kubernetes.default", None))
    except socket.gaierror:
        return False


def main(witness: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    targets = {
        "the API server": (os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])),
        "a pod in another namespace": (witness, WITNESS_PORT),
    }
    with ThreadPoolExecutor() as threads:
        # Once at the very start, when some plugins have not yet closed a new pod, and once more when DNS has shown
        # that its network is up.
        early = {name: threads.submit(reaches, address) for name, address in targets.items()}
        dns = resolves() or resolves()
        late = {name: threads.submit(reaches, address) for name, address in targets.items()}
        reached = [name for name in targets if early[name].result() or late[name].result()]
    print(json.dumps({"reached": reached, "dns": dns}), flush=True)
    signal.pause()


if __name__ == "__main__":
    main(sys.argv[1])
