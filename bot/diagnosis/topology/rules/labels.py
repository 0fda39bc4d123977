"""Selectors that match nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.fields import Port
from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.selections import Selection
from bot.diagnosis.topology.selectors import Selector
from bot.diagnosis.topology.spelling import only
from bot.diagnosis.topology.workloads import Workload, target_of
from bot.domain.resources import FieldChange, ResourceId

_MOST_COMPARED = 50
_MAKES_NO_PODS = (
    "Monitor",
    "Rule",
    "Policy",
    "Route",
    "Secret",
    "Gateway",
    "VirtualService",
    "Certificate",
    "ScaledObject",
    "Rollout",
)


def flaws(topology: Topology) -> Iterator[Flaw]:
    selectors = _Selectors(topology)
    for workload in topology.inventory.workloads.values():
        yield from selectors.of_own_pods(workload)
    for selection in topology.selections:
        if not selection.targets and any(selection.selector):
            yield selectors.unmatched(selection)


class _Selectors:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._inventory = inventory = topology.inventory
        self._asked_for = Counter(
            (each.namespace, pair) for each in topology.selections for pair in each.selector.pairs
        )
        self._selected = {
            (each.field.resource.kind, target)
            for each in topology.selections
            if each.selector.pairs
            for target in each.targets
        }
        self._operators = {
            root.resource.name for root in inventory.custom if not root.resource.kind.endswith(_MAKES_NO_PODS)
        }
        self._unserved: defaultdict[tuple[str, Port], set[ResourceId]] = defaultdict(set)
        for workload in inventory.workloads.values():
            for port in () if workload.id in topology.fronts else workload.ports:
                for spelling in (port.port("containerPort"), port.text("name")):
                    self._unserved[workload.id.namespace, spelling].add(workload.id)

    def of_own_pods(self, workload: Workload) -> Iterator[Flaw]:
        if not workload.labels:  # A patch, or a Rollout that borrows its template.
            return
        for key, value in sorted(Selector.equal_to(workload.selector.labels()).pairs):
            if workload.labels.get(key) != value:
                fix = self._reconciled(workload, key)
                has = f"{key}={workload.labels[key]}" if key in workload.labels else f"no label {key}"
                message = f"the selector asks for {key}={value}, but its own pod template has {has}"
                yield Flaw("own-selector", workload.selector.at(key), message, is_proven=True, fix=fix)
        expressions = Selector.of(selector := workload.root.at("spec", "selector"))._replace(pairs=frozenset())
        if not expressions.matches(workload.labels):
            message = f"the selector asks for {expressions}, which its own pod template does not meet"
            yield Flaw("own-selector", selector.at("matchExpressions"), message, is_proven=True)

    def _reconciled(self, workload: Workload, key: str) -> FieldChange | None:
        """The end to change is the one that the name, the workload's labels and other selectors do not bear out."""

        def support(value: str | None) -> int:
            own = (workload.id.name, workload.root.labels("metadata", "labels").get(key, ""))
            return self._asked_for[workload.id.namespace, (key, value or "")] + own.count(value)

        asked, label = workload.selector.at(key), workload.template.at("metadata", "labels", key)
        lead = support(asked.text()) - support(workload.labels.get(key))
        return label.becomes(asked.value) if lead > 0 else asked.becomes(label.value) if lead < 0 else None

    def unmatched(self, selection: Selection) -> Flaw:
        kind, pairs = selection.field.resource.kind, selection.selector.pairs
        unknown = only([key for key, value in pairs if not selection.among.holders(key, value)])
        flaw = Flaw(
            "selector",
            selection.labels.at(unknown) if unknown else selection.field,
            f"no {'Service' if kind == 'ServiceMonitor' else 'pod'} has the labels {selection.selector}",
            is_met=partial(_is_matched, selection, self._topology),
            is_needed=kind in ("Service", "PodDisruptionBudget") and not self._is_for_an_operator(selection),
        )
        if selection.selector.expressions or not (meant := self._meant(selection)):
            return flaw
        labels = selection.among.labels[meant]
        differing = sorted(key for key, value in pairs if labels.get(key) != value)
        has = ", ".join(f"{key}={labels[key]}" if key in labels else f"no label {key}" for key in differing)
        flaw = flaw._replace(
            field=selection.labels.at(differing[0]) if len(differing) == 1 else flaw.field,
            message=f"{flaw.message}; {meant} has {has}",
        )
        may_be_added = "pods" in self._inventory.writable and not any(key in labels for key in differing)
        if may_be_added or meant[2:] in self._inventory.operated:
            return flaw
        return flaw._replace(is_proven=True, fix=self._fix(selection, meant, differing))

    def _meant(self, selection: Selection) -> ResourceId | None:
        source, among, pairs = selection.field.resource, selection.among, selection.selector.pairs
        if misspelt := among.matching(Selector(frozenset(among.respelled(*pair) for pair in pairs))):
            return misspelt[0]
        if selection.is_peer or self._is_for_an_operator(selection):
            return None
        if namesake := self._named(selection, source.name):
            return namesake
        relative = self._named(selection, source.name.rpartition("-")[0])
        if relative and source.kind == "Service" and len(pairs) == 1 and self._serves(source, relative):
            return relative
        nearly = [self._only_one(selection, Selector(pairs - {pair})) for pair in sorted(pairs) if len(pairs) > 1]
        if source.kind == "Service":
            nearly += (only(self._unserved.get((source.namespace, port), ())) for port in self._target_ports(source))
        left = [each for each in (relative, *nearly) if each and (source.kind, each) not in self._selected]
        return next((each for each in left if source.kind != "NetworkPolicy" and self._serves(source, each)), None)

    def _only_one(self, selection: Selection, selector: Selector) -> ResourceId | None:
        """Of a few that match, the one that runs for good and that nothing of the kind selects yet."""
        matches, kind = selection.among.matching(selector), selection.field.resource.kind
        if not 1 < len(matches) <= _MOST_COMPARED:
            return only(matches)
        return only([each for each in matches if each.group != "batch" and (kind, each) not in self._selected])

    def _is_for_an_operator(self, selection: Selection) -> bool:
        """Operators label the pods that they make with the name of their resource."""
        return any(value in self._operators for _, value in selection.selector.pairs)

    def _named(self, selection: Selection, name: str) -> ResourceId | None:
        kinds = [("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("argoproj.io", "Rollout")]
        candidates = (ResourceId(*kind, selection.namespace, name) for kind in (*kinds, ("", "Service")))
        return only([each for each in candidates if each in selection.among.labels])

    def _target_ports(self, service: ResourceId) -> list[Port]:
        return [target_of(port).port() for port in self._inventory.roots[service].each("spec", "ports")]

    def _serves(self, source: ResourceId, candidate: ResourceId) -> bool:
        if source.kind != "Service":
            return True
        workload = self._inventory.workloads[candidate]
        if not workload.ports:
            return source.name.startswith(candidate.name) or candidate.name.startswith(source.name)
        return any(map(workload.declared, self._target_ports(source)))

    def _fix(self, selection: Selection, meant: ResourceId, differing: list[str]) -> FieldChange | None:
        labels, asked, key = selection.among.labels[meant], selection.labels.labels(), differing[0]
        workload = self._inventory.workloads.get(meant)
        own = workload.selector.labels() if workload else {}
        if workload and own.get(key) == asked[key]:
            return workload.template.at("metadata", "labels", key).becomes(asked[key])
        if len(differing) == 1 and key in labels:
            return selection.labels.at(key).becomes(labels[key])
        respelled = dict(selection.among.respelled(*pair) for pair in asked.items())
        if Selector.equal_to(respelled).matches(labels):
            return selection.labels.becomes(respelled)
        rest = Selector.equal_to({other: value for other, value in asked.items() if other != key})
        if rest.pairs and selection.among.matching(rest) == [meant]:
            return selection.labels.at(key).becomes(None)
        return selection.labels.becomes(own) if own and Selector.equal_to(own).matches(labels) else None


def _is_matched(selection: Selection, topology: Topology, live: Live) -> bool | None:
    if selection.field.resource.kind == "ServiceMonitor":
        services = live.inventory("", "Service", selection.namespace)
        return bool(services.services(None).matching(selection.selector)) if services else None
    found = [
        live.workloads(kind, selection.namespace, selection.selector) for kind in ("Pod", "Deployment", "StatefulSet")
    ]
    # Another application's workload counts even while it has no pods.
    if any(each.id not in topology.inventory.roots for workloads in found for each in workloads or ()):
        return True
    return None if None in found else False
