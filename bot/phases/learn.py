"""Keeps what an incident taught, retires what no longer holds, and notes the last healthy revision."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.agents import historian
from bot.diagnosis.redaction import Redactor
from bot.domain.applications import Revisions
from bot.domain.conversation import Cost
from bot.domain.errors import PermanentError, RenderError
from bot.domain.incidents import Incident
from bot.domain.resources import Rendering
from bot.knowledge import chronicle, expiry, postmortems
from bot.knowledge.chronicle import Account, Story
from bot.knowledge.grounds import Present
from bot.knowledge.recovery import Cure, Recovery
from bot.manifests.workspace import FileError, Sources
from bot.phases import commands, harden, understand
from bot.phases.knowledge import propose_digests, propose_knowledge
from bot.phases.monitor import digest
from bot.phases.turn import Turn

log = logging.getLogger(__name__)
COMMITS = 5


def learn(turn: Turn) -> None:
    record = turn.situation.record
    incident = turn.home.incident(record.unlearned[0])
    try:
        news = _learn_from(turn, incident)
    except PermanentError as error:  # One incident must not hold up those after it.
        news = f"nothing could be learned from {incident.id}: {error}"
    turn.save(None, news, unlearned=record.unlearned[1:])


def record_healthy(turn: Turn) -> None:
    situation, record = turn.situation, turn.situation.record
    assert situation.wellbeing.settled is not None
    turn.home.note_healthy(situation.app.key, situation.wellbeing.settled)
    ill = {symptom.resource for symptom in situation.wellbeing.seen}
    dismissed = tuple(resource for resource in record.dismissed if resource in ill)
    if dismissed != record.dismissed:
        changes = {"dismissed": dismissed, "dismissed_as": digest(turn.view, dismissed)}
        if record.declined and not dismissed:  # People closed SDO's thread, and have since dealt with it themselves.
            incident = turn.home.incident(record.declined).but(recovered_on=situation.app.revisions)
            turn.save(incident, "well again", declined=None, unlearned=(*record.unlearned, incident.id), **changes)
        else:
            turn.save(None, "well again; watching all of it", **changes)
    try:
        if turn.home.policies.mode(situation.app.key) != "observe":
            _tend(turn)
    except PermanentError as error:
        log.warning("%s: kb/ could not be checked against the present: %s", situation.app.key.name, error)


def _learn_from(turn: Turn, incident: Incident) -> str:
    if incident.evidence is None:
        return f"nothing to learn from {incident.id}"
    said = commands.remarks(turn.services.forge, incident)
    with turn.services.sources(turn.situation.app) as sources:
        # Before any text is cut or escaped, after which a secret would not be recognised.
        redactor = _redactor(turn, sources, (incident.evidence.revisions, sources.heads))
        story = Story(incident, None, remarks=[redactor.value(remark) for remark in said if remark.body.strip()])
        story = _recovery(turn, story, sources, redactor) if incident.recovered_on else story
        if not (story.cure or story.refuted):
            return f"nothing to learn from {incident.id}"
        account = _account(turn, story)
        explored = understand.revise(turn, incident) if story.cure else Cost()
        story = replace(story, account=account.but(cost=account.cost + explored))
        page, path = chronicle.write(story), postmortems.path_of(incident, "" if story.cure else story.outcome)
    failing = story.symptoms[0].headline
    summary = f"When {failing}: {story.title}" if story.cure else f"Record a {story.outcome} fix for when {failing}"
    propose_knowledge(turn, path, lambda old: old or page, summary, key=path)
    if story.proposal and story.found_by != "recall":
        harden.request(turn, incident)
    return "post-mortem written"


def _redactor(turn: Turn, sources: Sources, states: Iterable[Revisions]) -> Redactor:
    redactor = turn.services.redactor
    for revisions in filter(sources.knows, states):
        with suppress(RenderError):
            redactor = redactor.knowing(sources.render(revisions).values())
    return redactor


def _recovery(turn: Turn, story: Story, sources: Sources, redactor: Redactor) -> Story:
    incident, attempt = story.incident, story.attempt
    assert incident.evidence is not None
    ends, masked = (incident.evidence.revisions, incident.recovered_on), partial(_masked, redactor)
    if not attempt and ends[0] == ends[1]:
        return story
    if all(map(sources.knows, ends)):
        with suppress(RenderError):
            recovery = Recovery(incident, *(masked(sources.render(end)) for end in ends))
            verified = bool(attempt and attempt.judged[1].level == "verified")
            cure = recovery.by(attempt.judged[0].changes, verified=verified) if attempt else recovery.by_people()
            logs = (
                c.repository.log(c.commit_in(ends[1]), since=c.commit_in(ends[0]), limit=COMMITS)
                for c in sources.checkouts
            )
            return replace(
                story,
                cure=cure,
                commits=[redactor.value(commit) for log in logs for commit in log],
                triggers=recovery.triggers(),
                present=Present.of(sources, recovery.healthy),
                source=chronicle.source_of(sources.app, turn.home.name),
            )
    return replace(story, cure=Cure(attempt.judged[0].changes)) if attempt else story


def _masked(redactor: Redactor, rendering: Rendering) -> Rendering:
    redactor = redactor.knowing(rendering.values())
    return {resource: redactor.manifest(manifest) for resource, manifest in rendering.items()}


def _account(turn: Turn, story: Story) -> Account:
    services, path = turn.services, f"knowledge/accounts/{story.incident.id}.json"
    if (
        services.model is None
        or story.cure is None
        or story.found_by == "recall"
        or not story.incident.needed_the_agent
    ):
        return Account()
    if kept := turn.home.read(path, Account):
        return kept
    # Noted before it is paid for, so that no failure after the model can repeat it.
    turn.home.update(lambda: {path: Account()}, f"Start the account of {story.incident.id}")
    account = historian.recount(story, services.model, turn.situation.limits, services.redactor)
    turn.home.update(lambda: {path: account}, f"Keep the account of {story.incident.id}")
    return account


def _tend(turn: Turn) -> None:
    """Only while it is healthy: an outage may take away for an hour what a lesson rests on."""
    shelf = turn.home.shelf(turn.situation.app.key)
    if lessons := expiry.perishable(shelf.lessons, shelf.folder):
        with turn.services.sources(turn.situation.app) as sources:
            if sources.deployed == sources.heads:
                for page, reason in expiry.expired(lessons, Present.of(sources, sources.render(sources.heads))):
                    retire = partial(postmortems.retiring, reason)
                    summary = f"Retire “{page.facts.fix}”: {reason}"
                    try:
                        propose_knowledge(turn, page.path, retire, summary, key=f"retire {page.path}")
                    except FileError as error:
                        log.warning("A lesson has expired, but cannot be retired: %s", error)
    if shelf.lessons.of(shelf.folder):
        propose_digests(turn)
