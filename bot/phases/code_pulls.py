"""The pull request that fixes the source code. It is open beside the incident's own, which may offer a rollback."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.agents.coder import CodeAssignment
from bot.code.images import Builds, commit_of_image, running
from bot.code.policy import code_policy
from bot.code.programs import Finder
from bot.code.workshop import Workshop
from bot.diagnosis.case import Case
from bot.domain.candidates import Attempt, Candidate, ImageUse
from bot.domain.code import CodeState, Registry
from bot.domain.errors import NotFoundError, SdoError
from bot.domain.forge import Thread
from bot.domain.incidents import Incident, Proposal
from bot.domain.ports import Repository
from bot.domain.steps import Situation
from bot.manifests.images import Image
from bot.phases import commands, publish
from bot.phases.ci import ci_result
from bot.phases.code_judge import CodeJudge
from bot.phases.code_readers import fit_for
from bot.phases.confirm import merge_commit_of
from bot.phases.turn import Turn
from bot.reports import threads
from bot.reports.templating import render


def assignment(turn: Turn, case: Case) -> CodeAssignment | None:
    services, policy, fix = turn.services, code_policy(turn.home.policies), turn.incident.code_fix
    if services.registry is None or not policy.enabled:
        return None
    if not (programs := Finder(case, policy, services.registry, services.forge).programs()):
        return None
    heads = {fix.pull.repository: publish.head_of(turn, fix)} if fix and not fix.merge_commit else {}
    judge = CodeJudge(turn, case)
    return CodeAssignment(Workshop(programs, judge.tester, heads), judge.objection)


def observed(turn: Turn) -> Turn:
    """With what the forge, Git and the registry say of a fix to the code."""
    fix = turn.situation.incident.code_fix if turn.situation.incident else None
    return replace(turn, situation=_situation(turn, fix)) if fix and not fix.deployed_at else turn


def _situation(turn: Turn, fix: Proposal) -> Situation:
    situation, forge = turn.situation, turn.services.forge
    repository = turn.services.repositories[fix.pull.repository]
    repository.fetch()
    state, command = CodeState(), situation.command
    if not fix.merge_commit:
        try:
            thread = forge.thread(fix.pull)
        except NotFoundError:
            thread = Thread(ref=fix.pull, url="", title="", body="", state="closed")
        if thread.state != "open":
            return replace(situation, code=CodeState(thread))
        base = turn.incident.base_of(fix)
        state = CodeState(
            thread.but(head=publish.head_of(turn, fix)), ci_result(forge, fix.pull.repository, fix.head, base)
        )
        if turn.incident.stage == "waiting":
            command = command or commands.pending_command(forge, turn.incident)
    try:
        state = _with_images(turn, fix, state, repository)
    except SdoError as error:  # People can still merge and close while a registry is down.
        state = replace(state, trouble=str(error))
    return replace(situation, code=state, command=command)


def _with_images(turn: Turn, fix: Proposal, state: CodeState, repository: Repository) -> CodeState:
    registry, (candidate, verdict) = turn.services.registry, turn.incident.attempt(fix.attempt).judged
    if registry is None or not (fix.merge_commit or verdict.awaits_image):
        return state
    if fix.merge_commit and _is_live(turn, registry, repository, candidate.rebuilds, fix.merge_commit):
        return replace(state, live=True)
    if turn.incident.release:
        return state
    head, images = repository.resolve(f"refs/heads/{candidate.patches[0].base}"), {}
    for image in dict.fromkeys(use.image for use in candidate.rebuilds):
        builds = Builds(registry, repository, image)
        merge = fix.merge_commit
        built = (
            builds.of_merge(merge, head or merge) if merge else builds.of_branch(fix.head, fix.branch, fix.pull.number)
        )
        if built is None:
            return state
        images[image] = built
    return replace(state, images=images)


def _is_live(turn: Turn, registry: Registry, repository: Repository, uses: Sequence[ImageUse], merge: str) -> bool:
    """Whoever moved the tag. Workloads that were not at fault may keep their image."""
    ill = {symptom.resource for symptom in turn.incident.symptoms} & {use.resource for use in uses}
    wanted = {(use.resource, use.container) for use in uses if use.resource in ill or not ill}
    pods = [pod for pod in turn.view.pods if not pod.superseded]
    runs = [
        (pod, pod.spec_of(name).get("image")) for pod in pods for resource, name in wanted if pod.workload == resource
    ]
    # Pods with one tag may have pulled it at different times.
    builds = {(Image.parse(image).tag, running(registry, image, [pod])) for pod, image in runs if image}
    commits = [commit_of_image(repository, tag, facts) for tag, facts in builds]
    return bool(commits) and all(commit and repository.is_ancestor(merge, commit) for commit in commits)


def propose(turn: Turn) -> None:
    incident, earlier = turn.incident, turn.incident.code_fix
    if earlier and earlier.merge_commit:
        incident, earlier = incident.with_code_fix(outcome="overwritten"), None
    branch = earlier.branch if earlier else f"sdo/{incident.id}-code{len(incident.code_fixes) + 1}"
    if (published := publish.pushed(turn, earlier, branch, partial(_post, turn))) is None:
        return
    thread, attempt = published
    incident, shown = incident.with_attempt(attempt), {"attempt": attempt.number, "head": attempt.judged[1].commit}
    if earlier:
        incident = incident.with_code_fix(**shown)
    else:
        fix = Proposal(pull=thread.ref, url=thread.url, branch=branch, opened_at=turn.services.now(), **shown)
        incident = incident.but(code_fixes=(*incident.code_fixes, fix))
    incident = incident.but(stage="waiting")
    _show_verdict(turn, incident)
    if proposal := incident.proposal:
        publish.show_verdict(turn, incident, proposal.pull, incident.attempt(proposal.attempt))
    elif incident.issue:
        turn.gate.close(incident.issue, f"SDO now has a fix to offer: {thread.url}")
    news = f"pull request {'updated' if earlier else 'opened'} in {thread.ref.repository}: {thread.url}"
    turn.save(incident.but(issue=None, issue_url=None), news)


def rejudge(turn: Turn) -> None:
    """People have pushed, CI has built the image, or its own jobs have news."""
    incident, fix, state = turn.incident, turn.code_fix, turn.situation.code
    shown, head = incident.attempt(fix.attempt), state.thread.head if state.thread else None
    if head and head != fix.head:
        attempt = Attempt(number=len(incident.attempts) + 1, origin="person", at=turn.services.now())
        with turn.case(as_it_broke=True) as case:
            shown = case.redactor.value(CodeJudge(turn, case).branch(attempt, shown.judged[0], head))
        incident = incident.but(attempts=(*incident.attempts, shown)).with_code_fix(attempt=shown.number, head=head)
    elif state.images:
        with turn.case(as_it_broke=True) as case:
            shown = CodeJudge(turn, case).rehearsed(shown, state.images)
        incident = incident.with_attempt(shown)
        incident = back_to_work(incident) if incident.stage == "waiting" else incident
    else:
        incident = incident.with_attempt(shown.but(verdict=shown.judged[1].with_ci(state.ci)))
    # Saved before it is shown, so that a forge that refuses does not cost another ruling and rehearsal.
    turn.save(
        incident.with_code_fix(untold=True),
        f"news of {fix.url}; judged {incident.attempt(shown.number).judged[1].level}",
    )


def back_to_work(incident: Incident) -> Incident:
    """If the agent's fix has failed its rehearsal, the round goes on while it has attempts left."""
    last, fix = incident.attempts[-1], incident.code_fixes[-1]
    has_failed = last.number == fix.attempt and last.origin == "agent" and not (last.passed or fix.merge_commit)
    return incident.but(stage="repairing" if has_failed else "waiting")


def show(turn: Turn) -> None:
    """The verdict as it stands, and what later attempts came to."""
    incident, fix = turn.incident, turn.code_fix
    if not fix.untold:
        incident = incident.but(stage="waiting")
    _show_verdict(turn, incident)
    if turn.situation.code.thread:
        turn.gate.describe(
            turn.situation.code.thread, _post(turn, incident, incident.attempt(fix.attempt), incident.candidate_of(fix))
        )
    turn.save(incident.with_code_fix(untold=False), f"{fix.url} is up to date")


def note_merge(turn: Turn) -> None:
    assert turn.situation.code.thread is not None
    merge = merge_commit_of(turn.situation.code.thread)
    incident = turn.incident.with_code_fix(merge_commit=merge, merged_at=turn.situation.now)
    turn.save(incident, f"the fix to the code is merged as {merge[:10]}; waiting for its image")


def drop(turn: Turn) -> None:
    """A person closed it, or no image of it came. The incident ends as it would have without it."""
    fix, record = turn.code_fix, turn.situation.record
    if fix.merge_commit:
        turn.gate.comment(fix.pull, "outcome", "SDO has not seen this fix settle in production, and stops watching.")
    incident = turn.incident.with_code_fix(outcome="unconfirmed" if fix.merge_commit else "rejected")
    rejected = record.rejected if fix.merge_commit else record.rejected_with(incident.candidate_of(fix))
    turn = replace(turn, situation=replace(turn.situation, incident=incident, record=record.but(rejected=rejected)))
    if incident.thread:
        incident = incident.but(stage="waiting") if incident.stage == "repairing" else incident
        turn.save(incident, f"going on without {fix.url}")
    elif incident.proposals and incident.proposals[-1].outcome == "mitigated":
        turn.save(incident.with_proposal(outcome="cured").but(stage="closed", outcome="repaired"), "the rollback stays")
    else:
        publish.dismiss(turn)


def _post(turn: Turn, incident: Incident, attempt: Attempt, candidate: Candidate) -> threads.Post:
    incident = fit_for(turn, incident, candidate.patches[0].repository)
    body = render("reports/code_pull.md", incident=incident, attempt=attempt, candidate=candidate)
    return threads.Post(threads.title(incident.applications[0].name, candidate.title), body)


def _show_verdict(turn: Turn, incident: Incident) -> None:
    fix = incident.code_fixes[-1]
    incident = fit_for(turn, incident, fix.pull.repository)
    shown = incident.attempt(fix.attempt)
    turn.gate.comment(fix.pull, "verdict", render("reports/code_verdict.md", incident=incident, shown=shown))
    turn.gate.status(fix.pull.repository, shown.judged[1])
