"""What ended an incident. A cause is confirmed only if the fix explains the recovery."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.diagnosis.causes import causes
from bot.diagnosis.suspects import Inquiry, Suspect, implicated, introduced
from bot.diagnosis.topology import findings
from bot.domain.incidents import DID_NOT_HELP, Incident
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import changes, holds

FEW = 3


@dataclass(frozen=True)
class Cure:
    changes: tuple[FieldChange, ...]
    doubt: str = ""  # Why it may not be what helped.


class Recovery:
    """From the broken manifests to the healthy ones."""

    def __init__(self, incident: Incident, broken: Rendering, healthy: Rendering) -> None:
        self._incident, self.broken, self.healthy = incident, broken, healthy
        self._made = changes(broken, healthy)

    def by(self, fix: Sequence[FieldChange], *, verified: bool) -> Cure:
        """A merged fix. Unless a rehearsal proved it, a likelier change that came with it takes its credit."""
        fields = {(change.resource, change.path) for change in fix}
        weights = {True: 0, False: 0}
        for suspect in (suspect for group in self._suspects([c.reversed for c in self._made]) for suspect in group):
            own = (suspect.change.resource, suspect.change.path) in fields
            weights[own] = max(weights[own], suspect.weight)
        proven = verified or any((change.resource, change.path) in fields for change in self._mending())
        rivalled = not proven and weights[False] and weights[False] >= weights[True]
        doubt = "Another change was deployed with it, and explains the recovery at least as well."
        return Cure(tuple(fix), doubt if rivalled else "")

    def by_people(self) -> Cure | None:
        """None if nothing that they changed can be tied to it."""
        incident = self._incident
        in_vain = [c for p in incident.proposals if p.outcome in DID_NOT_HELP for c in incident.candidate_of(p).changes]
        if all(change in in_vain for change in self._made):
            return None
        suspects = implicated(self._suspects([change.reversed for change in self._made]), by_elimination=True)
        core = [*self._mending(), *(suspect.change.reversed for suspect in suspects)]
        if not core:
            doubt = "It recovered after this change, but nothing in the evidence ties the two together."
            return Cure(tuple(self._made), doubt) if 0 < len(self._made) <= FEW else None
        # A new reference comes with what it refers to.
        words = {word for change in core for word in introduced(change)}
        return Cure(tuple(c for c in self._made if c in core or (c.old is None and c.name in words)))

    def triggers(self) -> list[FieldChange]:
        """What came in with the fault, could have caused it, and is still there."""
        faults = self._incident.evidence.changes if self._incident.evidence else ()
        staying = [c for c in faults if c.path and c.new is not None and holds(self.healthy, [c])]
        return list({repr(s.change): s.change for group in self._suspects(staying) for s in group}.values())

    def _suspects(self, faults: Sequence[FieldChange]) -> list[list[Suspect]]:
        incident, inquiry = self._incident, Inquiry(self.healthy, self.broken, faults)
        logs = incident.evidence.logs if incident.evidence else ()
        return [inquiry.suspects(symptom, logs) for symptom in incident.symptoms if not symptom.reference]

    def _mending(self) -> list[FieldChange]:
        """The changes that made the incident's broken references whole."""
        pursued = {symptom.reference for symptom in self._incident.symptoms}
        undone = [change.reversed for change in self._made]
        broken = (finding for finding in findings(self.broken) if finding.fingerprint in pursued)
        return [change.reversed for finding in broken for change in causes(finding, self.broken, undone)]
