"""Where one lab keeps its files, and the addresses that are the same in every lab."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import tools
from lab.processes import LabError, run

LABS = Path("/var/lib/sdo-lab")
CGROUPS = Path("/sys/fs/cgroup")

NODE_IP = "10.88.0.1"
POD_NETWORK = "10.88.0.0/22"
SERVICE_NETWORK = "10.96.0.0/16"
GITEA_PORT = 3000
ARGOCD_PORT = 8090
REGISTRY = "localhost:5000"

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """Shared by the lab's first process and its users. Commands run in the caller's network namespace."""

    name: str

    def __post_init__(self) -> None:
        # The name becomes a folder that is later deleted, and part of socket paths, which must be short.
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,31}", self.name):
            raise LabError(f"{self.name!r} is no name for a lab: use up to 32 of a-z, 0-9 and -")

    @property
    def state(self) -> Path:
        return LABS / self.name

    @property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def pid_file(self) -> Path:
        return self.state / "pid"

    @property
    def ready_file(self) -> Path:
        return self.state / "ready"

    @property
    def kubeconfig(self) -> Path:
        return self.state / "admin.kubeconfig"

    @property
    def reader_kubeconfig(self) -> Path:
        return self.state / "reader.kubeconfig"

    @property
    def gitea_tokens(self) -> Path:
        return self.state / "gitea-tokens.json"

    @property
    def cgroup(self) -> str:
        return f"sdo-lab-{self.name}"

    @property
    def env(self) -> dict[str, str]:
        """What to add to an environment for the lab's tools to be found and to find the cluster."""
        return {
            "PATH": f"{tools.BIN}:{os.environ['PATH']}:/usr/sbin:/sbin",
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.state / "kube-cache"),
        }

    def kubectl(self, *args: str, input: str | None = None) -> str:  # noqa: A002
        return run(tools.BIN / "kubectl", *args, input=input, env=self.env)

    def apply(self, *manifests: Manifest) -> None:
        self.kubectl("apply", "--filename=-", input="\n".join(map(json.dumps, manifests)))
