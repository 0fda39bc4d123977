"""Holds a change of one application's manifests against the rules."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.domain.values import Json
from bot.manifests.generated import without_hashes
from bot.manifests.paths import identical
from bot.policy.expressions import ExpressionError
from bot.policy.renames import aligned
from bot.policy.rules import Rule
from bot.policy.subjects import KINDS
from bot.policy.subjects.scene import Owner, Scene, Subject

Subjects = dict[tuple[Owner, object], Subject]


@dataclass(frozen=True)
class Change:
    """`before` is None if it did not render, and `healthy` if no earlier revision is known."""

    before: Rendering | None
    after: Rendering
    healthy: Rendering | None = None
    raised: Sequence[FieldChange] = ()  # Limits that SDO has already raised for this symptom.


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
    scenes = _scenes(change)
    found: dict[tuple[str, ResourceId], Objection] = {}
    for kind in dict.fromkeys(rule.text.each for rule in rules):
        for subject, values in _differences(kind, scenes, change):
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


def _scenes(change: Change) -> tuple[Scene, Scene, Scene]:
    """Before, after and healthy, with each resource under the id that it has after the change."""
    after, healthy = without_hashes(change.after), without_hashes(change.healthy or {})
    before = healthy if change.before is None else without_hashes(change.before)
    # If nothing rendered, a new name is the developers' own.
    before = aligned(before, after, accepted=after if change.before is None else healthy)
    healthy = aligned(healthy, after, accepted=after)
    changed = {id_ for id_ in (*before, *after) if not identical(before.get(id_), after.get(id_))}
    return Scene(before, changed), Scene(after, changed), Scene(healthy, changed)


def _differences(name: str, scenes: Sequence[Scene], change: Change) -> Iterator[tuple[Subject, Json]]:
    kind = KINDS[name]
    sides = [{(each.owner, each.key): each for each in kind.subjects(scene)} for scene in scenes]
    before, after, healthy = sides
    for key, subject in (before | after).items():
        old, new, well = (side[key].value if key in side else kind.absent for side in sides)
        if identical(old, new) or (name != "resource" and subject.owner not in scenes[1].owners):
            continue
        facts = subject.facts | {
            fact: _compared(fact, subject, before, after, healthy, change.raised, old)
            for fact in kind.facts
            if fact not in subject.facts
        }
        yield subject, facts | {"old": old, "new": new, "healthy": well, "resource": subject.owner[0]._asdict()}


def _compared(
    fact: str,
    subject: Subject,
    before: Subjects,
    after: Subjects,
    healthy: Subjects,
    raised: Collection[FieldChange],
    old: Any,
) -> object:
    """The facts that take more than one rendering to tell."""
    if fact == "raised_before":
        return any((each.resource, each.path, each.new) == (subject.owner[0], subject.key, old) for each in raised)
    if fact == "origins":
        return sorted({each.value["origin"] for each in (*before.values(), *healthy.values())})
    if fact == "renamed":
        added = (each for key, each in after.items() if key not in before and each.owner == subject.owner)
        return next((each.facts["name"] for each in added if each.value == old), "")
    peers = (each.value for each in before.values() if each.owner == subject.owner)
    return any(peer["direction"] == subject.value["direction"] and peer["port"] != "*" for peer in peers)
