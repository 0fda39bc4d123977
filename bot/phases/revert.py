"""Takes back a merged fix of SDO's own that has left the application worse than it was."""

from bot.diagnosis.case import Case
from bot.domain.candidates import Attempt, Candidate, CheckResult, Verdict
from bot.domain.errors import PermanentError
from bot.domain.incidents import Proposal
from bot.domain.symptoms import Ailment, Baseline, Symptom
from bot.manifests.workspace import Checkout, combine, text_at
from bot.phases import checks
from bot.phases.effect import Effect
from bot.phases.judge import commit_of
from bot.phases.turn import Turn
from bot.reports.templating import count

# Behind one of these the broken commit was never applied, so the fix may only have let its other faults through.
KEPT_OUT = (Ailment.ERROR_CONDITION, Ailment.SYNC_FAILED, Ailment.SYNC_HUNG)
NOT_REHEARSED = CheckResult(
    check="Rehearsal", outcome="not run", detail="It returns to what production ran before, with the first fault."
)


def harm_done(turn: Turn) -> list[Symptom]:
    """The symptoms of resources that were well until the fix, where one of its changes explains them."""
    incident, proposal = turn.incident, turn.proposal
    ill = {symptom.resource for symptom in incident.symptoms}
    new = [symptom for symptom in turn.situation.wellbeing.confirmed if symptom.resource not in ill]
    fix = incident.attempt(proposal.attempt)
    if not new or fix.origin == "revert" or any(symptom.ailment in KEPT_OUT for symptom in incident.symptoms):
        return []
    made = {(change.resource, change.path) for change in fix.judged[0].changes}
    with turn.services.sources(turn.situation.app) as sources:
        checkout = sources.checkout(proposal.pull.repository)
        ends = (incident.base_of(proposal), proposal.merge_commit or checkout.head)
        before, merged = (checkout.moved(sources.deployed, end) for end in ends)
        baseline = Baseline(revisions=before, seen_healthy=False)
        case = Case(turn.view, sources, new, baseline, turn.services.redactor, list, may_guess=False)
        if case.comparison is None:
            return []
        blamed = {(suspect.change.resource, suspect.change.path) for suspect in case.comparison.implicated}
        old, now = ({found.fingerprint for found in case.findings_in(sources.render(end))} for end in (before, merged))
    return new if made & blamed or any(symptom.reference in now - old for symptom in new) else []


def try_revert(turn: Turn) -> None:
    incident = turn.incident
    attempt = Attempt(number=len(incident.attempts) + 1, origin="revert", at=turn.services.now())
    with turn.case() as case:
        incident = incident.but(evidence=case.evidence)
        try:
            attempt = reverting(turn, case, incident.proposals[-1], attempt)
        except PermanentError as error:
            attempt = attempt.but(note=case.redactor.text(f"The fix cannot be reverted: {error}"))
    turn.save(incident.but(attempts=(*incident.attempts, attempt)), f"attempt {attempt.number} (revert) made")


def reverting(turn: Turn, case: Case, proposal: Proposal, attempt: Attempt) -> Attempt:
    """Raises PermanentError if it cannot be done."""
    return case.redactor.value(_judged(turn, case, attempt, _candidate(turn, case, proposal)))


def _judged(turn: Turn, case: Case, attempt: Attempt, candidate: Candidate) -> Attempt:
    checkout = case.sources.checkout(candidate.patches[0].repository)
    commit = commit_of(checkout.repository, turn.situation.app.key.name, candidate, attempt.at)
    candidate = Effect(case, checkout, commit).described(candidate)
    rendering = checks.result("Rendering", None, f"{count(len(candidate.changes), 'field')} put back.")
    return attempt.but(candidate=candidate, verdict=Verdict(commit=commit, results=(rendering, NOT_REHEARSED)))


def _candidate(turn: Turn, case: Case, proposal: Proposal) -> Candidate:
    checkout, workspace = case.sources.checkout(proposal.pull.repository), case.sources.workspace()
    for path, text in _without_the_fix(turn, checkout, proposal).items():
        workspace.write(checkout.prefix + path, text)
    if not (patches := workspace.patches()):
        raise PermanentError("the branch no longer holds it.")
    for edit in patches[0].edits:  # They are stored, and in the home repository.
        if leak := checks.secrets(edit, text_at(checkout.repository, checkout.head, edit.path), case.redactor):
            raise PermanentError(f"a person must do that. {leak}")
    return Candidate(
        title=f"Revert “{turn.incident.candidate_of(proposal).title}”",
        cause="SDO's last fix broke something that was working.",
        fix="Take that fix back. The first fault returns with this, and SDO then looks for another way to cure it.",
        patches=patches,
    )


def _without_the_fix(turn: Turn, checkout: Checkout, proposal: Proposal) -> dict[str, str | None]:
    """A three-way merge from the fix as it was proposed: that holds for a squash too, and keeps later commits."""
    repository, base = checkout.repository, turn.incident.base_of(proposal)
    if repository.resolve(proposal.head) is None:  # Its branch was deleted.
        repository.fetch_pull(proposal.pull.number)
    fixed = combine(repository, (proposal.head, base))
    paths = repository.changed_files(base, fixed)
    sides = (
        repository.commit(fixed, {path: text_at(repository, side, path) for path in paths}, side, turn.situation.now)
        for side in (base, checkout.head)
    )
    if (reverted := repository.merge(*sides)) is None:
        raise PermanentError("later commits have changed the same lines.")
    return {path: text_at(repository, reverted, path) for path in paths}
