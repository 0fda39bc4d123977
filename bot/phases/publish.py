"""Shows people what the attempts came to, and acts on their answer."""

from collections.abc import Callable

from bot.domain.candidates import Attempt, Candidate
from bot.domain.errors import PermanentError
from bot.domain.forge import Thread, ThreadRef
from bot.domain.incidents import Incident, Proposal
from bot.phases import checks, commands, raises, reviewers
from bot.phases.judge import Judge, commit_of
from bot.phases.monitor import digest
from bot.phases.turn import Turn
from bot.reports import threads


def propose(turn: Turn) -> None:
    earlier = turn.incident.proposal
    branch = earlier.branch if earlier else _branch(turn.incident)
    if (published := pushed(turn, earlier, branch, threads.pull_request)) is None:
        return
    thread, attempt = published
    incident, (candidate, verdict) = turn.incident.with_attempt(attempt), attempt.judged
    raises.note(turn, candidate)
    shown = {"attempt": attempt.number, "head": verdict.commit}
    if earlier:
        incident = incident.with_proposal(**shown)
    else:
        proposal = Proposal(pull=thread.ref, url=thread.url, branch=branch, opened_at=turn.services.now(), **shown)
        incident = incident.but(proposals=(*incident.proposals, proposal))
    incident = after_offering(turn, incident, candidate)
    show_verdict(turn, incident, thread.ref, attempt)
    turn.gate.status(thread.ref.repository, verdict)
    if incident.issue and not earlier:
        turn.gate.close(incident.issue, f"SDO now has a fix to offer: {thread.url}")
    turn.save(incident, f"pull request {'updated' if earlier else 'opened'}: {thread.url}")


def after_offering(turn: Turn, incident: Incident, candidate: Candidate) -> Incident:
    """It waits for people, unless the agent should look for better."""
    goes_on = candidate.is_doubtful(incident.symptoms) and turn.situation.has_model and turn.situation.limits.attempts
    return incident.next_round(forward=True) if goes_on else incident.but(stage="waiting")


def pushed(
    turn: Turn, earlier: Proposal | None, branch: str, describe: Callable[[Incident, Attempt, Candidate], threads.Post]
) -> tuple[Thread, Attempt] | None:
    """The last attempt, in a pull request. None if that could not be done: the next observation sees why."""
    attempt = turn.incident.attempts[-1]
    candidate, verdict = attempt.judged
    patch = candidate.patches[0]
    if earlier and earlier.pull.repository != patch.repository:
        _overtaken(turn, attempt, f"The open pull request is in {earlier.pull.repository}, not {patch.repository}.")
        return None
    repository = turn.services.repositories[patch.repository]
    repository.fetch()
    try:
        commit = turn.gate.signed(
            patch.repository, commit_of(repository, turn.situation.app.key.name, candidate, attempt.at)
        )
    except PermanentError as error:
        _overtaken(turn, attempt.but(final=True), f"SDO could not push the commit: {error}")
        return None
    attempt = attempt.but(verdict=verdict.but(commit=commit))  # Signing changes a commit's id, and none of its files.
    # Someone may have pushed while the attempt ran. Their commits stay.
    head = repository.merge(repository.resolve(f"refs/heads/{branch}") or commit, commit)
    if head is None:
        _overtaken(turn, attempt, "It conflicts with commits that were pushed to the branch meanwhile.")
        return None
    post = describe(turn.incident.with_attempt(attempt), attempt, candidate)
    try:
        thread = turn.gate.pull(patch.repository, branch=branch, base=patch.base, commit=head, post=post)
    except PermanentError as error:
        _overtaken(turn, attempt.but(final=True), f"SDO could not open the pull request: {error}")
        return None
    if thread.state == "open":
        reviewers.ask(turn, thread.ref, candidate)
    return None if earlier and thread.state != "open" else (thread, attempt)


def head_of(turn: Turn, proposal: Proposal) -> str:
    """As last fetched."""
    return (
        turn.services.repositories[proposal.pull.repository].resolve(f"refs/heads/{proposal.branch}") or proposal.head
    )


def escalate(turn: Turn) -> None:
    incident = turn.incident.but(stage="waiting")
    if proposal := incident.proposal:
        show_verdict(turn, incident, proposal.pull, incident.attempt(proposal.attempt))
        turn.save(incident, f"nothing to add to {proposal.url}")
        return
    post = threads.escalation(incident, has_model=turn.situation.has_model)
    thread = turn.gate.issue(turn.home.name, key=incident.issue_key, since=incident.opened_at, post=post)
    if incident.round.command:  # An edit of the description notifies nobody.
        turn.gate.comment(thread.ref, f"round:{incident.round.number}", "Still no fix. The description is up to date.")
    turn.save(incident.but(issue=thread.ref, issue_url=thread.url), f"no fix to offer; see {thread.url}")


def start_round(turn: Turn) -> None:
    command = turn.situation.command
    incident = turn.incident.next_round(turn.symptoms, command=command)
    if command is None:
        turn.save(incident, "a new commit brought new symptoms; trying again")
        return
    for key, heard in commands.retries(turn.services.forge, turn.incident).items():
        if key in command.keys:
            turn.gate.acknowledge(*heard)
    incident = incident.but(commands_done=(*incident.commands_done, *command.keys))
    if proposal := incident.proposal:
        show_verdict(turn, incident, proposal.pull, incident.attempt(proposal.attempt))
    elif incident.issue:
        turn.gate.comment(incident.issue, f"round:{incident.round.number}", "⏳ Trying again.")
    turn.save(incident, f"{command.author} asked for a retry")


def rejudge(turn: Turn) -> None:
    incident, proposal, head = turn.incident, turn.proposal, turn.thread.head or turn.proposal.head
    attempt = incident.attempts[-1]
    if not (attempt.origin == "person" and attempt.verdict and attempt.verdict.commit == head):
        attempt = Attempt(number=len(incident.attempts) + 1, origin="person", at=turn.services.now())
        with turn.case(as_it_broke=incident.code_fix is not None) as case:
            judged = Judge(turn, case).branch(attempt, incident.candidate_of(proposal), proposal.pull.repository, head)
            attempt = case.redactor.value(judged)
        incident = incident.but(attempts=(*incident.attempts, attempt))
        # Saved before it is shown, so that a forge that refuses does not cost another ruling and rehearsal.
        turn = turn.save(incident, f"attempt {attempt.number} (person) judged")
    candidate, verdict = attempt.judged
    incident = incident.with_proposal(attempt=attempt.number, head=head)
    show_verdict(turn, incident, proposal.pull, attempt)
    turn.gate.status(proposal.pull.repository, verdict)
    turn.gate.describe(turn.thread, threads.pull_request(incident, attempt, candidate))
    turn.save(incident, f"new commits on {proposal.url}; judged {verdict.level}")


def note_ci(turn: Turn) -> None:
    proposal = turn.proposal
    shown = turn.incident.attempt(proposal.attempt)
    verdict = shown.judged[1].with_ci(turn.situation.ci)
    shown = shown.but(verdict=verdict)
    incident = turn.incident.with_attempt(shown)
    show_verdict(turn, incident, proposal.pull, shown)
    turn.gate.status(proposal.pull.repository, verdict)
    turn.save(incident, f"CI has news of {proposal.url}; judged {verdict.level}")


def dismiss(turn: Turn) -> None:
    """A person closed the thread: SDO leaves these resources alone, and never offers that change again."""
    incident, record = turn.incident, turn.situation.record
    ill = (symptom.resource for symptom in (*incident.symptoms, *turn.situation.wellbeing.confirmed))
    rejected = record.rejected
    # Closing a fix that is no longer needed is not a judgement on the fix.
    if incident.proposal and not turn.situation.wellbeing.calm:
        rejected = record.rejected_with(incident.candidate_of(turn.proposal))
    if incident.proposal:
        incident = incident.with_proposal(outcome="rejected")
    dismissed = tuple(dict.fromkeys([*record.dismissed, *ill]))
    closed = incident.but(stage="closed", outcome="dismissed")
    turn.save(
        closed,
        "a person closed it; leaving it alone",
        dismissed=dismissed,
        dismissed_as=digest(turn.view, dismissed),
        rejected=rejected,
    )


def withdraw(turn: Turn) -> None:
    if unfinished := _unfinished(turn):
        unfinished(turn)
        return
    leader = turn.incident.aside and turn.incident.aside.leader
    incident = withdrawn(turn).but(stage="closed", outcome="followed" if leader else "recovered")
    news = f"recovered, like {leader.name}" if leader else "recovered without a fix from SDO"
    turn.save(incident, news, recovered=incident.id)


def withdrawn(turn: Turn) -> Incident:
    incident, thread = turn.incident, turn.situation.thread
    news = "The application has recovered without this."
    if thread and incident.proposal and (incident.has_peoples_commits or thread.head != turn.proposal.head):
        turn.gate.comment(thread.ref, "recovered", f"{news} It holds people's commits, so SDO leaves it open.")
    elif thread:
        turn.gate.close(thread.ref, news if incident.proposal else "The application has recovered.")
    return incident.with_proposal(outcome="not needed") if incident.proposal else incident


def _unfinished(turn: Turn) -> Callable[[Turn], None] | None:
    """The step that opened a thread, if SDO was stopped before it noted that. People may have merged it since."""
    incident = turn.incident
    if incident.stage != "repairing" or incident.proposal or not incident.round_attempts:
        return None
    if (attempt := incident.attempts[-1]).passed:
        repository = attempt.judged[0].patches[0].repository
        return propose if turn.services.forge.find_pull(repository, _branch(incident)) else None
    opened = not incident.issue and turn.gate.find_issue(turn.home.name, incident.issue_key, incident.opened_at)
    return escalate if opened else None


def _branch(incident: Incident) -> str:
    return f"sdo/{incident.id}" + (f"-{len(incident.proposals) + 1}" if incident.proposals else "")


def show_verdict(turn: Turn, incident: Incident, pull: ThreadRef, shown: Attempt) -> None:
    turn.gate.comment(pull, "verdict", threads.verdict_comment(incident, shown, has_model=turn.situation.has_model))


def _overtaken(turn: Turn, attempt: Attempt, objection: str) -> None:
    _, verdict = attempt.judged
    results = (*verdict.results, checks.result("Branch", objection, ""))
    failed = attempt.but(verdict=verdict.but(results=results))
    turn.save(turn.incident.with_attempt(failed), f"attempt {attempt.number}: {objection}")
