"""A proposal, and every decision about it."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field

from bot.domain.forge import ThreadRef
from bot.domain.values import Value
from bot.policy.trials import Terms

SDO = "SDO"
ALIKE = 0.6
State = Literal["open", "accepted", "rejected", "deferred", "watched", "on trial", "kept", "dropped", "not exercised"]


class Idea(Value):
    title: str
    found: str
    matters: str = Field(description="Why it matters here.")
    recommendation: str
    missing: str = Field(description="What was not known, and whether that could change the conclusion.")
    new_information: str = Field("", description="If it is a check: what it tells that nothing tells now.")
    incidents: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    terms: Terms | None = Field(None, description="If it can be tried.")
    subject: str = Field("", description="If code raised it: the same whenever it is about the same thing.")
    flags: tuple[str, ...] = Field((), description="What a reader should be wary of.")
    follows: str = Field("", description="The earlier proposal that it raises again.")
    new_evidence: tuple[str, ...] = Field((), description="What was not known when that was decided.")
    what_is_new: str = Field("", description="How that answers the reason for the decision.")

    @property
    def gist(self) -> str:
        return f"{self.title} {self.recommendation}"


class Decision(Value):
    state: State
    by: str
    at: datetime
    why: str = ""
    until: date | None = None
    thread: ThreadRef | None = Field(None, description="The issue or pull request that it opened.")
    url: str = ""


class Proposal(Value):
    id: str
    idea: Idea
    raised: datetime
    report: str
    decisions: tuple[Decision, ...] = ()

    @property
    def last(self) -> Decision:
        return self.decisions[-1] if self.decisions else Decision(state="open", by=SDO, at=self.raised)

    @property
    def state(self) -> State:
        return self.last.state

    @property
    def key(self) -> str:
        """Another after each decision."""
        return f"{self.id}-{len(self.decisions)}"

    @property
    def is_undecided(self) -> bool:
        return self.state in ("open", "deferred", "watched", "on trial")

    @property
    def was_tried(self) -> bool:
        return self.state in ("kept", "dropped", "not exercised")

    def after(self, decision: Decision) -> Self:
        return self.but(decisions=(*self.decisions, decision))

    def woken(self, now: datetime) -> Self:
        """Open again, if it was put off until now."""
        last = self.last
        if last.until is None or last.until > now.date():
            return self
        why = f"It was {last.state} until {last.until}. {last.why}".strip()
        return self.after(Decision(state="open", by=SDO, at=now, why=why))


def alike(one: str, other: str) -> bool:
    """Whether they share most of their words. It takes a model to see through a real rewording."""
    first, second = ({word[:6] for word in re.findall(r"\w{4,}", text.lower())} for text in (one, other))
    return len(first & second) > ALIKE * len(first | second)


def next_id(letter: str, ids: Iterable[str]) -> str:
    return f"{letter}{max((int(each[1:]) for each in ids), default=0) + 1}"
