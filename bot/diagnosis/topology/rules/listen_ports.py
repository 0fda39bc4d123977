"""Containers that a variable tells to listen on one port, while they are expected on another."""

from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.listeners import Listeners, passes_probes, port_setting, probed
from bot.diagnosis.topology.spelling import only
from bot.diagnosis.topology.workloads import Workload, probe_ports, target_of


def flaws(topology: Topology) -> Iterator[Flaw]:
    listeners = Listeners(topology)
    for workload in topology.inventory.workloads.values():
        for container in workload.servers:
            setting = port_setting(container)
            told = setting.number("value") if setting else None
            if not (setting and told) or workload.declared(told):
                continue
            given = f"container {container.text('name')} is given {setting.text('name')}={told}"
            if declared := only(container.each("ports")):
                yield from _against_declaration(workload, declared, setting.at("value"), told, given, listeners)
            elif not workload.ports and len(workload.servers) == 1:
                services = topology.fronts.get(workload.id, ())
                targets = [target_of(port) for service in services for port in service.each("spec", "ports")]
                yield from _against_askers(workload, targets, told, given, listeners)


def _against_declaration(
    workload: Workload, declared: Field, setting: Field, told: int, given: str, listeners: Listeners
) -> Iterator[Flaw]:
    number = declared.number("containerPort")
    if not number or listeners.is_configured(workload, number):
        return
    flaw = Flaw("listen-port", setting, f"{given}, but declares port {number}")
    for_told, for_declared = listeners.askers(workload, told), listeners.askers(workload, number)
    if for_told and not for_declared:
        field = declared.at("containerPort")
        # A declaration matters only to those who ask for it by name.
        is_proven = bool(listeners.askers(workload, declared.text("name")))
        yield flaw._replace(field=field, is_proven=is_proven, fix=field.becomes(told))
    else:
        yield flaw._replace(fix=setting.becomes(str(number)) if for_declared and not for_told else None)


def _against_askers(
    workload: Workload, targets: list[Field], told: int, given: str, listeners: Listeners
) -> Iterator[Flaw]:
    """With nothing declared, the variable stands for the declaration if a Service or a probe bears it out."""
    if not listeners.askers(workload, told):
        return
    container = workload.servers[0]
    for field in (*targets, *probe_ports(container)):
        port = field.port()
        if isinstance(port, str) or listeners.is_configured(workload, port) or listeners.askers(workload, port) > 1:
            continue
        flaw = Flaw("listen-port", field, f"{given}, and nothing else mentions port {port}", fix=field.becomes(told))
        if field not in targets:
            is_met = partial(passes_probes, workload, container.text("name"), port)
            yield flaw._replace(is_proven=told in probed(workload), is_met=is_met, is_needed=False)
        elif not listeners.targeted(workload)[told]:
            # Without a targetPort, the field is the port that callers use.
            yield flaw._replace(is_proven=True, fix=flaw.fix if field.path[-1] == "targetPort" else None)
