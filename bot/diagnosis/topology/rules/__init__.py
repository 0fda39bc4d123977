"""The rules. docs/check.md says when each gives an error and when a warning."""

from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.rules import (
    autoscalers,
    containers,
    hosts,
    keys,
    labels,
    listen_ports,
    objects,
    pod_ports,
    reachability,
    service_ports,
    variables,
)
from bot.domain.findings import Finding
from bot.domain.ports import Environment
from bot.domain.resources import Rendering

_RULES = (
    labels,
    pod_ports,
    listen_ports,
    service_ports,
    hosts,
    objects,
    keys,
    variables,
    containers,
    autoscalers,
    reachability,
)


def flaws(rendering: Rendering) -> list[Flaw]:
    topology = Topology(rendering)
    found = {
        (flaw.field.resource, flaw.field.path, flaw.message): flaw for rule in _RULES for flaw in rule.flaws(topology)
    }
    return [found[key] for key in sorted(found)]


def findings(rendering: Rendering, cluster: Environment | None = None) -> list[Finding]:
    """Errors first. Raises TemporaryError if `cluster` does; what it may not read stays unconfirmed."""
    live = Live(cluster) if cluster else None
    found = [finding for flaw in flaws(rendering) if (finding := flaw.finding(live))]
    return sorted(found, key=lambda finding: finding.severity)
