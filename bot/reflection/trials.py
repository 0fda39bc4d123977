"""Measures a trial from the record: incidents in which the agent had the advice, against those before."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean
from typing import Literal

from pydantic import Field

from bot.domain.values import Value
from bot.policy.policies import names
from bot.policy.trials import Measure, Terms
from bot.reflection.record import RECENT, Episode, Record
from bot.reports.templating import count

FEWEST = 3
Outcome = Literal["kept", "dropped", "not exercised"]


def _failed(episode: Episode) -> bool:
    return bool(episode.went_wrong) or not any(attempt.passed for attempt in episode.incident.attempts)


MEASURES: dict[Measure, Callable[[Episode], float]] = {
    "tokens": lambda episode: sum(attempt.cost.tokens for attempt in episode.agent_attempts),
    "model_calls": lambda episode: sum(attempt.cost.model_calls for attempt in episode.agent_attempts),
    "attempts": lambda episode: len(episode.agent_attempts),
    "seconds": lambda episode: sum(attempt.seconds for attempt in episode.agent_attempts),
    "failures": _failed,
}


class Trial(Value):
    path: str
    terms: Terms
    commit: str = Field(description="The one that brought these terms to the default branch.")
    started: datetime
    halfway: str = Field("", description="What had been measured by then.")
    outcome: Outcome | None = None
    ended: datetime | None = None
    result: str = ""
    undo: str = Field("", description="The address of the pull request that takes the advice away.")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2].rpartition(".")[0]

    @property
    def key(self) -> str:
        """Another at each stage."""
        return f"{self.path} {self.commit} {self.outcome or ('halfway' if self.halfway else 'started')}"

    @property
    def length(self) -> timedelta:
        return timedelta(days=self.terms.days)


@dataclass(frozen=True)
class Reading:
    terms: Terms
    before: Sequence[Episode]
    advised: Sequence[Episode]

    @classmethod
    def of(cls, trial: Trial, record: Record) -> "Reading":
        before, advised = [], []
        for episode in _with_the_agent(trial.terms, record.episodes.values()):
            given = [trial.path in attempt.advised_by for attempt in episode.agent_attempts]
            since = episode.agent_attempts[0].at - trial.started
            if any(given) and timedelta(0) <= since <= trial.length:
                advised.append(episode)
            elif not any(given) and -RECENT <= since < timedelta(0):
                before.append(episode)
        return cls(trial.terms, before, advised[: trial.terms.incidents])

    def __str__(self) -> str:
        measure = self.terms.measure
        sides = [
            f"{_figure(_mean(episodes, measure))} over {count(len(episodes), 'incident')} {when}"
            f" ({sum(map(_failed, episodes))} failed)"
            if episodes
            else f"no incident {when}"
            for episodes, when in ((self.before, "before"), (self.advised, "with the advice"))
        ]
        return f"Mean {measure.replace('_', ' ')}: {'; '.join(sides)}."

    def verdict(self) -> tuple[Outcome, str]:
        terms, fewest = self.terms, min(FEWEST, self.terms.incidents)
        if len(self.advised) < fewest:
            return "not exercised", f"It takes {fewest} incidents with the advice to tell."
        if len(self.before) < fewest:
            return "dropped", f"It takes {fewest} earlier incidents to compare with, so no gain was measured."
        if _mean(self.advised, "failures") > _mean(self.before, "failures"):
            return "dropped", "More of the repairs failed."
        before, after = _mean(self.before, terms.measure), _mean(self.advised, terms.measure)
        if after >= before:
            return "dropped", "It did not fall."
        fall = 100 * (before - after) / before
        if fall < terms.lower_by_percent:
            return "dropped", f"It fell by {int(fall)}%, short of the agreed {terms.lower_by_percent}%."
        caveat = "The incidents differ too, so this is no proof."
        return "kept", f"It fell by {int(fall)}%, against the agreed {terms.lower_by_percent}%. {caveat}"


def followed(trial: Trial, record: Record, merged: Terms | None) -> Trial:
    """As it stands now. `merged` is what its file says now."""
    if trial.outcome:
        return trial
    reading = Reading.of(trial, record)
    progress = max((record.now - trial.started) / trial.length, len(reading.advised) / trial.terms.incidents)
    if merged != trial.terms:
        outcome: Outcome = "dropped" if reading.advised else "not exercised"
        why = "Its file was changed or removed before the end was recorded."
    elif progress >= 1:
        outcome, why = reading.verdict()
    else:
        return trial.but(halfway=str(reading)) if progress >= 0.5 and not trial.halfway else trial
    return trial.but(outcome=outcome, ended=record.now, result=f"{reading} {why}")


def why_unmeasurable(terms: Terms, record: Record) -> str | None:
    found = len(_with_the_agent(terms, record.recent))
    if found < min(FEWEST, terms.incidents):
        return f"The agent has had {count(found, 'incident')} in these applications: too few to compare a trial with."
    return None


def _with_the_agent(terms: Terms, episodes: Iterable[Episode]) -> list[Episode]:
    """Those that wait for a person count too, or the ones that went worst would be left out."""
    return [
        episode
        for episode in episodes
        if episode.agent_attempts
        and episode.incident.stage != "repairing"
        and names(terms.applications, episode.incident.applications[0])
    ]


def _mean(episodes: Sequence[Episode], measure: Measure) -> float:
    return fmean(map(MEASURES[measure], episodes))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
