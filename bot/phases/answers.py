"""Every command but a retry. Each write can be repeated, and the command counts as done only after the last."""

from dataclasses import replace

from bot.domain.candidates import Attempt
from bot.domain.errors import PermanentError
from bot.domain.forge import ThreadRef
from bot.domain.incidents import Incident, Order, Proposal
from bot.phases import reviewers
from bot.phases.code_readers import fit_for
from bot.phases.revert import reverting
from bot.phases.turn import Turn
from bot.reports import threads
from bot.reports.markdown import code, prose
from bot.reports.templating import render

REMEMBERED_ANSWERS = 500


def answer(turn: Turn) -> None:
    order, record = turn.situation.order, turn.situation.record
    assert order is not None
    turn.gate.acknowledge(order.thread, order.comment)
    incident, rejected = turn.home.incident(order.incident), record.rejected
    merged = next((each for each in incident.proposals if each.pull == order.thread and each.merge_commit), None)
    ignores = order.verb == "ignore" and _awaits_people(incident, order.thread)
    if order.verb == "explain":
        shown = fit_for(turn, incident, order.thread.repository)
        text = render("reports/explanation.md", incident=shown, app=turn.situation.app)
    elif order.verb == "revert" and merged:
        try:
            text = f"Merge this to take the fix back: {_revert(turn, incident, merged, order)}"
            rejected = record.rejected_with(incident.candidate_of(merged))
        except PermanentError as error:
            text = f"This cannot be reverted: {prose(str(error))}"
    elif order.verb == "revert" and any(each.pull == order.thread and each.merge_commit for each in incident.pulls):
        text = "SDO reverts only its fixes to manifests. Revert this one on the forge."
    elif order.verb == "revert":
        text = "Nothing here has been merged, so there is nothing to revert. Close this to reject it."
    elif ignores:
        text = f"As {code(order.comment.author)} asks, SDO leaves these resources alone until they change or recover."
    elif order.verb in ("ignore", "retry"):
        text = f"SDO's work on this is done, so there is nothing to {order.verb}. A new fault gets a new thread."
    else:
        text = render("reports/help.md", unknown=order.verb if order.verb != "help" else "")
    turn.gate.reply(order.thread, order.key, text)
    if ignores:
        turn.gate.close_as_asked(order.thread)
    answered = (*record.answered, order.key)[-REMEMBERED_ANSWERS:]
    turn.save(None, f"answered a command from {order.comment.author}", answered=answered, rejected=rejected)


def _awaits_people(incident: Incident, thread: ThreadRef) -> bool:
    """By SDO's own record: after a kill, the forge may already show the thread closed."""
    if incident.code_fix and incident.code_fix.pull == thread:
        return not incident.code_fix.merge_commit
    return incident.stage in ("repairing", "waiting") and incident.thread == thread


def _revert(turn: Turn, incident: Incident, proposal: Proposal, order: Order) -> str:
    name, branch = proposal.pull.repository, f"{proposal.branch}-revert"
    thread = turn.services.forge.find_pull(name, branch)
    if thread and thread.state != "open":
        raise PermanentError(f"its revert, number {thread.ref.number}, is already {thread.state}.")
    about = replace(turn, situation=replace(turn.situation, incident=incident))
    with about.case() as case:
        attempt = reverting(about, case, proposal, Attempt(number=0, origin="revert", at=order.comment.at))
    candidate, verdict = attempt.judged
    pushed = turn.services.repositories[name].resolve(f"refs/heads/{branch}")
    verdict = verdict.but(commit=pushed or turn.gate.signed(name, verdict.commit))
    body = render("reports/revert.md", proposal=proposal, candidate=candidate, verdict=verdict, order=order)
    post = threads.Post(threads.title(threads.subject(incident), candidate.title), body)
    thread = turn.gate.pull(name, branch=branch, base=candidate.patches[0].base, commit=verdict.commit, post=post)
    turn.gate.status(name, verdict)
    reviewers.ask(turn, thread.ref, candidate)
    return thread.url
