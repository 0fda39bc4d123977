"""Ports at which Services and probes expect a pod to listen.

A container may listen on a port that it does not declare. So a number is wrong only if nothing about the pod
mentions it, while a declared port is left that could have been meant.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial

from bot.diagnosis.topology.fields import Field, Port
from bot.diagnosis.topology.flaws import Flaw, listed
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.live import Live, is_ready
from bot.diagnosis.topology.spelling import Spelling, only
from bot.diagnosis.topology.workloads import (
    Workload,
    command_line,
    declared_among,
    probe_ports,
    service_port,
    target_of,
    variables,
)
from bot.domain.resources import FieldChange, ResourceId

_NUMBER = re.compile(r"(?<![0-9])[0-9]{2,5}(?![0-9])")
_LISTENING = ("PORT", "HTTP_PORT", "LISTEN_PORT", "SERVER_PORT")
_MOST_COMPARED = 20


def flaws(topology: Topology) -> Iterator[Flaw]:
    ports = _Ports(topology)
    for service, workloads in topology.backends.items():
        if workloads:
            yield from ports.of_service(topology.inventory.roots[service], workloads)
    for workload in topology.inventory.workloads.values():
        for container in workload.servers:
            yield from ports.of_probes(workload, container)
            yield from ports.of_setting(workload, container)


class _Ports:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._configs: defaultdict[ResourceId, set[ResourceId]] = defaultdict(set)
        for name in topology.names:
            if name.wanted.kind == "ConfigMap" and (found := topology.provider(name.wanted)):
                self._configs[name.field.resource].add(found)
        self._called: defaultdict[tuple[ResourceId, int | None], list[ResourceId | None]] = defaultdict(list)
        for call in topology.calls:
            self._called[call.field.resource, call.address.port].append(call.wanted)
        self._numbers = cache(self._numbers_in)
        self._targeted = cache(self._targeted_in)

    def of_service(self, service: Field, workloads: list[Workload]) -> Iterator[Flaw]:
        ports, first = service.each("spec", "ports"), workloads[0]
        astray = [
            port
            for port in ports
            if (wanted := target_of(port).port()) and not any(self._may_listen(each, wanted) for each in workloads)
        ]
        taken = Counter(target_of(port).port() for port in ports)
        spare = [each for each in first.ports if not _is_among(each, taken)] if astray else []
        for port in astray:
            field, name = target_of(port), port.text("name")
            wanted = field.port()
            left = [each for each in spare if isinstance(wanted, str) or not _is_among(each, self._targeted(first))]
            if len(astray) < len(ports) and isinstance(wanted, int):  # An idle `metrics` says nothing about `grpc`.
                left = [each for each in left if not (name and each.text("name"))]
            akin = declared_among(spare, port.port("port")) or (declared_among(spare, name) if name else None)
            meant = akin or self._twin(first, port) or _meant(wanted, left)
            yield Flaw(
                "target-port",
                field,
                f"{first.id} declares no port {wanted}; it has {_described(first.ports)}",
                is_proven=isinstance(wanted, str) or bool(meant) or bool(left and len(ports) == 1),
                fix=self._fix(first, port.at("targetPort"), wanted, meant) if meant else None,
                is_met=partial(_is_injected, first, wanted),
                is_needed=False,
            )

    def of_probes(self, workload: Workload, container: Field) -> Iterator[Flaw]:
        probes, own = probe_ports(container), container.each("ports")
        for field in probes:
            wanted = field.port()
            if declared_among(own, wanted):
                continue
            if isinstance(wanted, int) and (
                not own or self._is_known(workload, wanted) or self._targeted(workload)[wanted]
            ):
                continue
            others = [other.port() for other in probes if other is not field]
            meant = _meant(wanted, [each for each in own if _is_among(each, Counter(others))] or own)
            yield Flaw(
                "probe-port",
                field,
                f"container {container.text('name')} declares no port {wanted}; it has {_described(own)}",
                # Probes that agree, or one beside many declared ports, may well use a port for management.
                is_proven=isinstance(wanted, str) or (bool(meant) and wanted not in others),
                fix=self._fix(workload, field, wanted, meant) if meant else None,
                is_met=partial(_passes, workload, container.text("name"), wanted),
                is_needed=False,
            )

    def of_setting(self, workload: Workload, container: Field) -> Iterator[Flaw]:
        """A container that is told to listen on one port and declares another."""
        environment, declared = variables(container), only(container.each("ports"))
        name = only([name for name in _LISTENING if name in environment])
        if not (name and declared and (told := environment[name].number("value"))) or workload.declared(told):
            return
        number = declared.number("containerPort")
        if number is None or self._is_configured(workload, number):
            return
        asked = self._asked(workload)
        field, fix = environment[name].at("value"), None
        if asked[told] and not asked[number]:
            field = declared.at("containerPort")
            fix = field.becomes(told)
        elif asked[number] and not asked[told]:
            fix = field.becomes(str(number))
        message = f"container {container.text('name')} is given {name}={told}, but declares port {number}"
        yield Flaw("listen-port", field, message, fix=fix)

    def _fix(self, workload: Workload, field: Field, wanted: Port, meant: Field) -> FieldChange:
        name, asked = meant.text("name"), self._asked(workload)
        if isinstance(wanted, str) and asked[wanted] > 1 and not asked[name]:
            return meant.at("name").becomes(wanted)
        return field.becomes(name if name and isinstance(wanted, str) else meant.number("containerPort"))

    def _twin(self, workload: Workload, port: Field) -> Field | None:
        """Where the workload's other Services send the same port."""
        services = self._topology.fronts[workload.id][:_MOST_COMPARED]
        same = (twin for service in services if (twin := service_port(service, port.port("port"))))
        return only({found for twin in same if (found := workload.declared(target_of(twin).port()))})

    def _may_listen(self, workload: Workload, port: Port) -> bool:
        if isinstance(port, str):
            return workload.declared(port) is not None
        is_silent = not (workload.servers and workload.servers[0].each("ports"))
        return is_silent or self._is_known(workload, port) or port in _probed(workload)

    def _is_known(self, workload: Workload, port: int) -> bool:
        return workload.declared(port) is not None or self._is_configured(workload, port)

    def _is_configured(self, workload: Workload, port: int) -> bool:
        """Whether the number is in its settings, other than as the port of some Service."""
        return any(
            self._numbers(source)[port]
            > sum(map(bool, map(self._topology.provider, self._called.get((source, port), ()))))
            for source in (workload.id, *self._configs.get(workload.id, ()))
        )

    def _numbers_in(self, source: ResourceId) -> Counter[int]:
        inventory = self._topology.inventory
        fields = list(inventory.roots[source].entries("data").values())
        if workload := inventory.workloads.get(source):
            fields += workload.template.entries("metadata", "annotations").values()
            for container in workload.servers:
                fields += command_line(container) + [variable.at("value") for variable in container.each("env")]
        return Counter(int(number) for field in fields for number in _NUMBER.findall(field.text()))

    def _targeted_in(self, workload: Workload) -> Counter[Port]:
        services = self._topology.fronts.get(workload.id, ())
        return Counter(target_of(port).port() for service in services for port in service.each("spec", "ports"))

    def _asked(self, workload: Workload) -> Counter[Port]:
        return self._targeted(workload) + Counter(_probed(workload))


def _is_among(declared: Field, ports: Counter[Port]) -> bool:
    return any(ports[port] for port in (declared.port("containerPort"), declared.text("name")) if port)


def _probed(workload: Workload) -> list[Port]:
    return [field.port() for container in workload.servers for field in probe_ports(container)]


def _meant(wanted: Port, candidates: list[Field]) -> Field | None:
    by_name = {port.text("name"): port for port in candidates if port.text("name")}
    return only(candidates) or by_name.get(Spelling(by_name).typo(str(wanted)) or "")


def _described(ports: list[Field]) -> str:
    return listed(
        port.text("containerPort") + (f" ({port.text('name')})" if port.text("name") else "") for port in ports
    )


def _is_injected(workload: Workload, port: Port, live: Live) -> bool | None:
    """Whether a webhook adds a container with this port."""
    own = {container.text("name") for container in workload.servers}
    return live.any_pod_of(
        workload,
        lambda pod: any(
            declared_among(each.each("ports"), port) for each in pod.servers if each.text("name") not in own
        ),
    )


def _passes(workload: Workload, container: str, port: Port, live: Live) -> bool | None:
    """Whether a pod is ready with the very same probes."""

    def probes(of: Workload) -> list[Port]:
        return [field.port() for each in of.servers if each.text("name") == container for field in probe_ports(each)]

    return isinstance(port, int) and live.any_pod_of(
        workload, lambda pod: is_ready(pod) and probes(pod) == probes(workload)
    )
