"""Evaluates NetworkPolicies. Whatever the files cannot settle, such as an address block, counts as allowed."""

from collections import defaultdict
from typing import NamedTuple

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.inventory import Inventory
from bot.diagnosis.topology.selections import POLICY, is_local
from bot.diagnosis.topology.selectors import Selector
from bot.diagnosis.topology.workloads import Workload
from bot.domain.resources import ResourceId

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_DNS_PORTS = (53, 5353)


class Traffic(NamedTuple):
    caller: Workload
    server: Workload
    port: int | None


class Obstacle(NamedTuple):
    field: Field
    what: str


class Firewall:
    def __init__(self, inventory: Inventory) -> None:
        self._guards: defaultdict[tuple[ResourceId, str], list[Field]] = defaultdict(list)
        for policy in inventory.all(*POLICY):
            spec = policy.at("spec")
            directions = spec.texts("policyTypes") or ["Ingress", *(["Egress"] if spec.each("egress") else [])]
            for workload in inventory.pods(policy.resource.namespace).matching(Selector.of(spec.at("podSelector"))):
                for direction in directions:
                    self._guards[workload, direction.lower()].append(spec)

    def obstacle(self, traffic: Traffic) -> Obstacle | None:
        caller, server, port = traffic
        if caller.id == server.id or caller.pod.at("hostNetwork").value or server.pod.at("hostNetwork").value:
            return None
        for own, direction, peers, peer in ((server, "ingress", "from", caller), (caller, "egress", "to", server)):
            if not (guards := self._guards.get((own.id, direction))):
                continue
            rules = [rule for guard in guards for rule in guard.each(direction)]
            # Of several policies, the one with rules is where an allowance belongs.
            place = next(
                (guard.at(direction) for guard in guards if guard.each(direction)), guards[0].at("podSelector")
            )
            if not any(_admits(rule.each(peers), peer) and _opens(rule, port, server) for rule in rules):
                return Obstacle(place, f"its {direction}" + (f" to port {port}" if port else ""))
            if own is caller and not any(_opens(rule, dns, None) for rule in rules for dns in _DNS_PORTS):
                return Obstacle(place, "its DNS queries")
        return None


def _admits(peers: list[Field], workload: Workload) -> bool:
    return not peers or any(
        peer.at("ipBlock").value
        or (_covers(peer, workload.id.namespace) and Selector.of(peer.at("podSelector")).matches(workload.labels))
        for peer in peers
    )


def _covers(peer: Field, namespace: str) -> bool:
    if is_local(peer):
        return peer.resource.namespace == namespace
    return peer.text("namespaceSelector", "matchLabels", _NAMESPACE_NAME) in ("", namespace)


def _opens(rule: Field, number: int | None, server: Workload | None) -> bool:
    def includes(entry: Field, number: int) -> bool:
        if not (port := entry.port("port")):
            return True
        if isinstance(port, str):
            return server is None or server.number_of(port) == number
        return port <= number <= (entry.number("endPort") or port)

    entries = rule.each("ports")
    return not entries or number is None or any(includes(entry, number) for entry in entries)
