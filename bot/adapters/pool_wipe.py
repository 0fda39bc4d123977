"""Empties a namespace of the pool."""

import time
from contextlib import suppress

from bot.adapters.kubernetes import AbsentError
from bot.adapters.pool_cluster import PoolCluster, path_of
from bot.adapters.pool_lease import Lease
from bot.domain.errors import TemporaryError
from bot.domain.stages import STAGE_KINDS
from bot.domain.values import Json

WIPE_SECONDS = 60
POLL_SECONDS = 0.25
KEEP = "sdo-bot/keep"
# Controllers put some of these back at once, so they are deleted once and not until none is left.
_SETTINGS = {
    "configmaps": {"labelSelector": f"!{KEEP}", "fieldSelector": "metadata.name!=kube-root-ca.crt"},
    "secrets": {"labelSelector": f"!{KEEP}"},
    "serviceaccounts": {"labelSelector": f"!{KEEP}"},
}
_PODS = STAGE_KINDS["Pod"]
_OTHERS = [
    *(kind for kind in STAGE_KINDS.values() if kind != _PODS and kind[1] not in _SETTINGS),
    ("apps/v1", "replicasets"),
    ("apps/v1", "controllerrevisions"),
]


def wipe(cluster: PoolCluster, lease: Lease) -> None:
    """Returns when every container has stopped, and a new pod would be admitted."""
    namespace, deadline = lease.namespace, time.monotonic() + WIPE_SECONDS

    def clear(api_version: str, plural: str, **selectors: str) -> list[Json]:
        lease.require()
        # Left to the garbage collector, a workload's pods would take their whole grace period.
        propagation = "Background" if api_version == "v1" else "Orphan"
        found = cluster.delete_all(path_of(api_version, plural, namespace), selectors, propagation)
        for metadata in found:
            if set(metadata.get("finalizers", [])) - {"orphan", "kubernetes.io/pvc-protection"}:
                with suppress(AbsentError):
                    path = path_of(api_version, plural, namespace, metadata["name"])
                    cluster.merge(path, {"metadata": {"finalizers": None}})
        return found

    def pause(reason: str, seconds: float) -> None:
        if time.monotonic() > deadline:
            raise TemporaryError(f"{namespace} {reason} after {WIPE_SECONDS} s of wiping")
        time.sleep(seconds)

    # Pods come last in every round: a controller may make one more while it is being deleted.
    left = _OTHERS
    while left := [kind for kind in dict.fromkeys([*left, _PODS]) if clear(*kind)]:
        pause(f"still holds {left[0][1]}", POLL_SECONDS)
    for plural, selectors in _SETTINGS.items():
        clear("v1", plural, **selectors)
    clear("v1", "events")
    while not cluster.object("", "ServiceAccount", namespace, "default"):
        pause("has no default ServiceAccount", POLL_SECONDS / 10)
