"""Ports at which Services and probes expect a pod to listen.

A container may listen on a port that it does not declare. So a number is wrong only if nothing about the pod
mentions it, while a declared port is left that could have been meant.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.fields import Field, Port
from bot.diagnosis.topology.flaws import Flaw, listed
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.listeners import Listeners, passes_probes, port_setting, probed
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.spelling import Spelling, only
from bot.diagnosis.topology.workloads import (
    Workload,
    declared_among,
    probe_ports,
    service_port,
    target_of,
)
from bot.domain.resources import FieldChange

_MOST_COMPARED = 20


def flaws(topology: Topology) -> Iterator[Flaw]:
    ports = _Ports(topology)
    for service, workloads in topology.backends.items():
        if workloads:
            yield from ports.of_service(topology.inventory.roots[service], workloads)
    for workload in topology.inventory.workloads.values():
        yield from ports.idle(workload)
        for container in workload.servers:
            yield from ports.of_probes(workload, container)


class _Ports:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._listeners = Listeners(topology)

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
            left = [
                each
                for each in spare
                if isinstance(wanted, str) or not _is_among(each, self._listeners.targeted(first))
            ]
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
                not own or self._listeners.is_known(workload, wanted) or self._listeners.targeted(workload)[wanted]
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
                is_met=partial(passes_probes, workload, container.text("name"), wanted),
                is_needed=False,
            )

    def idle(self, workload: Workload) -> Iterator[Flaw]:
        """The one declared port, if a Service and a probe agree on another. It does no harm, but it misleads."""
        declared, targeted = only(workload.ports), self._listeners.targeted(workload)
        number = declared.number("containerPort") if declared else None
        if not (declared and number) or port_setting(workload.servers[0]):
            return
        asked = targeted + Counter(probed(workload))
        agreed = only({port for port in probed(workload) if isinstance(port, int) and targeted[port]})
        if agreed and not _is_among(declared, asked) and not self._listeners.is_configured(workload, number):
            message = f"nothing uses port {number}: the Service and the probes use {agreed}"
            yield Flaw("listen-port", declared.at("containerPort"), message)

    def _fix(self, workload: Workload, field: Field, wanted: Port, meant: Field) -> FieldChange:
        name, askers = meant.text("name"), partial(self._listeners.askers, workload)
        if isinstance(wanted, str) and askers(wanted) > 1 and not askers(name):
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
        return is_silent or self._listeners.is_known(workload, port) or port in probed(workload)


def _is_among(declared: Field, ports: Counter[Port]) -> bool:
    return any(ports[port] for port in (declared.port("containerPort"), declared.text("name")) if port)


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
