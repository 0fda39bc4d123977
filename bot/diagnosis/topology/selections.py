"""References by label."""

from collections.abc import Iterator
from typing import NamedTuple

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.inventory import Inventory
from bot.diagnosis.topology.selectors import LabelIndex, Selector
from bot.domain.resources import ResourceId

POLICY = ("networking.k8s.io", "NetworkPolicy")
MONITORING = "monitoring.coreos.com"


class Selection(NamedTuple):
    field: Field
    labels: Field
    """The plain labels within `field`."""
    selector: Selector
    among: LabelIndex
    namespace: str
    """Empty for all."""

    @property
    def targets(self) -> list[ResourceId]:
        return self.among.matching(self.selector)

    @property
    def is_peer(self) -> bool:
        """Whether it says whom a NetworkPolicy lets through, rather than whom it guards."""
        return self.field.path[1] in ("ingress", "egress")


def selections(inventory: Inventory) -> Iterator[Selection]:
    for service in inventory.all("", "Service"):
        field, namespace = service.at("spec", "selector"), service.resource.namespace
        if field.labels() and service.text("spec", "type") != "ExternalName":
            yield Selection(field, field, Selector.equal_to(field.labels()), inventory.pods(namespace), namespace)
    for field in _pod_selectors(inventory):
        if isinstance(field.value, dict):
            yield _selection(field, inventory.pods(field.resource.namespace), field.resource.namespace)
    for monitor in inventory.all(MONITORING, "ServiceMonitor") + inventory.all(MONITORING, "PodMonitor"):
        scope, field = monitor.at("spec", "namespaceSelector"), monitor.at("spec", "selector")
        names = scope.texts("matchNames") or [monitor.resource.namespace]
        namespace = "" if scope.at("any").value or len(names) > 1 else names[0]
        if monitor.resource.kind == "ServiceMonitor":
            yield _selection(field, inventory.services(namespace or None), namespace)
        elif namespace:
            yield _selection(field, inventory.pods(namespace), namespace)


def _pod_selectors(inventory: Inventory) -> Iterator[Field]:
    for budget in inventory.all("policy", "PodDisruptionBudget"):
        yield budget.at("spec", "selector")
    for policy in inventory.all(*POLICY):
        yield policy.at("spec", "podSelector")
        for direction, peers in (("ingress", "from"), ("egress", "to")):
            for rule in policy.each("spec", direction):
                yield from (peer.at("podSelector") for peer in rule.each(peers) if is_local(peer))


def is_local(peer: Field) -> bool:
    return peer.at("namespaceSelector").value is None


def _selection(field: Field, among: LabelIndex, namespace: str) -> Selection:
    return Selection(field, field.at("matchLabels"), Selector.of(field), among, namespace)
