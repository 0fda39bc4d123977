"""Runs helm and kustomize on untrusted input."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bot.domain.errors import PermanentError, RenderError

TIMEOUT_SECONDS = 90
"""As in Argo CD."""

_INHERITED = frozenset({"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"})
"""Only what it takes to start and to reach a chart repository."""


class Programs:
    """Their home is `cache`, so they find no kubeconfig, registry login or plugin of the user's."""

    def __init__(self, cache: Path, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        self._home = cache.absolute()
        self._timeout_seconds = timeout_seconds
        self._environment = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED} | {
            "HOME": str(self._home),
            "GIT_ALLOW_PROTOCOL": "none",
        }

    def run(self, program: str, arguments: Sequence[str], folder: Path) -> bytes:
        executable = shutil.which(program, path=self._environment.get("PATH"))
        if executable is None:
            raise PermanentError(f"{program} is needed to render this application: install it on the PATH")
        self._home.mkdir(parents=True, exist_ok=True)
        try:
            result = subprocess.run(
                [Path(executable).absolute(), *arguments],
                cwd=folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._timeout_seconds,
            )
        except subprocess.TimeoutExpired as error:
            raise RenderError(f"{program} did not finish within {self._timeout_seconds:g} s") from error
        except ValueError as error:
            raise RenderError(f"{program} cannot be given these arguments: {error}") from error
        except OSError as error:
            raise PermanentError(f"{program} could not be started: {error.strerror}") from error
        if result.returncode:
            printed = result.stderr.decode(errors="replace").strip()
            raise RenderError(printed or f"{program} ended with status {result.returncode}")
        return result.stdout
