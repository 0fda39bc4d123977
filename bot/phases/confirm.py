"""After the merge: did the fix reach the cluster, is it still there, and did it help?"""

from bot.domain.errors import RenderError, TemporaryError
from bot.domain.incidents import RemedyOutcome
from bot.domain.steps import Landing
from bot.manifests.diff import value_at
from bot.phases.turn import Turn


def landing(turn: Turn) -> Landing:
    """Descent is from the merge's own commit, so a squash or a rebase makes no difference."""
    proposal = turn.proposal
    assert proposal.merge_commit is not None
    with turn.services.sources(turn.situation.app) as sources:
        checkout = sources.checkout(proposal.pull.repository)
        reached = turn.situation.app.attempted
        if not (
            sources.knows(reached)
            and checkout.repository.is_ancestor(proposal.merge_commit, checkout.commit_in(reached))
        ):
            return "pending"
        if checkout.commit_in(reached) == proposal.merge_commit:
            return "deployed"
        try:
            merged, now = (
                sources.render(checkout.moved(reached, proposal.merge_commit)),
                sources.render(reached),
            )
        except RenderError:
            return "overwritten"
    fixed = turn.incident.candidate_of(proposal).changes
    # Compared with the merge, not with the stored values: those are redacted, and people may have amended them.
    intact = all(
        value_at(merged, change.resource, change.path) == value_at(now, change.resource, change.path)
        for change in fixed
    )
    return "deployed" if intact else "overwritten"


def note_merge(turn: Turn) -> None:
    thread = turn.thread
    if thread.merge_commit is None:
        raise TemporaryError("the forge has not yet named the commit of the merge")
    incident = turn.incident.with_proposal(merge_commit=thread.merge_commit, merged_at=turn.situation.now)
    turn.save(incident.but(stage="merged"), f"merged as {thread.merge_commit[:10]}; waiting for Argo CD")


def chase_deployment(turn: Turn) -> None:
    app = turn.situation.app
    if app.operation and app.operation.phase == "Running":
        why = f"An earlier sync is still running and keeps it out. End that with `argocd app terminate-op {app.key}`."
    elif not app.auto_sync:
        why = f"The application is synced by hand: `argocd app sync {app.key}`."
    else:
        why = f"See why with `argocd app get {app.key} --refresh`."
    _tell(turn, f"⏳ Argo CD has not deployed this merge. {why}", key="waiting")
    turn.save(turn.incident.with_proposal(chased=True), f"the merge is not deployed. {why}")


def note_deployment(turn: Turn) -> None:
    turn.save(turn.incident.with_proposal(deployed_at=turn.situation.now), "the fix is deployed; watching it settle")


def confirm(turn: Turn) -> None:
    record = turn.situation.record
    if turn.situation.landing == "overwritten":
        _tell(turn, "The application has recovered, but a later commit replaced this fix, so it gets no credit.")
        incident = turn.incident.with_proposal(outcome="overwritten").but(stage="closed", outcome="recovered")
        return turn.save(incident, "recovered, but not by SDO's fix")
    _tell(turn, "✅ Argo CD has deployed this fix, and the application has stayed healthy.")
    incident = turn.incident.with_proposal(outcome="cured").but(stage="closed", outcome="repaired")
    return turn.save(incident, "recovery confirmed", unlearned=(*record.unlearned, incident.id))


def fail_remedy(turn: Turn) -> None:
    symptoms = turn.situation.wellbeing.confirmed
    known = {symptom.fingerprint for symptom in turn.incident.symptoms}
    outcome: RemedyOutcome
    if turn.situation.landing == "overwritten":
        outcome, news = (
            "overwritten",
            "A later commit replaced this fix, and the application is still unhealthy.",
        )
    elif any(symptom.fingerprint in known for symptom in symptoms):
        outcome, news = "failed", "This fix is deployed, but the symptom remains."
    else:
        outcome, news = (
            "uncovered another fault",
            "This fix is deployed and its symptom is gone, but another has appeared.",
        )
    _tell(turn, f"❌ {news} SDO is starting a fresh attempt.")
    # The issue, if there was one, was closed when the pull request was opened.
    incident = turn.incident.with_proposal(outcome=outcome).next_round(symptoms).but(issue=None, issue_url=None)
    turn.save(incident, f"the merged fix did not end it ({outcome}); trying again")


def _tell(turn: Turn, news: str, key: str = "outcome") -> None:
    turn.gate.comment(turn.proposal.pull, key, news)
