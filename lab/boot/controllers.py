"""The process of the lab's own controllers: the NetworkPolicy enforcer and the recycler of volumes."""

import os
import sys
import threading
import traceback

from lab.boot import enforcer, volumes
from lab.boot.machine import Machine
from lab.processes import wait_until


def start(machine: Machine) -> None:
    machine.serve("controllers", sys.executable, "-m", __name__, machine.name)
    wait_until(enforcer.socket_of(machine).exists, f"the enforcer (see {machine.logs / 'controllers.log'})", pause=0.1)


def _end(failure: threading.ExceptHookArgs) -> None:
    """Without this process no pod starts, which is better than one that starts under stale rules."""
    traceback.print_exception(failure.exc_value)
    os._exit(1)


if __name__ == "__main__":
    threading.excepthook = _end
    volumes.start(Machine(sys.argv[1]))
    enforcer.start(Machine(sys.argv[1]))
    threading.Event().wait()
