"""Every incident in brief, read from the state in Git. So a restart on an empty disk forgets none."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from bot.domain.applications import AppKey
from bot.domain.candidates import Attempt
from bot.domain.incidents import Incident, Outcome, Stage
from bot.phases.home import Home
from bot.reports.templating import clip

log = logging.getLogger(__name__)
FOLDER = "incidents/"
FILES_AT_ONCE = 200
FINDERS = {
    "recall": "Recalled from kb/",
    "reference": "Followed a reference",
    "undo": "Smallest undo",
    "agent": "Repair agent",
    "person": "A person's change",
    "revert": "Revert",
    "release": "New image",
}


class Moment(NamedTuple):
    at: datetime
    what: str
    detail: str = ""
    tone: str = ""  # `good`, `bad` or neither.


@dataclass(frozen=True, slots=True)
class Story:
    id: str
    key: AppKey
    headline: str
    stage: Stage
    outcome: Outcome | None
    opened_at: datetime
    changed_at: datetime
    aside: str | None  # Why it has no repair of its own.
    url: str | None
    verdict: str | None  # Of its latest pull request.
    remembered: bool  # Its first fix was recalled from kb/.
    to_detect: timedelta | None  # From the first symptom.
    to_propose: timedelta | None  # This and the next are from the opening.
    to_recover: timedelta | None
    pulls: int
    merges: int
    reverts: int
    recalls: int
    tokens: int
    timeline: tuple[Moment, ...]  # Only while it is open.

    @property
    def is_open(self) -> bool:
        return self.stage != "closed"


class History:
    def __init__(self) -> None:
        self._stories: dict[tuple[str, str], Story] = {}
        self._states: dict[str, str] = {}

    @property
    def stories(self) -> list[Story]:
        return list(self._stories.values())

    def follow(self, home: Home) -> list[Story]:
        """Reads only what has changed, and gives that."""
        state, before, repository = home.state, self._states.get(home.name), home.repository
        if state is None or state == before:
            return []
        known = before and repository.resolve(before)
        changed = repository.changed_files(known, state) if known else repository.files(state, FOLDER)
        paths, news = [path for path in changed if path.startswith(FOLDER)], []
        for start in range(0, len(paths), FILES_AT_ONCE):
            for path, content in repository.read_all(state, paths[start : start + FILES_AT_ONCE]).items():
                try:
                    news.append(story_of(Incident.model_validate_json(content or "")))
                    self._stories[home.name, path] = news[-1]
                except ValidationError:
                    self._stories.pop((home.name, path), None)
                    log.warning("%s of %s is gone or damaged, and is left out of the figures", path, home.name)
        self._states[home.name] = state
        return news


def story_of(incident: Incident) -> Story:
    opened, proposals = incident.opened_at, incident.pulls
    first_fix = next((attempt for attempt in incident.attempts if attempt.passed), None)
    pending = incident.proposal or incident.code_fix
    pull = pending or (proposals[-1] if proposals else None)
    shown = incident.attempt(pull.attempt).verdict if pull else None
    merged = [proposal for proposal in proposals if proposal.merged_at]
    latest = pull.url if pull else None
    return Story(
        id=incident.id,
        key=incident.applications[0],
        headline=incident.symptoms[0].headline if incident.symptoms else incident.id,
        stage=incident.stage,
        outcome=incident.outcome,
        opened_at=opened,
        changed_at=incident.changed_at,
        aside=incident.aside.why if incident.aside else None,
        url=latest if pending else incident.issue_url or latest,
        verdict=shown.level if shown and (pending or incident.stage == "closed") else None,
        remembered=first_fix is not None and first_fix.origin == "recall",
        to_detect=opened - began if (began := _began(incident)) else None,
        to_propose=proposals[0].opened_at - opened if proposals else None,
        to_recover=incident.changed_at - opened if incident.outcome == "repaired" else None,
        pulls=len(proposals),
        merges=len(merged),
        reverts=sum(each.outcome == "reverted" or incident.attempt(each.attempt).origin == "revert" for each in merged),
        recalls=sum(attempt.origin == "recall" and attempt.passed for attempt in incident.attempts),
        tokens=incident.cost.tokens,
        timeline=() if incident.stage == "closed" else tuple(sorted(_moments(incident), key=lambda each: each.at)),
    )


def _began(incident: Incident) -> datetime | None:
    """A later round may have brought later symptoms."""
    onsets = (symptom.since for symptom in incident.symptoms)
    return min((onset for onset in onsets if onset and onset <= incident.opened_at), default=None)


def _moments(incident: Incident) -> Iterator[Moment]:
    if began := _began(incident):
        yield Moment(began, "First symptom", clip(incident.symptoms[0].message, 200), "bad")
    yield Moment(incident.opened_at, "Incident opened")
    yield from map(_attempted, incident.attempts)
    for proposal in incident.pulls:
        yield Moment(proposal.opened_at, f"Pull request #{proposal.pull.number} opened", tone="good")
        if proposal.merged_at:
            yield Moment(proposal.merged_at, "Merged", tone="good")
        if proposal.deployed_at:
            failed = proposal.outcome not in (None, "cured", "mitigated")
            yield Moment(proposal.deployed_at, "Deployed", proposal.outcome or "", "bad" if failed else "good")
    if incident.issue and incident.stage == "waiting" and not incident.proposal:
        yield Moment(incident.changed_at, f"Explained in issue #{incident.issue.number}")


def _attempted(attempt: Attempt) -> Moment:
    finder = FINDERS.get(attempt.origin, attempt.origin)
    if attempt.candidate is None or attempt.verdict is None:
        return Moment(attempt.at, f"{finder}: no fix", clip(attempt.note, 200))
    tone = "good" if attempt.passed else "bad"
    return Moment(attempt.at, f"{finder}: {attempt.verdict.level}", clip(attempt.candidate.title, 200), tone)
