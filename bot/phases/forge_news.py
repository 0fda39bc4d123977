"""What the forge and Git say of an application's incident now."""

from dataclasses import replace

from bot.domain.errors import NotFoundError
from bot.domain.forge import Thread, ThreadRef
from bot.domain.incidents import Incident
from bot.domain.steps import Situation
from bot.phases import commands, confirm, publish
from bot.phases.ci import ci_result
from bot.phases.gate import closed_by_sdo
from bot.phases.turn import Turn


def with_forge(turn: Turn) -> Turn:
    incident = turn.situation.incident
    return replace(turn, situation=_with_order(turn, _situation(turn, incident) if incident else turn.situation))


def _with_order(turn: Turn, situation: Situation) -> Situation:
    record = situation.record
    recent = [turn.home.incident(id_) for id_, until in record.listening.items() if until > situation.now]
    incidents = filter(None, (*recent, situation.incident))
    orders = (commands.pending_order(turn.services.forge, incident, record.answered) for incident in incidents)
    listening = recent[-1].pulls[-1].pull.repository if recent else None
    return replace(situation, order=next(filter(None, orders), None), listening=listening)


def _situation(turn: Turn, incident: Incident) -> Situation:
    if incident.stage == "merged":
        return replace(turn.situation, landing=confirm.landing(turn))
    if incident.thread is None:
        return turn.situation
    forge = turn.services.forge
    try:
        thread = _thread(turn, incident.thread)
    except NotFoundError:  # Git still answers, so it is the thread that is gone: a person deleted it.
        gone = Thread(ref=incident.thread, url="", title="", body="", state="closed")
        return replace(turn.situation, thread=gone)
    if thread.state == "closed":
        return replace(turn.situation, thread=thread, closed_by_sdo=closed_by_sdo(forge.comments(thread.ref)))
    situation, proposal = replace(turn.situation, thread=thread), incident.proposal
    if incident.stage != "waiting" or thread.state != "open":
        return situation
    if proposal:
        base = incident.base_of(proposal)
        situation = replace(situation, ci=ci_result(forge, proposal.pull.repository, proposal.head, base))
    return replace(situation, command=commands.pending_command(forge, incident))


def _thread(turn: Turn, ref: ThreadRef) -> Thread:
    thread, proposal = turn.services.forge.thread(ref), turn.incident.proposal
    if proposal is None or thread.head == proposal.head or thread.state != "open":
        return thread
    # For a moment after a push, forges still report the old head. Git knows.
    turn.services.repositories[proposal.pull.repository].fetch()
    return thread.but(head=publish.head_of(turn, proposal))
