"""Ports that callers, routes and monitors ask of a Service."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from bot.diagnosis.topology.calls import Call
from bot.diagnosis.topology.fields import Field, Port
from bot.diagnosis.topology.flaws import Flaw, listed
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.spelling import Spelling, only
from bot.diagnosis.topology.workloads import is_headless, service_port, target_of
from bot.domain.resources import FieldChange, ResourceId

Askers = Mapping[Port, set[ResourceId]]


def flaws(topology: Topology) -> Iterator[Flaw]:
    inventory = topology.inventory
    routes = [(name.wanted, name.port) for name in topology.names if name.port and name.port.port()]
    asked: defaultdict[ResourceId, defaultdict[Port, set[ResourceId]]] = defaultdict(lambda: defaultdict(set))
    for wanted, field in routes:
        asked[wanted][field.port()].add(field.resource)
    for call in topology.calls:
        if call.wanted and call.port:
            asked[call.wanted][call.port].add(call.field.resource)
    for wanted, field in routes:
        if (service := inventory.get(wanted)) and _lacks(service, field.port()):
            fix = _service_fix(service, field.port(), asked[wanted]) or _reference_fix(field, service)
            yield Flaw("service-port", field, _message(service, field.port()), is_proven=True, fix=fix)
    for call in topology.calls:
        if call.wanted and call.port and (service := inventory.get(call.wanted)) and _lacks(service, call.port):
            yield from _of_call(call, call.port, service, asked[call.wanted], topology)
    yield from _of_monitors(topology)


def _lacks(service: Field, port: Port) -> bool:
    is_alias = service.text("spec", "type") == "ExternalName"
    return not is_alias and bool(service.each("spec", "ports")) and not service_port(service, port)


def _of_call(call: Call, port: int, service: Field, askers: Askers, topology: Topology) -> Iterator[Flaw]:
    # The name of a headless Service leads straight to the pods, at whichever port they listen on.
    is_direct = is_headless(service)
    listening = [each for each in topology.backends.get(service.resource, ()) if each.declared(port)]
    is_own_address = call.port_field and any(each in call.callers for each in listening)
    if (is_direct and listening) or is_own_address:
        return
    is_implied = not call.port_field and call.address.port is None
    is_proven = (
        bool(call.callers) and not is_direct and not (is_implied and (call.is_in_file or "\n" in call.field.text()))
    )
    meant = _meant(service, port)
    fix = _service_fix(service, port, askers) or (_with_port(call, meant.text("port")) if meant else None)
    message = _message(service, port) + (f" ({call.address.scheme}:// implies {port})" if is_implied else "")
    excerpt = "" if call.address.port_start is None else str(port)
    yield Flaw(
        "service-port", call.port_field or call.field, message, is_proven, fix, excerpt=excerpt or call.address.host
    )


def _of_monitors(topology: Topology) -> Iterator[Flaw]:
    roots = topology.inventory.roots
    for selection in topology.selections:
        if selection.field.resource.kind == "ServiceMonitor" and selection.targets:
            services = [roots[target] for target in selection.targets]
            for endpoint in roots[selection.field.resource].each("spec", "endpoints"):
                field = endpoint.at("port")
                if field.text() and all(_lacks(service, field.text()) for service in services):
                    # An operator may add a Service with the same labels, and an idle endpoint harms nothing.
                    is_proven = not any(
                        service_port(service, other.text("port"))
                        for other in roots[field.resource].each("spec", "endpoints")
                        for service in services
                    )
                    message = _message(services[0], field.text())
                    yield Flaw("service-port", field, message, is_proven, _reference_fix(field, services[0]))


def _message(service: Field, port: Port) -> str:
    key = "port" if isinstance(port, int) else "name"
    has = listed(each.text(key) or f"{each.text('port')} (unnamed)" for each in service.each("spec", "ports"))
    return f"{service.resource} has no port {port}; it has {has}"


def _meant(service: Field, port: Port) -> Field | None:
    ports = service.each("spec", "ports")
    key = "port" if isinstance(port, int) else "name"
    near = Spelling(each.text(key) for each in ports).typo(str(port))
    return only(ports) or only([each for each in ports if target_of(each).port() == port or each.text(key) == near])


def _service_fix(service: Field, port: Port, askers: Askers) -> FieldChange | None:
    """The Service is the end that is wrong if all who ask agree, and something bears them out."""
    offered = only(service.each("spec", "ports"))
    if not offered or len(askers) > 1 or not isinstance(port, int) or not offered.port("targetPort"):
        return None
    is_borne_out = len(askers[port]) > 1 or (
        offered.port("targetPort") == port and offered.port("port") not in (80, 443)
    )
    return offered.at("port").becomes(port) if is_borne_out else None


def _reference_fix(field: Field, service: Field) -> FieldChange | None:
    meant = _meant(service, field.port())
    new = meant.port("port" if isinstance(field.port(), int) else "name") if meant else ""
    return field.becomes(new) if new else None


def _with_port(call: Call, port: str) -> FieldChange:
    if call.port_field:
        return call.port_field.becomes(port)
    text, address = call.field.text(), call.address
    if address.port_start is None:
        end = address.start + len(address.host)
        return call.field.becomes(f"{text[:end]}:{port}{text[end:]}")
    return call.field.becomes(text[: address.port_start] + port + text[address.port_start :].lstrip("0123456789"))
