"""Addresses whose host is no Service of the application, or no pod of its StatefulSet."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.calls import Call
from bot.diagnosis.topology.flaws import Flaw, suggesting
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.spelling import Spelling, only
from bot.diagnosis.topology.workloads import is_headless, service_port
from bot.domain.resources import FieldChange, FieldPath, ResourceId


def flaws(topology: Topology) -> Iterator[Flaw]:
    hosts = _Hosts(topology)
    for call in topology.calls:
        if call.wanted is None:
            continue
        if not topology.provider(call.wanted):
            yield from hosts.unknown(call, call.wanted)
        elif call.pod:
            yield from _unknown_pod(call, call.wanted, topology)


class _Hosts:
    def __init__(self, topology: Topology) -> None:
        self._inventory = inventory = topology.inventory
        self._called = {call.wanted for call in topology.calls}
        self._called_from = {(_scope(call), call.wanted) for call in topology.calls}
        self._unserved = {each[2:]: each for each in inventory.workloads if each not in topology.fronts}
        self._namesakes: defaultdict[str, list[ResourceId]] = defaultdict(list)
        self._ports: set[int] = set()
        for service in inventory.all("", "Service"):
            self._ports |= {port.number("port") or 0 for port in service.each("spec", "ports")}
            self._namesakes[service.resource.name].append(service.resource)

    def unknown(self, call: Call, wanted: ResourceId) -> Iterator[Flaw]:
        address = call.address
        is_qualified, unserved = "svc" in address.host.split("."), self._unserved.get(wanted[2:])
        spelling = self._inventory.spelling(*wanted[:3])
        typo = None if unserved else self._fitting(call, wanted, spelling.typo(wanted.name))
        if not (address.is_certain or typo or unserved or address.port in self._ports):
            return
        where = "" if wanted.namespace == call.field.resource.namespace else f" in namespace {wanted.namespace}"
        message = f"{address.host} leads nowhere: there is no Service {wanted.name}{where}"
        meant = typo or only(self._namesakes.get(wanted.name, ()))
        if unserved:
            message += f", and none selects {unserved}"
        elif not meant and (relative := self._fitting(call, wanted, spelling.relative(wanted.name))):
            meant = None if relative in self._called else relative
        host = _respelled(call, wanted, meant) if meant else None
        is_slip = typo is not None and (_scope(call), typo) not in self._called_from
        # `name.namespace` may also be a domain on the internet.
        is_inside = is_qualified or "." not in address.host or bool(call.pod)
        yield Flaw(
            "host",
            call.field,
            message + suggesting(host),
            is_proven=is_slip and bool(call.callers and (is_inside or address.port)),
            fix=_with_host(call, host) if host else None,
            is_met=partial(_exists, wanted),
            is_needed=bool(call.callers)
            and (bool(meant or unserved) or (is_inside and address.is_certain and not call.is_in_file)),
            excerpt=address.host,
        )

    def _fitting(self, call: Call, wanted: ResourceId, name: str | None) -> ResourceId | None:
        service = self._inventory.get(wanted._replace(name=name)) if name else None
        fits = service and (not call.port or is_headless(service) or service_port(service, call.port))
        return service.resource if service and fits else None


def _scope(call: Call) -> tuple[ResourceId, FieldPath]:
    """Settings that are read together. Where they hold both spellings, both are probably meant."""
    return call.field.resource, call.field.path[:-2]


def _exists(wanted: ResourceId, live: Live) -> bool | None:
    return live.has(wanted)


def _respelled(call: Call, wanted: ResourceId, meant: ResourceId) -> str:
    labels = call.address.host.split(".")
    first = bool(call.pod)
    is_near = len(labels) == first + 1 and meant.namespace == wanted.namespace
    labels[first : first + 2] = [meant.name] if is_near else [meant.name, meant.namespace]
    return ".".join(labels)


def _with_host(call: Call, host: str) -> FieldChange:
    text, start = call.field.text(), call.address.start
    return call.field.becomes(text[:start] + host + text[start + len(call.address.host) :])


def _unknown_pod(call: Call, service: ResourceId, topology: Topology) -> Iterator[Flaw]:
    backends = topology.backends.get(service, [])
    stem, _, ordinal = call.pod.rpartition("-")
    if not (backends and ordinal.isdecimal() and len(ordinal) < 6) or any(
        each.id.kind != "StatefulSet" for each in backends
    ):
        return
    by_name = {each.id.name: each for each in backends}
    flaw = Flaw("pod-host", call.field, f"{call.address.host} leads nowhere: ", excerpt=call.pod)
    owner = by_name.get(stem)
    replicas = owner.root.number("spec", "replicas") if owner else None
    if owner is None:
        meant = Spelling(by_name).typo(stem) or only(by_name)
        host = f"{meant}-{ordinal}{call.address.host.removeprefix(call.pod)}" if meant else None
        message = f"{flaw.message}{service} selects no StatefulSet {stem}{suggesting(host)}"
        yield flaw._replace(message=message, is_proven=bool(call.callers), fix=_with_host(call, host) if host else None)
    elif (governing := owner.root.text("spec", "serviceName")) != service.name:
        message = f"{flaw.message}the serviceName of {owner.id} is {governing or 'not set'}"
        is_dangling = not topology.provider(service._replace(name=governing))
        fix = owner.root.at("spec", "serviceName").becomes(service.name) if is_dangling else None
        yield flaw._replace(message=message, is_proven=bool(call.callers), fix=fix)
    elif replicas is not None and int(ordinal) >= replicas + (owner.root.number("spec", "ordinals", "start") or 0):
        # Only a warning: lists of seeds often name members that are yet to come.
        yield flaw._replace(message=f"{flaw.message}{owner.id} has replicas: {replicas}")
