"""What the record shows with no model: repairs that went badly, and classes of failure that keep coming back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from statistics import median

from bot.domain.symptoms import Ailment
from bot.knowledge.signs import sign_of
from bot.reflection.prevention import BAD_REPAIRS, BY_AILMENT, Prevention, rehearsing
from bot.reflection.proposals import Idea, Proposal
from bot.reflection.record import RECENT, Episode, Record
from bot.reports.templating import count, duration

RECURRING = 3
TIME_TO_ACT = timedelta(days=30)
COSTLY_TOKENS = 100_000
COSTLY_TIMES = 3


@dataclass(frozen=True)
class Setback:
    episode: Episode
    what: str
    key: str  # So that each is reported once.


def setbacks(record: Record) -> Iterator[Setback]:
    spent = [episode.incident.cost.tokens for episode in record.recent if episode.agent_attempts]
    usual = median(spent) if spent else 0
    for episode in record.recent:
        incident, tokens = episode.incident, episode.incident.cost.tokens
        found = {f"pull {number}": what for number, what in enumerate(episode.went_wrong)}
        if incident.stage != "repairing" and not incident.proposals and incident.issue:
            found["unrepaired"] = "SDO found no fix, and asked for a person."
        if episode.agent_attempts and tokens > min(COSTLY_TOKENS, COSTLY_TIMES * usual):
            found["costly"] = f"It took {tokens:,} tokens; the median with the agent is {usual:,.0f}."
        yield from (Setback(episode, what, f"{episode.id} {kind}") for kind, what in found.items())


def recurring(record: Record, proposals: Sequence[Proposal]) -> list[Idea]:
    """The most frequent first. After a decision, only what has happened since can raise it again."""
    classes: dict[str, list[tuple[Episode, Prevention]]] = defaultdict(list)
    for episode in record.recent:
        for subject, prevention in _classes(episode):
            classes[subject].append((episode, prevention))
    latest = {proposal.idea.subject: proposal for proposal in proposals}
    ideas = []
    for subject, members in classes.items():
        earlier = latest.get(subject)
        episodes = [episode for episode, _ in members if earlier is None or _is_news(episode, earlier)]
        if len(episodes) >= RECURRING:
            ideas.append(_idea(subject, members[-1][1], episodes, earlier))
    return sorted(ideas, key=lambda idea: -len(idea.incidents))


def _classes(episode: Episode) -> Iterator[tuple[str, Prevention]]:
    incident, symptom = episode.incident, episode.incident.symptoms[0]
    # One wrong name shows as a crash, a probe or an empty Service, and one check prevents them all.
    by_reference = episode.cure and episode.cure.origin == "reference"
    ailment = Ailment.BROKEN_REFERENCE if by_reference else symptom.ailment
    if ailment in BY_AILMENT:
        yield ailment, BY_AILMENT[ailment]
    else:  # Two crashes need have nothing in common.
        yield sign_of(symptom, incident.evidence).fingerprints(episode.application)[-1], rehearsing(symptom)
    if episode.went_wrong:
        yield "bad repairs", BAD_REPAIRS


def _is_news(episode: Episode, earlier: Proposal) -> bool:
    grace = TIME_TO_ACT if earlier.state == "accepted" else timedelta(0)
    return not earlier.is_undecided and episode.opened > earlier.last.at + grace


def _idea(subject: str, prevention: Prevention, episodes: Sequence[Episode], earlier: Proposal | None) -> Idea:
    ids, applications = tuple(episode.id for episode in episodes), sorted({e.application for e in episodes})
    where = ", ".join(applications) if len(applications) <= RECURRING else count(len(applications), "application")
    closed = [episode.incident for episode in episodes if episode.incident.stage == "closed"]
    lasted = sum((incident.changed_at - incident.opened_at for incident in closed), timedelta(0))
    tokens = sum(episode.incident.cost.tokens for episode in episodes)
    return Idea(
        subject=subject,
        title=prevention.title,
        found=f"{prevention.what} in {count(len(ids), 'incident')} of the last {RECENT.days} days, in {where}.",
        matters=f"They took {tokens:,} tokens, and the {len(closed)} that are over lasted {duration(lasted)} in all. "
        "However fast the repair, each recurrence is another failure in production.",
        recommendation=prevention.recommendation,
        new_information=prevention.new_information,
        missing="SDO cannot see what CI and review already check. If this is in place, find out how these got past it.",
        incidents=ids,
        follows=earlier.id if earlier else "",
        new_evidence=ids if earlier else (),
    )
