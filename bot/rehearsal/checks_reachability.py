"""The checks that need no model and no file: each port that should be open is."""

from bot.diagnosis.topology import Topology
from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.listeners import probed
from bot.diagnosis.topology.workloads import Workload, target_of
from bot.domain.checks import MOST_CHECKS, Check, Step
from bot.domain.resources import Rendering


def reachability(rendering: Rendering, namespace: str) -> list[Check]:
    """Charts declare many a port on which nothing listens, so one counts only if it is called, probed or alone."""
    topology = Topology(rendering)
    called = {(each.target, each.port) for each in topology.references if each.source != each.target}
    checks = []
    for service, backends in topology.backends.items():
        ports = topology.inventory.roots[service].each("spec", "ports")
        servers = [each for each in backends if not each.is_stopped and each.id.kind not in ("Job", "CronJob")]
        for port in ports if service.namespace == namespace else ():
            number = port.number("port")
            is_called = any((service, spelling) in called for spelling in (number, port.text("name")))
            is_served = any(len(ports) == 1 or _is_probed(port, server) for server in servers)
            if number and port.text("protocol") in ("", "TCP") and (is_called or is_served):
                step = Step(tcp=f"{service.name}:{number}")
                checks.append(Check(name=f"{service.name} accepts connections on port {number}", steps=(step,)))
    return checks[:MOST_CHECKS]


def _is_probed(port: Field, server: Workload) -> bool:
    number = server.number_of(target_of(port).port())
    return number is not None and number in map(server.number_of, probed(server))
