"""Autoscalers that cannot measure their workload, or that fight its `replicas`."""

from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.workloads import Workload

CONTESTED_REPLICAS = "autoscaler-replicas"


def flaws(topology: Topology) -> Iterator[Flaw]:
    inventory = topology.inventory
    with_defaults = {limits.resource.namespace for limits in inventory.all("", "LimitRange")}
    for name in topology.names:
        target = topology.provider(name.wanted) if name.type == "scales" else None
        if not target or not (workload := inventory.workloads.get(target)):
            continue
        if (replicas := workload.root.at("spec", "replicas")).number():
            # Only a warning: the Application may tell Argo CD to ignore the field.
            message = f"every sync resets the replicas that {name.field.resource} has chosen; leave the field out"
            yield Flaw(CONTESTED_REPLICAS, replicas, message, fix=replicas.becomes(None))
        if target.namespace not in with_defaults:
            yield from _unmeasured(inventory.roots[name.field.resource], workload)


def _unmeasured(autoscaler: Field, workload: Workload) -> Iterator[Flaw]:
    for field, resource, container in _utilisations(autoscaler):
        if lacking := _without_request(workload, resource, container):
            message = f"container {lacking[0]} of {workload.id} requests no {resource}, so its utilisation is unknown"
            yield Flaw(
                "autoscaler-request", field, message, is_met=partial(_is_defaulted, workload, resource, container)
            )


def _utilisations(autoscaler: Field) -> Iterator[tuple[Field, str, str]]:
    if (percentage := autoscaler.at("spec", "targetCPUUtilizationPercentage")).value:
        yield percentage, "cpu", ""
    for metric in autoscaler.each("spec", "metrics"):
        for source in (metric.at("resource"), metric.at("containerResource")):
            if source.text("target", "averageUtilization") or source.text("targetAverageUtilization"):
                yield source.at("name"), source.text("name"), source.text("container")


def _without_request(workload: Workload, resource: str, container: str) -> list[str]:
    def requests(holder: Field) -> bool:
        """A limit stands for a request that is not given."""
        return any(holder.text("resources", bound, resource) for bound in ("requests", "limits"))

    measured = [each for each in workload.servers if container in ("", each.text("name"))]
    return [] if requests(workload.pod) else [each.text("name") for each in measured if not requests(each)]


def _is_defaulted(workload: Workload, resource: str, container: str, live: Live) -> bool | None:
    return live.any_pod_of(workload, lambda pod: not _without_request(pod, resource, container))
