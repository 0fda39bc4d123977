"""Runs helm and kustomize on untrusted input."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bot.domain.errors import PermanentError, RenderError

TIMEOUT_SECONDS = 90
"""As in Argo CD."""
MAX_MEMORY = 2**30
_RESERVED_BY_GO = 2 * 2**30
"""Addresses that its runtime takes and never fills."""

_INHERITED = frozenset({"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"})
"""Only what it takes to start and to reach a chart repository."""
_OUT_OF_MEMORY = re.compile(r"^fatal error: .*(out of memory|cannot allocate memory)", re.MULTILINE)


class Programs:
    """Their home is `cache`, so they find no kubeconfig, registry login or plugin of the user's."""

    def __init__(self, cache: Path, timeout_seconds: float = TIMEOUT_SECONDS, max_memory: int = MAX_MEMORY) -> None:
        self._home = cache.absolute()
        self._timeout_seconds, self._max_memory = timeout_seconds, max_memory
        self._environment = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED} | {
            "HOME": str(self._home),
            "GIT_ALLOW_PROTOCOL": "none",
            "GOMAXPROCS": "2",  # On a large machine, threads alone would use up the limits.
        }

    def run(self, program: str, arguments: Sequence[str], folder: Path) -> bytes:
        executable = shutil.which(program, path=self._environment.get("PATH"))
        if executable is None:
            raise PermanentError(f"{program} is needed to render this application: install it on the PATH")
        self._home.mkdir(parents=True, exist_ok=True)
        try:
            with subprocess.Popen(
                [Path(executable).absolute(), *arguments],
                cwd=folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            ) as process:
                try:
                    self._confine(process.pid)
                    output, complaint = process.communicate(timeout=self._timeout_seconds)
                finally:
                    process.kill()
        except subprocess.TimeoutExpired as error:
            raise RenderError(f"{program} did not finish within {self._timeout_seconds:g} s") from error
        except ValueError as error:
            raise RenderError(f"{program} cannot be given these arguments: {error}") from error
        except OSError as error:
            raise PermanentError(f"{program} could not be started: {error.strerror}") from error
        if process.returncode:
            printed = complaint.decode(errors="replace").strip()
            if _OUT_OF_MEMORY.search(printed):
                raise RenderError(f"{program} needs more than the limit of {self._max_memory // 2**20:,} MiB of memory")
            raise RenderError(printed or f"{program} ended with status {process.returncode}")
        return output

    def _confine(self, pid: int) -> None:
        """The limit on CPU time ends a program that outlives SDO."""
        if sys.platform == "linux":
            limits = {
                resource.RLIMIT_DATA: self._max_memory,
                # That one stops only the allocation after the one that passes it, which may be of any size.
                resource.RLIMIT_AS: self._max_memory + _RESERVED_BY_GO,
                resource.RLIMIT_CPU: int(self._timeout_seconds + 1) * 2,
            }
            for limit, most in limits.items():
                with suppress(ProcessLookupError, PermissionError):  # It has ended, or has a lower limit already.
                    resource.prlimit(pid, limit, (most, most))
