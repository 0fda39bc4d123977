"""The safe copy of a rendering. It is pure, and the same for every revision of one rehearsal."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bot.diagnosis.topology.workloads import TEMPLATES, Workload
from bot.domain.resources import Rendering, ResourceId
from bot.domain.values import Json, dig
from bot.manifests.generated import stable_ids
from bot.rehearsal import pods
from bot.rehearsal.drafts import Draft, Omission
from bot.rehearsal.stand_ins import Keys, declared_by, stand_in
from bot.rehearsal.waves import ARGO_CD, HONOURED, Phase, Wave, hooks, is_forced, wave_of

# In the order of their applying. A controller outside the namespace may act on any other kind.
KINDS = (
    *(("", kind) for kind in ("ServiceAccount", "Secret", "ConfigMap", "Service", "Pod")),
    *(("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
    *(("batch", kind) for kind in ("Job", "CronJob")),
)
# No pod fails for want of these.
_DISPENSABLE = re.compile(r"Ingress|Route$|Gateway|NetworkPolicy|Autoscaler|DisruptionBudget|Monitor$|PrometheusRule")
_SERVICE_FIELDS = ("selector", "ports", "publishNotReadyAddresses", "sessionAffinity", "sessionAffinityConfig")
_DEFAULT_STEPS = {"maxSurge": "25%", "maxUnavailable": "25%"}
PUBLIC = "public entry points"


@dataclass(frozen=True)
class Setting:
    """What all the copies of one rehearsal have in common."""

    home: str  # The application's own namespace.
    namespace: str  # The rehearsal's.
    seed: bytes = field(repr=False)
    services: frozenset[str] = frozenset()  # Of the application, in any revision.
    claims: frozenset[str] = frozenset()  # That production has and Git does not.
    surroundings: Rendering = field(default_factory=dict)  # What else pods need, and users' fixtures.
    secrets: Mapping[str, Keys] = field(default_factory=dict, repr=False)  # As known from outside Git.
    from_git: frozenset[str] = frozenset()  # The Secrets that come and go with a revision.
    single: frozenset[ResourceId] = frozenset()  # Deployments of which one pod tells as much as many.
    scheduled: frozenset[ResourceId] = frozenset()  # CronJobs to run once.
    pull_secrets: tuple[str, ...] = ()  # The pool's own.
    same_cluster: bool = True


class Part(NamedTuple):
    origin: ResourceId
    manifest: Json
    wave: Wave
    renewed: bool = False
    """Deleted before each sync applies it."""
    is_run: bool = False
    """A hook, or one run of a CronJob."""

    @property
    def id(self) -> ResourceId:
        return ResourceId.of(self.manifest)


@dataclass(frozen=True)
class Copy:
    rendering: Rendering  # Production's.
    parts: tuple[Part, ...]  # In the order of their applying.
    omissions: tuple[Omission, ...]
    secrets: Mapping[str, Keys]


def safe_copy(rendering: Rendering, setting: Setting) -> Copy:
    copier, stable = _Copier(rendering, setting), stable_ids(rendering)
    for resource, manifest in {**setting.surroundings, **rendering}.items():
        wave = wave_of(manifest) if resource in rendering else Wave(Phase.SURROUNDINGS)
        copier.add(Draft(stable.get(resource, resource), manifest), wave)
    for name in sorted(setting.secrets.keys() - setting.from_git - copier.secrets.keys()):
        copier.add_secret(ResourceId("", "Secret", setting.home, name), Keys(name, {}), Wave(Phase.SURROUNDINGS))
    parts = sorted(copier.parts, key=lambda part: (part.wave, KINDS.index(part.id[:2])))
    return Copy(rendering, tuple(parts), tuple(copier.omissions), copier.secrets)


class _Copier:
    def __init__(self, rendering: Rendering, setting: Setting) -> None:
        self._setting = setting
        rendered = {*rendering, *setting.surroundings}
        self._claims = setting.claims | {r.name for r in rendered if r[1:3] == ("PersistentVolumeClaim", setting.home)}
        self.parts: list[Part] = []
        self.omissions: list[Omission] = []
        self.secrets: dict[str, Keys] = {}

    def add(self, draft: Draft, wave: Wave | None) -> None:
        resource = draft.root.resource
        if resource.namespace != self._setting.home:
            self._omit(resource, "other namespaces" if resource.namespace else "cluster-scoped objects", needed=True)
        elif wave is None:
            self._omit(resource, "hooks that a successful sync does not run")
        elif keys := declared_by(draft.root):
            self._omit(resource, "real Secrets", needed=True)
            self.add_secret(resource, keys, wave)
        elif resource[:2] not in KINDS:
            self._omit(resource, resource.kind, needed=not _DISPENSABLE.search(resource.kind))
        elif resource.kind == "CronJob" and resource not in self._setting.scheduled:
            self._omit(resource, "scheduled runs")
        elif draft.root.text("spec", "type") == "ExternalName":
            self._omit(resource, "aliases of other hosts", needed=True)
        elif (resource.kind, resource.name) == ("ServiceAccount", "default"):
            self._omit(resource, "default account of its own", needed=True)
        else:
            self._add_part(draft, wave)

    def add_secret(self, origin: ResourceId, keys: Keys, wave: Wave) -> None:
        known = self._setting.secrets.get(keys.secret) or self._setting.secrets.get(origin.name) or Keys("", {})
        given = {k: v for k, v in known.values.items() if (k in keys.values and v) or not keys.complete}
        self.secrets[keys.secret] = keys = keys._replace(values={**keys.values, **given})
        manifest = stand_in(keys, origin.name, self._setting.seed)
        manifest["metadata"]["namespace"] = self._setting.namespace
        if keys.secret not in self._setting.pull_secrets:
            self.parts.append(Part(origin, manifest, wave))

    def _omit(self, resource: ResourceId, what: str, *, needed: bool = False) -> None:
        self.omissions.append(Omission(resource, (), what, needed))

    def _add_part(self, draft: Draft, wave: Wave) -> None:
        resource, original = draft.root.resource, draft.manifest
        for key, annotation in draft.root.entries("metadata", "annotations").items():
            if not HONOURED.match(key):
                is_option, is_identity = key.startswith(ARGO_CD), resource.kind == "ServiceAccount"
                what = (
                    "Argo CD to heed its options" if is_option else "cloud identity" if is_identity else "annotations"
                )
                draft.replace(annotation, None, what, needed=is_identity and not is_option)
        if resource[:2] in TEMPLATES:
            self._confine(draft, Workload(draft.root))
        elif resource.kind == "Service":
            _keep_private(draft)
        elif resource.kind == "ServiceAccount":
            draft.drop(draft.root, "secrets", pods.TOKENS)
            draft.replace(draft.root.at("automountServiceAccountToken"), None, pods.TOKENS)
            draft.drop(draft.root, "imagePullSecrets", "logins to registries")
        manifest = _moved(_runnable(draft), self._setting)
        # Its labels would show it to monitors and dashboards that watch every namespace.
        labels = dig(manifest, "metadata", "labels") if resource.kind == "Pod" else None
        name = (dig(manifest, "metadata", "name") or resource.name).rstrip("-.")
        manifest["metadata"] = {"name": name, "namespace": self._setting.namespace, "labels": labels or {}}
        manifest.pop("status", None)
        is_run = resource.kind == "CronJob" or (resource.kind in ("Job", "Pod") and bool(hooks(original)))
        expires = dig(original, "spec", "ttlSecondsAfterFinished") is not None  # And Argo CD then makes it anew.
        self.parts.append(Part(resource, manifest, wave, is_run or expires or is_forced(original), is_run))
        self.omissions += draft.omissions

    def _confine(self, draft: Draft, workload: Workload) -> None:
        spec = workload.root.at("spec")
        pods.confine(draft, workload)
        pods.empty_volumes(draft, workload, self._claims)
        draft.drop(workload.pod, "imagePullSecrets", "logins to registries")
        draft.put(workload.pod.at("imagePullSecrets"), [{"name": name} for name in self._setting.pull_secrets] or None)
        if not self._setting.same_cluster:
            pods.unplace(draft, workload)
        if workload.id.kind != "Pod":
            pods.hurry(draft, workload)
        if workload.id in self._setting.single:
            draft.put(spec.at("replicas"), 1)
        if workload.id.kind == "Deployment" and spec.text("strategy", "type") != "Recreate":
            # Left to a default, it could not be taken away by a later apply, as Argo CD would do for `Recreate`.
            steps = _DEFAULT_STEPS | {
                key: step.value for key, step in spec.entries("strategy", "rollingUpdate").items()
            }
            draft.put(spec.at("strategy"), {"type": spec.text("strategy", "type") or "RollingUpdate"})
            draft.put(spec.at("strategy", "rollingUpdate"), steps)
        if workload.id.kind in ("Job", "CronJob"):  # A finished Job must stay to be seen.
            job = spec if workload.id.kind == "Job" else spec.at("jobTemplate", "spec")
            draft.put(job.at("ttlSecondsAfterFinished"), None)


def _keep_private(draft: Draft) -> None:
    spec = draft.root.at("spec")
    kept = {*_SERVICE_FIELDS, *(key for key in spec.entries() if spec.text(key) in ("None", "ClusterIP"))}
    draft.drop_entries(spec, lambda key: key not in kept, PUBLIC)
    for port in spec.each("ports"):
        draft.drop(port, "nodePort", PUBLIC)


def _runnable(draft: Draft) -> Json:
    """A CronJob runs once and at once, and a DaemonSet on one node."""
    spec, name = draft.root.at("spec"), draft.root.resource.name
    match draft.root.resource.kind:
        case "CronJob":
            draft.drop_entries(spec, lambda key: key != "jobTemplate", "scheduled runs")
            job = dig(draft.manifest, "spec", "jobTemplate", "spec")
            return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": f"{name}-once"}, "spec": job}
        case "DaemonSet":
            draft.drop_entries(spec, lambda key: key not in ("selector", "template"), "pod on every node")
            return {**draft.manifest, "kind": "Deployment", "metadata": {"name": f"{name}-daemon"}}
    return draft.manifest


def _moved(manifest: Json, setting: Setting) -> Json:
    """With the rehearsal's namespace wherever a setting spells out the application's own."""
    home, services = re.escape(setting.home), "|".join(map(re.escape, sorted(setting.services))) or "(?!)"
    spelled = re.compile(rf"(?<![\w-])(?:{home}(?=\.svc\b)|((?:{services})\.){home}(?![\w-]|\.\w))")

    def moved(node: Any, key: str) -> Any:
        if isinstance(node, dict):
            return {k: moved(item, str(node.get("name")) if k == "value" else k) for k, item in node.items()}
        if isinstance(node, list):
            return [moved(item, key) for item in node]
        if not isinstance(node, str) or key in ("name", "key", "image", "path", "subPath", "mountPath"):
            return node
        if node == setting.home and key.lower().endswith("namespace"):
            return setting.namespace
        return spelled.sub(lambda match: (match[1] or "") + setting.namespace, node)

    result: Json = moved(manifest, "")
    return result
