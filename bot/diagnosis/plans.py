"""What to change, without a model: references to aim at their evident target, and changes to take back.

Several faults give one plan.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.diagnosis.case import Case
from bot.diagnosis.causes import causes
from bot.diagnosis.suspects import POSSIBLE, introduced
from bot.domain.findings import Finding
from bot.domain.resources import FieldChange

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


@dataclass
class Plan:
    mends: list[Mend] = field(default_factory=list)
    undos: list[Undo] = field(default_factory=list)


def plan(case: Case, *, mend: bool) -> Plan:
    """Without `mend`, only undos."""
    changes = case.comparison.changes if case.comparison else []
    chosen, explained = Plan(), []
    for finding in case.findings[:MOST_FINDINGS]:
        behind = causes(finding, case.broken or {}, changes)
        if mend and finding.fix and _goes_forward(finding.fix, behind, changes):
            chosen.mends.append(Mend(finding.fix, finding, behind[0] if behind else None))
        else:
            chosen.undos += (Undo(change, f"now {finding.message}") for change in behind)
        explained += behind
    # A broken reference is proof. Beside one, a change that is only possibly to blame is left alone,
    # and so is any other change to a workload whose symptom the reference already accounts for.
    accounted_for = {finding.resource for finding in case.findings} if chosen.mends or chosen.undos else set()
    for suspect in case.comparison.implicated if case.comparison else ():
        covered = suspect.weight <= POSSIBLE or (suspect.symptom.resource in accounted_for and not suspect.decisive)
        if suspect.change not in explained and not (accounted_for and covered):
            chosen.undos.append(Undo(suspect.change, suspect.reason, guess=suspect.weight <= POSSIBLE))
    chosen.undos = list({(undo.change.resource, undo.change.path): undo for undo in chosen.undos[::-1]}.values())[::-1]
    return chosen


def _goes_forward(fix: FieldChange, behind: Sequence[FieldChange], changes: Sequence[FieldChange]) -> bool:
    """Whether to aim the reference at its target, rather than to go back to what is known to have worked."""
    if not behind:
        return True
    if any(c.resource == fix.resource and c.path == fix.path[: len(c.path)] for c in behind):
        # The reference itself was changed or added. If its target is where it pointed before, that is an undo.
        return all((c.path, c.old) != (fix.path, fix.new) for c in behind)
    # The other end moved. That was meant if other references followed it, or if nothing else was done.
    following = [change for change in changes if introduced(change) & introduced(fix)]
    return len(following) > 1 or (bool(following) and all(change in (*behind, *following) for change in changes))
