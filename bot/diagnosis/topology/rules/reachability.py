"""Calls to a Service that is there and still cannot answer: no replicas, no DNS, or a policy in the way."""

from collections.abc import Iterator
from functools import cache, partial
from ipaddress import ip_address

from bot.diagnosis.topology.calls import Call
from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.inventory import Inventory
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.policies import Firewall, Traffic
from bot.diagnosis.topology.selections import POLICY
from bot.diagnosis.topology.selectors import Selector
from bot.diagnosis.topology.workloads import Workload, service_port, target_of
from bot.domain.resources import ResourceId


def flaws(topology: Topology) -> Iterator[Flaw]:
    calls = [
        (call, call.wanted, call.callers[0])
        for call in topology.calls
        if call.wanted and len(call.callers) == 1 and topology.provider(call.wanted) and not call.callers[0].is_stopped
    ]
    askers = {name.wanted: name.field.resource for name in topology.names if name.type == "route" and not name.optional}
    askers |= {call.wanted: call.field.resource for call in topology.calls if call.wanted and _is_made(call)}
    for service, asker in askers.items():
        yield from _stopped(service, asker, topology)
    yield from {flaw.field.resource: flaw for each in reversed(calls) for flaw in _unresolvable(*each)}.values()
    if topology.inventory.all(*POLICY):
        yield from _blocked(calls, topology)


def _is_made(call: Call) -> bool:
    return not call.is_in_file and any(not caller.is_stopped for caller in call.callers)


def _stopped(service: ResourceId, asker: ResourceId, topology: Topology) -> Iterator[Flaw]:
    backends = topology.backends.get(service, [])
    if backends and all(
        each.root.number("spec", "replicas") == 0 and each.id[2:] not in topology.inventory.operated
        for each in backends
    ):
        workload, selector = (
            backends[0],
            Selector.equal_to(topology.inventory.roots[service].labels("spec", "selector")),
        )
        yield Flaw(
            "no-replicas",
            workload.root.at("spec", "replicas"),
            f"{service} has no pods to answer with, yet {asker} sends traffic to it",
            is_proven=True,
            is_met=lambda live: live.any_pod(service.namespace, selector),
        )


def _unresolvable(call: Call, service: ResourceId, caller: Workload) -> Iterator[Flaw]:
    policy, on_host = caller.pod.at("dnsPolicy"), caller.pod.at("hostNetwork").value is True
    servers = caller.pod.texts("dnsConfig", "nameservers")
    if policy.text() == "Default" or (policy.text() == "None" and servers and all(map(_is_public, servers))):
        cause = f"dnsPolicy {policy.text()}"
    elif on_host and policy.text() in ("", "ClusterFirst"):
        cause = "hostNetwork without dnsPolicy ClusterFirstWithHostNet"
    else:
        return
    yield Flaw(
        "dns-policy",
        policy if policy.text() else caller.pod.at("hostNetwork"),
        f"with {cause} the pod cannot resolve the Services that it calls, such as {service.name}",
        is_proven=not call.is_in_file,
        fix=policy.becomes("ClusterFirstWithHostNet" if on_host else "ClusterFirst"),
    )


def _is_public(server: str) -> bool:
    try:
        return ip_address(server).is_global
    except ValueError:
        return False


def _blocked(calls: list[tuple[Call, ResourceId, Workload]], topology: Topology) -> Iterator[Flaw]:
    """Policies add up, so one that is not in the rendering may let the call through."""
    inventory = topology.inventory
    firewall = Firewall(inventory)
    has_other_policies = any(root.resource.kind.endswith("NetworkPolicy") for root in inventory.custom)
    # A workload that is given its own address shows that addresses are handed to all, needed or not.
    broadcast = {
        (call.field.path[-2:], service)
        for call, service, caller in calls
        if caller in topology.backends.get(service, ())
    }

    @cache
    def completed(live: Live, namespaces: frozenset[str]) -> Firewall | None:
        listings = [live.listing(*POLICY, namespace) for namespace in namespaces]
        others = {resource: body for listing in listings for resource, body in (listing or {}).items()}
        own = {resource: root.value for resource, root in inventory.roots.items() if resource.namespace in namespaces}
        return None if None in listings else Firewall(Inventory(others | own))

    def is_let_through(routes: list[Traffic], live: Live) -> bool | None:
        whole = completed(live, frozenset((routes[0].caller.id.namespace, routes[0].server.id.namespace)))
        return not all(map(whole.obstacle, routes)) if whole else None

    for call, service, caller in calls:
        routes = list(_routes(call, inventory.roots[service].resource, caller, topology))
        obstacles = [firewall.obstacle(traffic) for traffic in routes]
        if (
            obstacles
            and all(obstacles)
            and (first := obstacles[0])
            and (call.field.path[-2:], service) not in broadcast
        ):
            message = f"{caller.id} calls {service}, but no policy lets {first.what} through"
            is_needed = not call.is_in_file and not has_other_policies
            yield Flaw(
                "network-policy", first.field, message, is_met=partial(is_let_through, routes), is_needed=is_needed
            )


def _routes(call: Call, service: ResourceId, caller: Workload, topology: Topology) -> Iterator[Traffic]:
    port = service_port(topology.inventory.roots[service], call.port) if call.port else None
    for server in topology.backends.get(service, ()):
        yield Traffic(caller, server, server.number_of(target_of(port).port()) if port else None)
