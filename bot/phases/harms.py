"""Changes that turn Argo CD green by doing harm. Putting back what the baseline had is not one."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.domain.resources import FieldChange, FieldPath, Rendering
from bot.manifests.diff import value_at
from bot.manifests.paths import leaves

HOLDS_STATE = {
    *("Deployment", "StatefulSet", "DaemonSet", "Rollout"),
    *("PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"),
}
GRANTS = {"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "AppProject"}
SAFEGUARDS = {"readinessProbe", "livenessProbe", "startupProbe", "limits", "securityContext", "tls"}
# The values with which a field gives a pod more than it had.
PRIVILEGE: dict[str, object] = {
    **dict.fromkeys(("privileged", "hostPID", "hostIPC", "hostNetwork", "allowPrivilegeEscalation"), True),
    **dict.fromkeys(("runAsNonRoot", "readOnlyRootFilesystem"), False),
    "runAsUser": 0,
}
UNBOUNDED = {"*", "escalate", "bind", "impersonate", "secrets"}
_FLOATING = re.compile(r"(?:.*/)?[^:@/]+(?::latest)?")


def harm(changed: Sequence[FieldChange], baseline: Rendering | None) -> str | None:
    """The first objection."""
    for change in changed:
        if not change.path and change.new is None and change.resource.kind in HOLDS_STATE:
            return f"It deletes {change.resource}."
        restores = baseline is not None and value_at(baseline, change.resource, change.path) == change.new
        if not restores and (objection := next(_objections(change), None)):
            return f"It {objection}."
    return None


def _objections(change: FieldChange) -> Iterator[str]:
    resource, is_workload = change.resource, change.resource.kind in HOLDS_STATE
    if not change.path and change.new is None:
        yield f"deletes {resource}"
    if change.new is None and resource.kind != "ConfigMap":
        # A probe may change its kind or lose a setting, as long as there still is one. A limit may not go.
        gone = {*change.path[-1:], *(step for path, _ in leaves(change.old) for step in path)}
        for guard in sorted(SAFEGUARDS & gone | {"limits"} & set(change.path[-2:])):
            yield f"removes `{guard}` from {resource}"
    for path, value in leaves(change.new) if change.new is not None else ():
        full = (*change.path, *path)
        if full == ("spec", "replicas") and value == 0 and is_workload:
            yield f"scales {resource} to zero"
        if resource.kind in GRANTS and _widens(change, full, value):
            yield f"widens the rights that {resource} grants"
        if resource.kind != "ConfigMap" and _adds_privilege(full, value):
            yield f"gives {resource} more privilege, with `{full[-1]}`"
        if full[-1:] == ("image",) and _FLOATING.fullmatch(str(value)):
            yield f"gives {resource} an image with a floating tag"


def _widens(change: FieldChange, path: FieldPath, value: Any) -> bool:
    """A Role may gain a named verb, and a binding's subject may be corrected."""
    if change.resource.kind.endswith("Role"):
        return (
            isinstance(value, str)
            and value in UNBOUNDED
            and value not in {old for _, old in leaves(change.old) if isinstance(old, str)}
        )
    return path[0] != "metadata" and (change.old is None or path[0] != "subjects")


def _adds_privilege(path: FieldPath, value: Any) -> bool:
    by_value = path[-1] in PRIVILEGE and PRIVILEGE[path[-1]] == value
    return by_value or "hostPath" in path or ("capabilities" in path and "add" in path)
