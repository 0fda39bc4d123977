"""Steps into another process's network namespace, and out again."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

CLONE_NEWNET = 0x40000000


@contextmanager
def network_of(pid: int) -> Iterator[None]:
    """Move the calling thread only. Sockets, threads and processes made meanwhile stay there for good."""
    with (
        Path("/proc/thread-self/ns/net").open("rb") as origin,
        Path(f"/proc/{pid}/ns/net").open("rb") as target,
    ):
        _enter(target)
        try:
            yield
        finally:
            _enter(origin)


def _enter(namespace: BinaryIO) -> None:
    # os.setns arrives with Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), namespace.name)
