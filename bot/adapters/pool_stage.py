"""One namespace of the pool, while its lease is held."""

import hashlib
import json
import threading
import time
from contextlib import suppress
from importlib.resources import files

from bot.adapters.kubernetes import AbsentError, StatusError
from bot.adapters.pool_cluster import PoolCluster, path_of
from bot.adapters.pool_lease import Lease
from bot.domain.errors import TemporaryError
from bot.domain.ports import Environment
from bot.domain.resources import ResourceId
from bot.domain.stages import RUNNER, STAGE_KINDS, NoRehearsalError, RefusedError
from bot.domain.values import Json, dig

START_SECONDS = 90  # The first on a node pulls the image.
POLL_SECONDS = 0.1
HOPELESS = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerError")
# The script comes on standard input: a command line is part of the URL, and is logged.
_BOOTSTRAP = """
import json, signal, sys
source, sys.argv[1:], seconds = json.loads(sys.stdin.readline())
signal.setitimer(signal.ITIMER_REAL, seconds)
exec(compile(source, "script", "exec"), {"__name__": "__main__"})
"""


class NamespaceStage:
    def __init__(self, cluster: PoolCluster, lease: Lease, image: str, witness: str) -> None:
        self._cluster, self._lease, self._image, self._witness = cluster, lease, image, witness
        self._runners: set[str] = set()
        self._lock = threading.Lock()
        self._closed = ""

    @property
    def namespace(self) -> str:
        return self._lease.namespace

    @property
    def environment(self) -> Environment:
        return self._cluster

    @property
    def image(self) -> str:
        return self._image

    def apply(self, manifest: Json) -> None:
        resource = ResourceId.of(manifest)
        path = self._path(resource)
        if manifest["apiVersion"] != (served := STAGE_KINDS[resource.kind][0]):
            raise RefusedError(f"{resource} is {manifest['apiVersion']}, and the cluster serves {served}")
        placed = manifest | {"metadata": manifest["metadata"] | {"namespace": self.namespace}}
        try:
            if placed["metadata"].get("name"):
                self._cluster.apply(path, placed)
            else:
                self._cluster.create(path.rpartition("/")[0], placed)
        except StatusError as error:
            if error.status == 401:
                raise
            raise RefusedError(error.reason) from error

    def delete(self, resource: ResourceId) -> None:
        with suppress(AbsentError):
            self._cluster.delete(self._path(resource))

    def run_python(self, source: str, argument: str, seconds: float, pod: Json | None = None) -> str:
        runner = self.start_runner(pod)
        self.await_runner(runner)
        path, line = path_of("v1", "pods", self.namespace, runner), json.dumps([source, [argument], seconds])
        output, errors, succeeded = self._cluster.execute(path, ["python3", "-c", _BOOTSTRAP], line, seconds + 5)
        if not succeeded:
            cause = errors.strip().rpartition("\n")[2] or f"it was killed, or took over {seconds:g} s"
            raise TemporaryError(f"a script failed in {self.namespace}: {cause}")
        return output

    def close(self, reason: str) -> None:
        self._closed = self._closed or reason

    def start_runner(self, pod: Json | None = None) -> str:
        """A pod that runs the canary and then idles, so that scripts need not wait for a pod each."""
        digest = hashlib.sha256(json.dumps(pod, sort_keys=True).encode()).hexdigest()[:8]
        name = f"{RUNNER}-{digest}" if pod else RUNNER
        with self._lock:
            if name not in self._runners:
                spec = _runner(self._image, self._witness) | (pod or {})
                metadata = {"name": name, "labels": {"sdo-bot/runner": name}}
                try:
                    self.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
                except RefusedError as error:
                    raise NoRehearsalError(f"SDO's own pod is refused in {self.namespace}: {error}") from error
                self._runners.add(name)
        return name

    def await_runner(self, name: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while True:
            self._lease.require()
            status = dig(self._cluster.object("", "Pod", self.namespace, name), "status", default={})
            if status.get("phase") == "Running":
                return
            state: Json = next(iter(dig(status, "containerStatuses", default=[{}])[0].get("state", {}).values()), {})
            if status.get("phase") != "Pending" or state.get("reason") in HOPELESS or time.monotonic() > deadline:
                causes = (state.get("message"), *(each.get("message") for each in status.get("conditions", [])))
                raise NoRehearsalError(
                    f"SDO's own pod does not run in {self.namespace} ({next(filter(None, causes), 'it is gone')}). "
                    "See that the chart's `pool.image` can be pulled and has python3, and that a node has room."
                )
            time.sleep(POLL_SECONDS)

    def _path(self, resource: ResourceId) -> str:
        if self._closed:
            raise NoRehearsalError(self._closed)
        self._lease.require()
        api_version, plural = STAGE_KINDS.get(resource.kind, ("", ""))
        if not plural or resource.group != api_version.rpartition("/")[0]:
            raise RefusedError(f"{resource} is not of a kind that a rehearsal may hold")
        if not resource.name:
            raise RefusedError(f"a {resource.kind} has no name")
        return path_of(api_version, plural, self.namespace, resource.name)


def _runner(image: str, witness: str) -> Json:
    container = {
        "name": "python",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["python3", "-c", files(__package__).joinpath("pool_canary.py").read_text(), witness],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "containers": [container],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}},
    }
