"""What to change, without a model: references to aim at their evident target, and changes to take back.

Several faults give one plan.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bot.diagnosis.case import Case
from bot.diagnosis.causes import causes
from bot.diagnosis.suspects import POSSIBLE, introduced, part_named
from bot.domain.findings import Finding
from bot.domain.resources import FieldChange, FieldPath, Rendering
from bot.manifests.diff import value_at
from bot.manifests.paths import with_value

MOST_FINDINGS = 25


@dataclass(frozen=True)
class Mend:
    fix: FieldChange
    finding: Finding
    cause: FieldChange | None


@dataclass(frozen=True)
class Undo:
    change: FieldChange
    reason: str
    guess: bool = False
    stray: FieldChange | None = None  # If the change is half of a rename, the other half.
    part: FieldChange | None = None  # If only some of the settings in its field need to go back.


@dataclass(frozen=True)
class Plan:
    mends: list[Mend]
    undos: list[Undo]


def plan(case: Case, *, mend: bool) -> Plan:
    """Without `mend`, only undos, and only of whole fields."""
    changes, broken = case.comparison.changes if case.comparison else [], case.broken or {}
    mends, undos, explained = [], [], []
    for finding in case.findings[:MOST_FINDINGS]:
        behind = causes(finding, broken, changes)
        fix = _following_a_rename(finding, broken, behind, changes) or finding.fix
        if mend and fix and _goes_forward(fix, behind, changes):
            mends.append(Mend(fix, finding, behind[0] if behind else None))
        else:
            undos += [Undo(change, f"now {finding.fact}", part=_curing(finding, broken, change)) for change in behind]
        explained += behind
    # A broken reference is proof. Beside one, a change that is only possibly to blame is left alone,
    # and so is any other change to a workload whose symptom the reference already accounts for.
    accounted_for = {finding.resource for finding in case.findings} if mends or undos else set()
    for suspect in case.comparison.implicated if case.comparison else ():
        covered = suspect.weight <= POSSIBLE or (suspect.symptom.resource in accounted_for and not suspect.decisive)
        if suspect.change not in explained and not (accounted_for and covered):
            undos.append(Undo(suspect.change, suspect.reason, guess=suspect.weight <= POSSIBLE, part=suspect.part))
    distinct: dict[object, Undo] = {}
    for undo in undos:
        twin = _renamed_to(undo.change, changes)
        # Putting back only the old name would leave the mistyped one beside it.
        stray = twin if twin and len(_mentioning(twin, changes)) == 1 else None
        # Two faults in one field take all of it back.
        agreed = all(other.part == undo.part for other in undos if other.change == undo.change)
        part = undo.part if mend and agreed and undo.part != undo.change else None
        distinct.setdefault((undo.change.resource, undo.change.path), replace(undo, stray=stray, part=part))
    return Plan(mends, list(distinct.values()))


def _curing(finding: Finding, broken: Rendering, change: FieldChange) -> FieldChange:
    part = part_named(change, finding.fact)
    return part if part != change and causes(finding, broken, [part]) else change


def _goes_forward(fix: FieldChange, behind: Sequence[FieldChange], changes: Sequence[FieldChange]) -> bool:
    """Whether to aim the reference at its target, rather than to go back to what is known to have worked."""
    own = [change for change in behind if change.resource == fix.resource and _within(fix.path, change.path)]
    if not behind or any(change.old is None for change in own):
        return fix.new is not None or not own  # There is nothing to go back to, unless it is to be removed again.
    if fix.new is None and not own and all(change.old is None and not change.path for change in behind):
        return True  # A new resource has taken over what that field did.
    # The target is new. That was meant if something else has followed it, or if nothing else was done.
    following = _mentioning(fix, changes)
    alone = all(change in (*behind, *following) for change in changes)
    return len(following) > 1 or (bool(following) and (alone or bool(own)))


def _following_a_rename(
    finding: Finding, broken: Rendering, behind: Sequence[FieldChange], changes: Sequence[FieldChange]
) -> FieldChange | None:
    """History knows what a target is called now, however unlike the two names are."""
    text = value_at(broken, finding.resource, finding.path)
    if len(behind) != 1 or not isinstance(text, str) or not (twin := _renamed_to(behind[0], changes)):
        return None
    renamed = re.sub(rf"(?<![\w.\-]){re.escape(behind[0].name)}(?![\w\-])", lambda _: twin.name, text)
    return FieldChange(resource=finding.resource, path=finding.path, old=text, new=renamed) if renamed != text else None


def _renamed_to(removal: FieldChange, changes: Sequence[FieldChange]) -> FieldChange | None:
    """The one addition, in the same place, of the same thing under another name."""

    def essence(change: FieldChange, value: Any) -> object:
        place = (change.resource, change.path[:-1]) if change.path else change.resource[:3]
        return place, with_value(value, ("name",) if change.path else ("metadata", "name"), None)

    additions = (change for change in changes if change.old is None and removal.new is None)
    twins = [change for change in additions if essence(change, change.new) == essence(removal, removal.old)]
    return twins[0] if len(twins) == 1 else None


def _mentioning(change: FieldChange, changes: Sequence[FieldChange]) -> list[FieldChange]:
    """The changes that bring in a name or number that this one does."""
    words = {change.name} if change.old is None else introduced(change)
    return [other for other in changes if introduced(other) & words]


def _within(path: FieldPath, ancestor: FieldPath) -> bool:
    return path[: len(ancestor)] == ancestor
