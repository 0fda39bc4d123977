"""The lab's first process: seals its namespaces, starts every server, and then only reaps orphans."""

import os
import signal
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.boot import argocd, controllers, enforcer, gitea, kubernetes, node, seal
from lab.boot.machine import Machine


def main(name: str) -> None:
    if os.getpid() != 1:
        sys.exit("this would change the host's network and mounts; use `python -m lab up`")
    machine = Machine(name)
    # /proc is still the host's, so this is the number by which the host knows this process.
    machine.pid_file.write_text(Path("/proc/self").readlink().name)
    if stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
        threading.Thread(target=_exit_with_owner, daemon=True).start()

    seal.seal(machine)
    enforcer.install_plugins(machine)
    with ThreadPoolExecutor() as pool:
        git_server = pool.submit(gitea.start, machine)
        runtime = pool.submit(node.start_runtime, machine)
        kubernetes.start(machine)
        gitops = pool.submit(argocd.start, machine)
        account = pool.submit(kubernetes.create_sdo_account, machine)
        controllers.start(machine)
        runtime.result()
        node.join(machine)
        account.result()
        gitops.result()
        git_server.result()

    # Orphans become children of process 1. With this signal ignored, the kernel reaps them.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    machine.ready_file.touch()
    threading.Event().wait()


def _exit_with_owner() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
