"""Label selectors, and an index that answers them without visiting every resource."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, Self

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.spelling import Spelling
from bot.domain.resources import ResourceId

Labels = Mapping[str, str]

ADDED_BY_CONTROLLERS = frozenset(
    """apps.kubernetes.io/pod-index batch.kubernetes.io/job-name controller-revision-hash deploymentconfig job-name
    pod-template-hash rollouts-pod-template-hash statefulset.kubernetes.io/pod-name""".split()  # noqa: SIM905
)


class Selector(NamedTuple):
    pairs: frozenset[tuple[str, str]]
    expressions: tuple[tuple[str, str, frozenset[str]], ...] = ()

    @classmethod
    def equal_to(cls, labels: Labels) -> Self:
        return cls(frozenset(pair for pair in labels.items() if pair[0] not in ADDED_BY_CONTROLLERS))

    @classmethod
    def of(cls, selector: Field) -> Self:
        expressions = tuple(
            (each.text("key"), each.text("operator"), frozenset(each.texts("values")))
            for each in selector.each("matchExpressions")
            if each.text("key") not in ADDED_BY_CONTROLLERS
        )
        return cls.equal_to(selector.labels("matchLabels"))._replace(expressions=expressions)

    def matches(self, labels: Labels) -> bool:
        return all(labels.get(key) == value for key, value in self.pairs) and all(
            (key in labels if operator.endswith(("Exists", "Exist")) else labels.get(key) in values)
            == (operator in ("In", "Exists"))
            for key, operator, values in self.expressions
        )

    def __str__(self) -> str:
        terms = [f"{key}={value}" for key, value in sorted(self.pairs)]
        terms += (f"{key} {operator} {'|'.join(sorted(values))}".strip() for key, operator, values in self.expressions)
        return ", ".join(terms)


class LabelIndex:
    def __init__(self, labels: Mapping[ResourceId, Labels]) -> None:
        self.labels = labels
        self._holders: defaultdict[str, dict[str, list[ResourceId]]] = defaultdict(dict)
        self._matching: dict[Selector, list[ResourceId]] = {}
        self._spellings: dict[str | None, Spelling] = {}
        for resource, own in labels.items():
            for key, value in own.items():
                self._holders[key].setdefault(value, []).append(resource)

    def holders(self, key: str, value: str) -> list[ResourceId]:
        return self._holders.get(key, {}).get(value, [])

    def matching(self, selector: Selector) -> list[ResourceId]:
        if selector not in self._matching:
            shortlists = [self.holders(*pair) for pair in selector.pairs] + [
                [resource for value in sorted(values) for resource in self.holders(key, value)]
                for key, operator, values in selector.expressions
                if operator == "In"
            ]
            shortlist = min(shortlists, key=len) if shortlists else self.labels
            self._matching[selector] = [each for each in shortlist if selector.matches(self.labels[each])]
        return self._matching[selector]

    def respelled(self, key: str, value: str) -> tuple[str, str]:
        """The label that something has, of which this one is a typo; failing that, the same label."""
        if self.holders(key, value):
            return key, value
        if key in self._holders:
            return key, self._spelling(key).typo(value) or value
        return self._spelling(None).typo(key) or key, value

    def _spelling(self, key: str | None) -> Spelling:
        if key not in self._spellings:
            self._spellings[key] = Spelling(self._holders if key is None else self._holders[key])
        return self._spellings[key]
