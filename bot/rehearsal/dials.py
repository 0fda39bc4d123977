"""The addresses that workloads are configured with, dialled from a pod. Only the application's own are."""

import inspect
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from bot.diagnosis.topology import Topology
from bot.diagnosis.topology.workloads import service_port, target_of
from bot.domain.errors import TemporaryError
from bot.domain.resources import FieldPath, Rendering, ResourceId
from bot.domain.stages import Stage
from bot.rehearsal import dial_script

POD_SECONDS = 60
_Ends = tuple[frozenset[ResourceId], frozenset[int | None], bool]
_DNS_FIELDS = ("dnsPolicy", "dnsConfig")


class Dial(NamedTuple):
    source: ResourceId
    """What holds the address: a workload, a ConfigMap, or the Service itself."""
    place: tuple[FieldPath, int]
    host: str
    port: int
    service: ResourceId
    callers: frozenset[ResourceId]
    servers: frozenset[ResourceId]
    server_ports: frozenset[int | None]
    has_choice: bool
    """Whether its servers declare more than one port."""
    dns: str = "{}"
    """How the caller looks up names, as JSON."""

    @property
    def key(self) -> object:
        """The same in every revision, wherever the setting points."""
        return self.source, self.place

    @property
    def concerns(self) -> frozenset[ResourceId]:
        return self.callers | self.servers | {self.source, self.service}

    def ends_like(self, other: "Dial") -> bool:
        return self.servers == other.servers and (not self.has_choice or self.server_ports == other.server_ports)

    def __str__(self) -> str:
        caller = f" (a setting of {min(self.callers)})" if self.callers else ""
        return f"`{self.host}:{self.port}`{caller}"


def dials(rendering: Rendering, home: str) -> list[Dial]:
    topology = Topology(rendering)
    return [dial for dial in (*_of_calls(topology), *_of_services(topology)) if dial.service.namespace == home]


def _of_calls(topology: Topology) -> Iterator[Dial]:
    counts: defaultdict[object, int] = defaultdict(int)
    for call in topology.calls:
        counts[place := (call.field.resource, call.field.path)] += 1
        service = topology.inventory.get(call.wanted) if call.wanted else None
        ports = service.each("spec", "ports") if service else []
        port = call.port or (ports[0].number("port") if len(ports) == 1 else None)
        callers = [caller for caller in call.callers if not caller.is_stopped]
        if call.wanted and port and callers and (service or call.address.is_certain):
            dns = {key: value for key in _DNS_FIELDS if (value := callers[0].pod.at(key).value)}
            yield Dial(
                call.field.resource,
                (call.field.path, counts[place]),
                call.address.host,
                port,
                call.wanted,
                frozenset(caller.id for caller in callers),
                *_ends(topology, call.wanted, port),
                json.dumps(dns, sort_keys=True),
            )


def _of_services(topology: Topology) -> Iterator[Dial]:
    """For those that only the outside calls."""
    called = {call.wanted for call in topology.calls if call.callers}
    for service in topology.backends.keys() - called:
        for index, port in enumerate(topology.inventory.roots[service].each("spec", "ports")):
            if (number := port.number("port")) and port.text("protocol") in ("", "TCP"):
                ends = _ends(topology, service, number)
                yield Dial(service, ((), index), service.name, number, service, frozenset(), *ends)


def _ends(topology: Topology, service: ResourceId, port: int) -> _Ends:
    root, servers = topology.inventory.get(service), topology.backends.get(service, [])
    offered = service_port(root, port) if root else None
    numbers = (server.number_of(target_of(offered).port() if offered else port) for server in servers)
    return frozenset(server.id for server in servers), frozenset(numbers), any(len(s.ports) > 1 for s in servers)


def failing(stage: Stage, wanted: Sequence[Dial], patience: float) -> dict[Dial, str]:
    """Each with why. Callers that look up names alike share a pod."""
    failures: dict[Dial, str] = {}
    for dns in sorted({dial.dns for dial in wanted}):
        group = [dial for dial in wanted if dial.dns == dns]
        addresses = [f"{_on_stage(dial, stage.namespace)}:{dial.port}" for dial in group]
        plan = json.dumps({"addresses": addresses, "patience": patience})
        printed = stage.run_python(inspect.getsource(dial_script), plan, POD_SECONDS + patience, pod=json.loads(dns))
        try:
            reasons = TypeAdapter(list[str]).validate_json(printed)
        except ValidationError as error:
            raise TemporaryError(f"the pod that dials addresses gave no results: {printed[-300:]}") from error
        failures |= {dial: reason for dial, reason in zip(group, reasons, strict=True) if reason}
    return failures


def _on_stage(dial: Dial, namespace: str) -> str:
    labels, position = dial.host.split("."), 0
    while labels[position : position + 2] not in ([dial.service.name], [dial.service.name, dial.service.namespace]):
        position += 1
    return ".".join(namespace if index == position + 1 else label for index, label in enumerate(labels))
