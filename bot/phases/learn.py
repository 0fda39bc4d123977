"""Keeps what an incident taught: its post-mortem in a kb/ pull request, and the last healthy revision."""

from bot.knowledge import postmortems
from bot.phases.knowledge import propose_knowledge
from bot.phases.monitor import digest
from bot.phases.turn import Turn


def learn(turn: Turn) -> None:
    record = turn.situation.record
    incident = turn.home.incident(record.unlearned[0])
    page = postmortems.write(incident, incident.proposals[-1])
    summary = f"Record how {incident.symptoms[0].resource} was repaired"
    propose_knowledge(turn, postmortems.path_of(incident), lambda old: old or page, summary, key=incident.id)
    turn.save(None, "post-mortem written", unlearned=record.unlearned[1:])


def record_healthy(turn: Turn) -> None:
    situation = turn.situation
    assert situation.wellbeing.settled is not None
    turn.home.note_healthy(situation.app.key, situation.wellbeing.settled)
    ill = {symptom.resource for symptom in situation.wellbeing.seen}
    dismissed = tuple(resource for resource in situation.record.dismissed if resource in ill)
    if dismissed != situation.record.dismissed:
        turn.save(
            None, "well again; watching all of it", dismissed=dismissed, dismissed_as=digest(turn.view, dismissed)
        )
