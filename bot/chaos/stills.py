"""The broken copy as it was at one moment, in production's place. Its namespace is then free for the judge."""

import json
from collections.abc import Iterator

from bot.diagnosis.view import ClusterView
from bot.domain.resources import ResourceId
from bot.domain.stages import RUNNER
from bot.domain.values import Json, dig
from bot.rehearsal.scenes import Scene

STAGED = (
    *(("", kind) for kind in ("Pod", "Service", "ConfigMap", "ServiceAccount")),
    *(("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ControllerRevision")),
    ("batch", "Job"),
    ("discovery.k8s.io", "EndpointSlice"),
)
EVENTS = ("", "Event")
# Those that Git lacks are production's own, whatever the copy made of them.
SURROUNDING = (("", "ConfigMap"), ("", "ServiceAccount"), ("", "Service"))


class Still:
    """An Environment. Nothing in it names the rehearsal; quotas, policies and nodes are production's."""

    def __init__(self, scene: Scene, production: ClusterView) -> None:
        self._home, self._production = scene.home, production
        self.version, self.api_versions = production.environment.version, production.environment.api_versions
        self.openapi = production.environment.openapi
        self._objects = {kind: list(_staged(scene, kind)) for kind in STAGED}
        present = {dig(item, "metadata", "uid") for items in self._objects.values() for item in items}
        self._objects[EVENTS] = [e for e in _staged(scene, EVENTS) if dig(e, "involvedObject", "uid") in present]
        self.all_logs = dict(self._logs(scene))

    def objects(self, group: str, kind: str, namespace: str) -> list[Json]:
        app = self._production.app
        if namespace != self._home or (group, kind) not in self._objects:
            return self._production.environment.objects(group, kind, namespace) if app.local else []
        real = self._production.objects(group, kind) if (group, kind) in SURROUNDING else {}
        outside = {id_: item for id_, item in real.items() if id_.namespace == namespace and id_ not in app.resources}
        return list(({ResourceId.of(item): item for item in self._objects[group, kind]} | outside).values())

    def logs(self, namespace: str, pod: str, container: str, *, previous: bool) -> str:
        return self.all_logs.get((pod, container, previous), "")

    def _logs(self, scene: Scene) -> Iterator[tuple[tuple[str, str, bool], str]]:
        for pod in self._objects["", "Pod"]:
            name, status = pod["metadata"]["name"], dig(pod, "status", default={})
            for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
                for previous in (False, True) if each["restartCount"] else (False,):
                    log = scene.stage.environment.logs(scene.stage.namespace, name, each["name"], previous=previous)
                    yield (name, each["name"], previous), scene.at_home(log)


def _staged(scene: Scene, kind: tuple[str, str]) -> Iterator[Json]:
    for item in scene.stage.environment.objects(*kind, scene.stage.namespace):
        if not item["metadata"]["name"].startswith(RUNNER):
            yield json.loads(scene.at_home(json.dumps(item)))
