"""A single-node Kubernetes with Argo CD, Gitea and a registry, sealed in namespaces of its own.

Everything descends from one process, `lab.boot`, which is process 1 of a private PID namespace.
When it ends, for whatever reason, the kernel ends all the rest.
"""

import base64
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab import pool, tools
from lab.forward import forward_port
from lab.layout import ARGOCD_PORT, CGROUPS, GITEA_PORT, LABS, Layout, Manifest
from lab.network import network_of
from lab.notifications import webhook_settings
from lab.processes import LabError, locked, wait_until

BOOT_TIMEOUT = 300


@dataclass(frozen=True)
class Forwarded:
    """The URLs at which the host reaches the lab's servers."""

    gitea: str
    argocd: str


class Lab:
    def __init__(self, name: str | None = None) -> None:
        self.name = name or os.environ.get("SDO_LAB", "default")
        self._layout = Layout(self.name)
        self._keeper: subprocess.Popen[bytes] | None = None
        self.bin = tools.BIN
        self.state = self._layout.state
        self.env = self._layout.env
        self.kubeconfig = self._layout.kubeconfig
        self.reader_kubeconfig = self._layout.reader_kubeconfig

    @property
    def is_up(self) -> bool:
        return self._find_pid() is not None and self._layout.ready_file.exists()

    def up(self, *, detach: bool = False) -> None:
        """Install and start the lab, unless it is up. It ends with this process, unless detached."""
        tools.install()
        with locked(LABS):
            _remove_dead_labs()
            if self._find_pid() is None:
                self._start(detach)
        wait_until(lambda: self.is_up or self._find_pid() is None, f"lab {self.name}", BOOT_TIMEOUT, 0.1)
        if not self.is_up:
            raise LabError(f"lab {self.name} did not start:\n{(self._layout.logs / 'boot.log').read_text()}")

    def down(self) -> None:
        """End every process of the lab and delete its state."""
        with locked(LABS):
            if pid := self._find_pid():
                _kill_and_wait(pid)
            if self._keeper is not None:
                self._keeper.communicate()
                self._keeper = None
            _remove(self._layout)

    def network(self) -> AbstractContextManager[None]:
        """Put the calling thread, and the threads and processes that it starts, on the lab's network."""
        return network_of(self._pid())

    def kubectl(self, *args: str, input: str | None = None) -> str:  # noqa: A002
        with self.network():
            return self._layout.kubectl(*args, input=input)

    def apply(self, *manifests: Manifest) -> None:
        with self.network():
            self._layout.apply(*manifests)

    def run(self, *command: str) -> int:
        """Run a command among the lab's own processes, on the caller's terminal, and return its status."""
        enter = ["nsenter", f"--target={self._pid()}", "--net", "--mount", "--pid", f"--wd={Path.cwd()}"]
        return subprocess.call([*enter, "--", *command], env=os.environ | self.env)

    def notify(self, url: str, secret: str) -> None:
        """Have Argo CD POST an application's namespace and name to the URL whenever its state changes."""
        self.apply(*webhook_settings(url, secret))

    def install_pool(self, *, production: bool = True) -> None:
        """Add the pool to SDO's chart, so that SDO rehearses. Without `production`, SDO may read nothing else."""
        with self.network():
            pool.install_chart(self._layout, pool=True, production=production)

    def withdraw_pool(self) -> None:
        with self.network():
            pool.withdraw(self._layout)

    @contextmanager
    def without_network_policies(self) -> Iterator[None]:
        with self.network(), pool.unenforced(self._layout):
            yield

    def argocd_password(self) -> str:
        """The password of Argo CD's user `admin`."""
        encoded = self.kubectl("get", "secret/argocd-initial-admin-secret", "-o=jsonpath={.data.password}")
        return base64.b64decode(encoded).decode()

    @contextmanager
    def forward(self) -> Iterator[Forwarded]:
        """Serve Gitea and Argo CD on the caller's loopback; so call it from outside `network()`."""
        with (
            forward_port(self.network, GITEA_PORT) as gitea,
            forward_port(self.network, ARGOCD_PORT) as argocd,
        ):
            yield Forwarded(gitea, argocd)

    def _start(self, detach: bool) -> None:
        self._layout.logs.mkdir(parents=True)
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child"]
        with (self._layout.logs / "boot.log").open("w") as log:
            keeper = self._keeper = subprocess.Popen(
                [*unshare, sys.executable, "-m", "lab.boot", self.name],
                # The lab ends when this pipe closes, which the kernel sees to however its owner dies.
                stdin=subprocess.DEVNULL if detach else subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=Path(__file__).parent.parent,
                # None of the caller's proxies, credentials or Git settings belong in there.
                env=self.env | {"HOME": str(self.state)},
                start_new_session=True,
            )
        wait_until(lambda: self._find_pid() or keeper.poll() is not None, "the first process", pause=0.05)

    def _pid(self) -> int:
        if pid := self._find_pid():
            return pid
        raise LabError(f"lab {self.name} is not up")

    def _find_pid(self) -> int | None:
        try:
            pid = self._layout.pid_file.read_text()
            command = Path(f"/proc/{pid}/cmdline").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return None
        # After a crash or a reboot, the number may have passed to another process.
        return int(pid) if command.endswith(f"\0lab.boot\0{self.name}\0") else None


def _kill_and_wait(pid: int) -> None:
    """The first process of a PID namespace is reported dead only after all the others are."""
    process = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(process, signal.SIGKILL)
        select.select([process], [], [])
    finally:
        os.close(process)


def _remove_dead_labs() -> None:
    """A lab whose owner was killed leaves no process behind, but it does leave files and empty cgroups."""
    for state in LABS.iterdir():
        if state.is_dir() and Lab(state.name)._find_pid() is None:
            _remove(Layout(state.name))


def _remove(layout: Layout) -> None:
    for root in CGROUPS.glob(f"*/{layout.cgroup}"):
        for cgroup, _, _ in os.walk(root, topdown=False):
            Path(cgroup).rmdir()
    if layout.state.exists():
        shutil.rmtree(layout.state)
