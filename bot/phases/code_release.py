"""From a merged fix in the source code to production, while a rollback may hold the harm off."""

from bot.code.images import commit_of_image, running
from bot.code.policy import code_policy
from bot.diagnosis.case import Case
from bot.diagnosis.model_free import listed, set_fields
from bot.diagnosis.owners import tag_owner
from bot.diagnosis.redaction import MARK
from bot.domain.candidates import Attempt, Candidate
from bot.domain.errors import PermanentError
from bot.domain.incidents import Incident, RemedyOutcome
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import holds, value_at
from bot.manifests.images import Image
from bot.manifests.trace import NotEditableError
from bot.manifests.workspace import Workspace
from bot.phases import publish, repair
from bot.phases.code_pulls import back_to_work
from bot.phases.judge import Judge
from bot.phases.knowledge import AUTHOR
from bot.phases.turn import Turn
from bot.reports.templating import count

MOST_COMMITS = 100


def release(turn: Turn) -> None:
    """An attempt like any other, so the pull request that moves the tag is judged, shown and confirmed as they are."""
    incident, fix = turn.incident, turn.code_fix
    attempt = Attempt(number=len(incident.attempts) + 1, origin="release", at=turn.services.now(), final=True)
    built = ", ".join(f"`{image}`" for image in turn.situation.code.images.values())
    with turn.case(as_it_broke=True) as case:
        try:
            workspace = repair.editable_workspace(case, repair.pull_heads(turn))
            if owner := _owner(turn, case, workspace):
                raise PermanentError(f"that is left to {owner}")
            attempt = Judge(turn, case).attempt(attempt, _candidate(turn, case, workspace))
            attempt, incident = case.redactor.value(attempt), incident.next_round()
        except PermanentError as error:
            note = f"CI has built this fix as {built}. SDO does not move the tag: {str(error).rstrip('.')}."
            attempt = attempt.but(note=case.redactor.text(note))
            turn.gate.comment(fix.pull, "release", f"⏳ {attempt.note} SDO is watching for it in production.")
    incident = incident.but(attempts=(*incident.attempts, attempt)).with_code_fix(chased=True)
    turn.save(incident, repair.news(attempt))


def _owner(turn: Turn, case: Case, workspace: Workspace) -> str | None:
    policy, uses = code_policy(turn.home.policies), turn.incident.candidate_of(turn.code_fix).rebuilds
    by_image = {use.image: use for use in uses}.values()
    owners = (policy.of(use.image).tag_moved_by or tag_owner(case, workspace, use) for use in by_image)
    return next(filter(None, owners), None)


def _candidate(turn: Turn, case: Case, workspace: Workspace) -> Candidate:
    fixed, images, now = turn.incident.candidate_of(turn.code_fix), turn.situation.code.images, workspace.render()
    moves = [
        FieldChange(resource=use.resource, path=use.path, old=old, new=images[use.image])
        for use in fixed.rebuilds
        if (old := value_at(now, use.resource, use.path)) and Image.parse(old).name == Image.parse(use.image).name
    ]
    set_fields(case, workspace, moves)
    if not workspace.patches():
        raise PermanentError("the manifests already name it, or no longer use that image")
    built = ", ".join(f"`{image}`" for image in images.values())
    again = _switch_on(case, workspace, _switched_off(turn.incident, now))
    return Candidate(
        title=f"Release “{fixed.title}”",
        cause=fixed.cause,
        fix=f"Run {built}, which CI built with the fix.{again}{_passengers(turn)}",
        for_others_too=True,  # Those that share the tag have the same fault.
        patches=workspace.patches(),
    )


def _switched_off(incident: Incident, now: Rendering) -> list[FieldChange]:
    """Where a setting woke the fault in the code, the stopgap took that back. With the fix it can return."""
    stopgaps = (each for each in map(incident.candidate_of, incident.proposals) if each.mitigation and each.signature)
    undone = (change for stopgap in stopgaps if not stopgap.rolls_an_image_back for change in stopgap.changes)
    return [each.reversed for each in undone if each.path and holds(now, [each]) and MARK not in str(each.old)]


def _switch_on(case: Case, workspace: Workspace, wanted: list[FieldChange]) -> str:
    """What to tell the reviewer. The fix is worth releasing in any case."""
    try:
        set_fields(case, workspace, wanted)
    except NotEditableError:
        return f" The stopgap took away {listed(wanted)}, and SDO cannot put all of that back."
    return f" Put back {listed(wanted)}, which the stopgap took away." if wanted else ""


def _passengers(turn: Turn) -> str:
    fix, registry = turn.code_fix, turn.services.registry
    use, repository = turn.incident.candidate_of(fix).rebuilds[0], turn.services.repositories[fix.pull.repository]
    image = turn.situation.code.images[use.image]
    built = registry and commit_of_image(repository, Image.parse(image).tag, running(registry, image, ()))
    if not (built and use.commit):
        return ""
    commits = repository.log(built, since=use.commit, paths=[use.folder], limit=MOST_COMMITS)
    others = [commit for commit in commits if commit.sha != fix.merge_commit and commit.author != AUTHOR]
    subjects = "; ".join(commit.subject for commit in others[:5])
    return f" It also brings {count(len(others), 'other commit')}: {subjects}." if others else ""


def chase(turn: Turn) -> None:
    fix = turn.code_fix
    why = (
        f"SDO cannot look for its image: {turn.situation.code.trouble}."
        if turn.situation.code.trouble
        else "No image of it has appeared."
    )
    how = "SDO looks for a tag of the same form as production's; if releases are cut by hand, cut one."
    turn.gate.comment(fix.pull, "release", f"⏳ This fix is merged. {why} {how}")
    turn.save(turn.incident.with_code_fix(chased=True), f"the fix to the code has no image. {why}")


def note_deployment(turn: Turn) -> None:
    incident = turn.incident.with_code_fix(deployed_at=turn.situation.now).but(recovered_on=())
    turn.save(incident, "production runs the fix to the code; watching it settle")


def confirm(turn: Turn) -> None:
    turn.gate.comment(turn.code_fix.pull, "outcome", "✅ Production runs this fix, and has stayed healthy.")
    incident = turn.incident
    if incident.stage != "merged":  # Otherwise the pull request that moved the tag is confirmed next.
        incident = publish.withdrawn(turn).but(stage="closed", outcome="repaired")
    turn.save(incident.with_code_fix(outcome="cured"), "the fix to the code is confirmed")


def fail(turn: Turn) -> None:
    news = "❌ Production runs this fix, and is still unhealthy. SDO is starting a fresh attempt."
    turn.gate.comment(turn.code_fix.pull, "outcome", news)
    incident = turn.incident.with_code_fix(outcome="failed")
    if incident.stage != "merged":
        incident = incident.next_round(turn.situation.wellbeing.confirmed)
    turn.save(incident, "the fix to the code did not end it")


def end_stopgap(turn: Turn) -> None:
    """The rollback has worked, was refused or is not needed. The incident stays open for the fix to the code."""
    incident, situation = turn.incident, turn.situation
    rejected = situation.record.rejected
    if incident.stage == "merged":
        outcome: RemedyOutcome = "mitigated" if situation.wellbeing.settled else "unconfirmed"
        state = "has stayed healthy" if outcome == "mitigated" else "has not settled"
        news = f"The application {state} since this. The cause is fixed in {turn.code_fix.url}."
        turn.gate.comment(turn.proposal.pull, "outcome", news)
        incident = incident.with_proposal(outcome=outcome)
    elif incident.proposal and turn.thread.state == "closed" and not situation.closed_by_sdo:
        rejected = situation.record.rejected_with(incident.candidate_of(turn.proposal))
        incident = incident.with_proposal(outcome="rejected")
    else:
        incident = publish.withdrawn(turn)
    relieved = situation.app.revisions if situation.wellbeing.settled else incident.recovered_on
    incident = incident if incident.stage == "repairing" else back_to_work(incident)
    incident = incident.but(issue=None, issue_url=None, recovered_on=relieved)
    turn.save(incident, f"only {turn.code_fix.url} is left to do", rejected=rejected)


def set_aside(turn: Turn) -> None:
    """A review can take days, and must not keep SDO from the application's next fault."""
    key, record = turn.situation.app.key, turn.situation.record
    waiting = record.but(incident=None, set_aside=(*record.set_aside, turn.incident.id))
    turn.home.save(key, waiting, None, f"{turn.incident.id} is set aside for a new fault")


def resume(turn: Turn) -> None:
    first, *rest = turn.situation.record.set_aside
    incident = turn.home.incident(first).but(recovered_on=turn.situation.app.revisions)
    turn.save(incident, f"back to {first}", set_aside=tuple(rest))
