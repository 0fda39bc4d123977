"""Tools that read the live cluster, within the application's namespaces."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from bot.agents.tools import ToolError
from bot.diagnosis.case import Case
from bot.diagnosis.logs import fold
from bot.diagnosis.view import OWNERS, ClusterView, Pod
from bot.domain.errors import SdoError
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment
from bot.domain.values import Json, dig
from bot.manifests import yaml

LOG_LINES = 80
EVENTS = 40
SURVEYED = 6
STORAGE_KINDS = ("StorageClass", "PersistentVolumeClaim", "PersistentVolume")
CORE_KINDS = (
    *("Pod", "Service", "ConfigMap", "PersistentVolumeClaim", "ServiceAccount"),
    *("ResourceQuota", "LimitRange", "Node", "PersistentVolume"),
)
GROUPS = {
    **dict.fromkeys(CORE_KINDS, ""),
    **OWNERS,
    "EndpointSlice": "discovery.k8s.io",
    "HorizontalPodAutoscaler": "autoscaling",
    "NetworkPolicy": "networking.k8s.io",
    "PriorityClass": "scheduling.k8s.io",
    "Role": "rbac.authorization.k8s.io",
    "RoleBinding": "rbac.authorization.k8s.io",
    "StorageClass": "storage.k8s.io",
}
# Bookkeeping that fills a page and explains no fault. The last also holds a copy of the whole object.
NOISE = {
    *("managedFields", "uid", "resourceVersion", "generateName", "containerID", "imageID", "images"),
    *("terminationMessagePath", "terminationMessagePolicy", "hostIPs", "podIPs", "lastProbeTime"),
    "kubectl.kubernetes.io/last-applied-configuration",
}


class ClusterTools:
    def __init__(self, case: Case) -> None:
        self._case = case

    def get_live(self, kind: str, name: str = "") -> str:
        """A live object as YAML, with its status; without `name`, a list of that kind. Besides the
        application's own kinds: Pod, Node, ResourceQuota, LimitRange, EndpointSlice, StorageClass and the
        like. `Event` lists warnings. Never Secrets."""
        if kind.lower() in ("event", "events"):
            return "\n".join(self._case.events(self._view(), EVENTS)) or "No warnings."
        view = self._view()
        found = {id_: item for id_, item in view.objects(*self._kind(kind)).items() if not _is_anothers(view, item)}
        if not name:
            return "\n".join(f"{id_.name}  {_summary(item)}".rstrip() for id_, item in found.items()) or "None."
        named = [item for id_, item in found.items() if id_.name == name]
        if not named:
            raise ToolError(f"There is no {kind} {name}. There are: {_names(list(found))}.")
        return "---\n".join(yaml.dump(self._case.redactor.manifest(_quiet(item))) for item in named)

    def get_logs(self, name: str, container: str = "", previous: bool = False, containing: str = "") -> str:
        """The log of a pod, or of a workload's least healthy pod, with repeats folded. `previous` is the run
        before the last restart. `containing` keeps only lines with that text, ignoring case."""
        pods = self._view().pods
        wanted = name.rpartition("/")[2]
        matching = [pod for pod in pods if wanted in (pod.id.name, pod.workload.name)]
        if not matching:
            raise ToolError(f"{name} has no pod. These have: {_names([pod.workload for pod in pods])}.")
        pod = min(matching, key=lambda pod: (pod.superseded, pod.ready))
        containers = [status["name"] for status in pod.containers]
        if container and container not in containers:
            raise ToolError(f"{pod.id} has the containers: {', '.join(containers)}.")
        logs = (self._log(pod, each, previous, containing) for each in ([container] if container else containers))
        return "\n".join(logs) or f"{pod.id} has started no container."

    def _log(self, pod: Pod, container: str, previous: bool, containing: str) -> str:
        lines = self._case.log(pod, container, previous=previous).splitlines()
        kept = "\n".join(line for line in lines if containing.lower() in line.lower())
        return f"# {pod.id}, container {container}\n{fold(kept, LOG_LINES) or '(nothing)'}"

    def _view(self) -> ClusterView:
        """Fresh for each call: the cluster moves on while the model thinks."""
        view = self._case.view
        return ClusterView(view.app, view.environment, view.sight)

    def _kind(self, spelled: str) -> tuple[str, str]:
        groups = GROUPS | {resource.kind: resource.group for resource in self._case.view.app.resources}
        groups.pop("Secret", None)
        for kind, group in groups.items():
            if spelled.lower() in (kind.lower(), f"{kind.lower()}s"):
                return group, kind
        raise ToolError(f"SDO does not read {spelled}. It reads: {', '.join(sorted(groups))}.")


def places(case: Case) -> Iterator[str]:
    """What the scheduler has to choose from, if it finds no place for a pod. Things that are alike share a line."""
    complaints = " ".join(symptom.message for symptom in case.symptoms if symptom.ailment is Ailment.UNSCHEDULABLE)
    if not (complaints and case.view.whole_cluster):
        return
    for kind in ("Node", *(STORAGE_KINDS if re.search("(?i)volume", complaints) else ())):
        alike = defaultdict(list)
        with suppress(SdoError):
            for id_, item in case.view.objects(GROUPS[kind], kind).items():
                if not _is_anothers(case.view, item):
                    alike[_summary(item)].append(id_.name)
        for summary, (name, *others) in list(alike.items())[:SURVEYED]:
            yield case.redactor.text(f"{kind} {name}{f' and {len(others)} more' if others else ''}: {summary}")
        if len(alike) > SURVEYED:
            yield f"`get_live` lists the rest of the kind {kind}."


def _is_anothers(view: ClusterView, item: Json) -> bool:
    """Volumes belong to no namespace, but one that is claimed concerns only its tenant."""
    return item["kind"] == "PersistentVolume" and dig(item, "spec", "claimRef", "namespace") not in (
        None,
        *view.namespaces,
    )


def _names(resources: list[ResourceId]) -> str:
    return ", ".join(sorted({resource.name for resource in resources})) or "none"


def _summary(item: Json) -> str:
    status = dig(item, "status", default={})
    match item["kind"]:
        case "Pod":
            containers = dig(status, "containerStatuses", default=[])
            ready, restarts = (sum(each[key] for each in containers) for key in ("ready", "restartCount"))
            return f"{status.get('phase')}, {ready}/{len(containers)} ready, {restarts} restarts"
        case "Deployment" | "StatefulSet" | "ReplicaSet":
            return f"{status.get('readyReplicas', 0)}/{dig(item, 'spec', 'replicas')} ready"
        case "Service":
            ports = dig(item, "spec", "ports", default=[])
            return ", ".join(f"{port['port']}->{port.get('targetPort')}" for port in ports)
        case "PersistentVolume" | "PersistentVolumeClaim":
            size = dig(item, "spec", "capacity", "storage") or dig(item, "spec", "resources", "requests", "storage")
            terms = dig(item, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
            where = f", only on nodes with {terms}" if terms else ""
            return f"{status.get('phase')}, {size}, class {dig(item, 'spec', 'storageClassName')}{where}"
        case "StorageClass":
            is_default = dig(item, "metadata", "annotations", "storageclass.kubernetes.io/is-default-class") == "true"
            return f"{item.get('provisioner')}, {item.get('volumeBindingMode')}{', the default' * is_default}"
        case "Node":
            labels, taints = dig(item, "metadata", "labels"), dig(item, "spec", "taints", default=[])
            return f"allocatable {status.get('allocatable')}, labels {labels}, taints {taints}"
    return ""


def _quiet(node: Json) -> Json:
    def clean(value: object) -> object:
        if isinstance(value, list):
            return [clean(item) for item in value]
        return _quiet(value) if isinstance(value, dict) else value

    return {key: value if key == "data" else clean(value) for key, value in node.items() if key not in NOISE}
