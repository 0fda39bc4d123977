"""Takes from a pod whatever would reach beyond its namespace."""

import json
import re
from collections.abc import Collection
from hashlib import sha256

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.workloads import Workload, variables
from bot.rehearsal.drafts import Draft

HOST, PRIVILEGE, TOKENS = "access to the host", "privileges", "service account tokens"
LONGEST_GOODBYE_SECONDS = 2
# What Pod Security's baseline level lets a container add.
ORDINARY_CAPABILITIES = frozenset(
    {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"}
    | {"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}
)
OWN_VOLUMES = frozenset({"name", "configMap", "secret", "emptyDir", "downwardAPI", "projected"})
# Labels that ask a webhook for a sidecar, a secret or a cloud identity.
_SUMMONS = re.compile(r"inject|istio\.io|linkerd\.io|kuma\.io|dapr\.io|hashicorp\.com|workload\.identity")
_SUPPLIERS = re.compile(r"dapr\.io|hashicorp\.com|vault")  # Unlike a mesh, a pod cannot do without these.
_OTHER_NAMESPACES = ("namespaces", "namespaceSelector")
_ONLY_RESTARTS = re.compile(r"(?i)(checksum|hash|sha256|restartedAt|rollme|revision|version)\b")


def confine(draft: Draft, workload: Workload) -> None:
    pod = workload.pod
    _confine_metadata(draft, workload.template.at("metadata"))
    draft.drop_entries(workload.selector, _SUMMONS.search, "labels that summon a webhook")
    draft.drop(pod, "hostNetwork hostPID hostIPC nodeName resourceClaims", HOST, needed=True)
    draft.drop(pod, "priorityClassName priority preemptionPolicy", "priority, which could evict production's pods")
    draft.drop(pod, "readinessGates schedulingGates", "gates, which an outside controller would open")
    draft.replace(pod.at("automountServiceAccountToken"), False, TOKENS)
    _confine_privileges(draft, pod.at("securityContext"))
    for container in workload.containers:
        _confine_container(draft, container)
    for kind in ("podAffinity", "podAntiAffinity"):
        for terms in pod.entries("affinity", kind).values():
            for term in terms.each():
                for field in (each.at(key) for each in (term, term.at("podAffinityTerm")) for key in _OTHER_NAMESPACES):
                    if field.value is not None:
                        draft.replace(field, None, "affinity with other namespaces")


def unplace(draft: Draft, workload: Workload) -> None:
    """For a pool in another cluster, whose nodes are not production's."""
    what = "production's nodes"
    draft.drop(workload.pod, "nodeSelector tolerations topologySpreadConstraints affinity", what)
    draft.drop(workload.pod, "schedulerName runtimeClassName", what)


def empty_volumes(draft: Draft, workload: Workload, claims: Collection[str]) -> None:
    """A claim that production lacks stays, so that its pod waits here as it does there."""
    volumes = {}
    for volume in workload.pod.each("volumes"):
        claim, name = volume.text("persistentVolumeClaim", "claimName"), volume.text("name")
        sources = volume.each("projected", "sources")
        if claim in claims:
            volumes[name] = {"name": name, "emptyDir": {}}
        elif not claim and volume.entries().keys() - OWN_VOLUMES:
            volumes[name] = {"name": name, "emptyDir": {}}
            draft.replace(volume, volumes[name], "volumes of the host or of production", needed=True)
        elif any(source.at("serviceAccountToken").value for source in sources):
            kept = [source.value for source in sources if not source.at("serviceAccountToken").value]
            draft.replace(volume.at("projected", "sources"), kept, TOKENS, needed=True)
    for template in workload.root.each("spec", "volumeClaimTemplates"):
        name = template.text("metadata", "name")
        volumes[name] = {"name": name, "emptyDir": {}}
    draft.drop(workload.root.at("spec"), "volumeClaimTemplates", "production's storage")
    for name, value in volumes.items():
        draft.put(workload.pod.at("volumes", f"[{name}]"), value)


def hurry(draft: Draft, workload: Workload) -> None:
    """Old pods must be gone before the clock starts, and no customer is waiting for them."""
    grace = workload.pod.at("terminationGracePeriodSeconds")
    if grace.number() is None or (grace.number() or 0) > LONGEST_GOODBYE_SECONDS:
        draft.replace(grace, LONGEST_GOODBYE_SECONDS, "long grace periods")


def _confine_metadata(draft: Draft, metadata: Field) -> None:
    """Annotations are orders to webhooks. A digest stays, so that changing one still replaces the pods."""
    draft.drop_entries(metadata.at("labels"), _SUMMONS.search, "labels that summon a webhook")
    annotations = metadata.at("annotations")
    if annotations.value and metadata.path != ("metadata",):
        for key, annotation in annotations.entries().items():
            if _SUPPLIERS.search(key):
                draft.replace(annotation, None, "injected sidecars or secrets", needed=True)
            elif not _ONLY_RESTARTS.search(key):
                draft.replace(annotation, None, "annotations on pods, which webhooks may act on")
        digest = sha256(json.dumps(annotations.value, sort_keys=True).encode()).hexdigest()[:16]
        draft.put(annotations, {"sdo/annotations": digest})


def _confine_container(draft: Draft, container: Field) -> None:
    _confine_privileges(draft, container.at("securityContext"))
    # Argo CD takes a variable that is declared twice, and server-side apply does not.
    if len(winners := variables(container)) < len(container.each("env")):
        draft.put(container.at("env"), [variable.value for variable in winners.values()])
    for port in container.each("ports"):
        draft.drop(port, "hostPort hostIP", HOST)
    for mount in container.each("volumeMounts"):
        draft.drop(mount, "mountPropagation", HOST)
    draft.drop(container, "volumeDevices", HOST, needed=True)
    draft.drop(container.at("resources"), "claims", "devices", needed=True)
    for amounts in (container.at("resources", "requests"), container.at("resources", "limits")):
        draft.drop(amounts, " ".join(name for name in amounts.entries() if "/" in name), "devices", needed=True)
    # The kubelet makes these requests, from outside every NetworkPolicy.
    probes = map(container.at, ("startupProbe", "readinessProbe", "livenessProbe"))
    for handler in (*probes, *container.entries("lifecycle").values()):
        for action in handler.entries().values():
            draft.drop(action, "host", "probes of other hosts", needed=True)


def _confine_privileges(draft: Draft, context: Field) -> None:
    draft.drop(context, "privileged procMount sysctls seLinuxOptions windowsOptions", PRIVILEGE, needed=True)
    for profile in ("seccompProfile", "appArmorProfile"):
        if context.text(profile, "type") != "RuntimeDefault":
            draft.drop(context, profile, PRIVILEGE, needed=True)
    added = context.texts("capabilities", "add")
    if set(added) - ORDINARY_CAPABILITIES:
        ordinary = [name for name in added if name in ORDINARY_CAPABILITIES]
        draft.replace(context.at("capabilities", "add"), ordinary, PRIVILEGE, needed=True)
