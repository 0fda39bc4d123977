"""What the cluster says of things outside the rendering. Every answer is None where it cannot tell."""

from collections.abc import Callable
from functools import cache

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.inventory import Inventory
from bot.diagnosis.topology.selectors import Selector
from bot.diagnosis.topology.workloads import Workload
from bot.domain.errors import PermanentError
from bot.domain.ports import Environment
from bot.domain.resources import ResourceId
from bot.domain.values import Json, dig


class Live:
    """Lists each kind at most once for a namespace, and only when asked."""

    def __init__(self, cluster: Environment) -> None:
        self._cluster = cluster
        self.listing = cache(self._listing)
        self.inventory = cache(self._inventory)

    def has(self, wanted: ResourceId, holds: Callable[[Field], bool] = bool) -> bool | None:
        if (listing := self.listing(*wanted[:3])) is None:
            return None
        return wanted in listing and holds(Field(wanted, (), listing[wanted]))

    def workloads(self, kind: str, namespace: str, selector: Selector) -> list[Workload] | None:
        inventory = self.inventory("" if kind == "Pod" else "apps", kind, namespace)
        if inventory is None:
            return None
        return [inventory.workloads[each] for each in inventory.pods(namespace).matching(selector)]

    def any_pod(self, namespace: str, selector: Selector, holds: Callable[[Workload], bool] = bool) -> bool | None:
        """None too if there is no such pod to ask."""
        pods = self.workloads("Pod", namespace, selector)
        return any(map(holds, pods)) if pods else None

    def any_pod_of(self, workload: Workload, holds: Callable[[Workload], bool] = bool) -> bool | None:
        return self.any_pod(workload.id.namespace, Selector.equal_to(workload.labels), holds)

    def _listing(self, group: str, kind: str, namespace: str) -> dict[ResourceId, Json] | None:
        if (group, kind) == ("", "Secret"):
            return None
        try:
            objects = self._cluster.objects(group, kind, namespace)
        except PermanentError:  # Forbidden to SDO, which is not the same as missing.
            return None
        return {ResourceId.of(each): each for each in objects if not dig(each, "metadata", "deletionTimestamp")}

    def _inventory(self, group: str, kind: str, namespace: str) -> Inventory | None:
        listing = self.listing(group, kind, namespace)
        return None if listing is None else Inventory(listing)


def is_ready(pod: Workload) -> bool:
    return any(
        (each.text("type"), each.text("status")) == ("Ready", "True") for each in pod.root.each("status", "conditions")
    )
