"""Holds a change of one application's manifests against the rules."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from bot.domain.resources import ResourceId
from bot.domain.values import Json
from bot.manifests.paths import identical
from bot.policy.differences import Change, Differences
from bot.policy.expressions import ExpressionError
from bot.policy.rules import Rule
from bot.policy.subjects import KINDS

MOST_DIFFERENCES = 10_000


class Objection(NamedTuple):
    """It names places and never values, which may be secret."""

    rule: Rule
    resource: ResourceId
    where: str
    error: str = ""

    def __str__(self) -> str:
        name, place = self.rule.text.name, f"{self.resource}, {self.where}".removesuffix(", ")
        if self.error:
            return f"{self.rule.place}: the rule `{name}` could not be evaluated for {place}: {self.error}."
        return f"`{name}`{f' ({self.rule.place})' if self.rule.own else ''} refuses {place}. {self.rule.text.reason}"


def objections(rules: Sequence[Rule], shared: Json, change: Change) -> list[Objection]:
    """The first for each rule and resource."""
    differences = Differences(change)
    found: dict[tuple[str, ResourceId], Objection] = {}
    for kind in dict.fromkeys(rule.text.each for rule in rules):
        differing = list(islice(differences.of(kind), MOST_DIFFERENCES + 1))
        if len(differing) > MOST_DIFFERENCES:
            rule, cause = (
                next(r for r in rules if r.text.each == kind),
                f"more than {MOST_DIFFERENCES:,} {kind}s differ",
            )
            return [Objection(rule, differing[-1][0].owner[0], "", cause)]
        for subject, values in differing:
            resource, container = subject.owner
            where = f"container `{container}`, {subject.where}" if container else subject.where
            for rule in rules:
                if rule.text.each != kind or (rule.text.name, resource) in found:
                    continue
                try:
                    if _refuses(rule, shared | values, restores=change.healthy is not None):
                        found[rule.text.name, resource] = Objection(rule, resource, where)
                except ExpressionError as error:
                    found[rule.text.name, resource] = Objection(rule, resource, where, str(error))
    return list(found.values())


def _refuses(rule: Rule, values: Json, *, restores: bool) -> bool:
    values = values | {"terms": rule.terms}
    if not rule.holds(values):
        return False
    if not restores or rule.text.restoring == "refused":
        return True
    healthy = values["healthy"]
    if identical(values["new"], healthy):
        return False
    # What would be no harm as a change to the healthy revision is none now, if that had the thing at all.
    return identical(healthy, KINDS[rule.text.each].absent) or rule.holds(values | {"old": healthy})
