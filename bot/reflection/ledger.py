"""What reflection remembers between runs. A decision counts from the moment that a person makes it."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field

from bot.domain.forge import ThreadRef
from bot.domain.values import Value
from bot.reflection.lessons import Note
from bot.reflection.proposals import Idea, Proposal, next_id
from bot.reflection.trials import Trial

PATH = "reflection/ledger.json"
MOST_OPEN = 10
REMEMBERED_RUNS = 24
AREAS = ("goals", "learning", "continuity", "tool use", "judgement", "governance")


class PastRun(Value):
    number: int
    at: datetime
    topic: str = Field(description="The area or the question; empty if the researcher came to no conclusion.")
    summary: str = ""
    queries: tuple[str, ...] = ()


class Filing(Value):
    """A run's findings on their way to kb/. They wait here, so that a kill loses nothing that was paid for."""

    path: str
    summary: str
    report: str
    notes: tuple[Note, ...]
    stale: dict[str, str] = Field(description="Why each of these pages should be retired.")
    day: date


class Queue(Value):
    number: int = Field(0, description="Counts its issues: people may close one.")
    issue: ThreadRef | None = None
    shown: tuple[str, ...] = Field((), description="Keys of the proposals that it lists.")
    heard: tuple[int, ...] = Field((), description="Its comments that have been answered.")

    @property
    def key(self) -> str:
        return f"queue-{self.number}"


class Ledger(Value):
    format: Literal[1] = 1
    version: int = Field(0, description="Counts saves, so that two runs notice each other.")
    runs: tuple[PastRun, ...] = ()
    rotation: int = Field(0, description="How many areas have been researched.")
    proposals: tuple[Proposal, ...] = ()
    trials: tuple[Trial, ...] = ()
    reported: tuple[str, ...] = Field((), description="Keys of the findings that a report has held.")
    queue: Queue = Queue()
    unfiled: Filing | None = None

    @property
    def by_id(self) -> dict[str, Proposal]:
        return {proposal.id: proposal for proposal in self.proposals}

    @property
    def open(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.state == "open"]

    @property
    def room(self) -> int:
        return max(MOST_OPEN - len(self.open), 0)

    @property
    def area(self) -> str:
        return AREAS[self.rotation % len(AREAS)]

    @property
    def next_run(self) -> int:
        return self.runs[-1].number + 1 if self.runs else 1

    def after(self, run: PastRun) -> Self:
        return self.but(runs=(*self.runs, run)[-REMEMBERED_RUNS:], rotation=self.rotation + (run.topic == self.area))

    def with_proposal(self, changed: Proposal) -> Self:
        return self.but(proposals=tuple((self.by_id | {changed.id: changed}).values()))

    def raising(self, ideas: Iterable[Idea], now: datetime, report: str) -> Self:
        ledger = self
        for idea in ideas:
            ledger = ledger.with_proposal(Proposal(id=next_id("P", ledger.by_id), idea=idea, raised=now, report=report))
        return ledger

    def woken(self, now: datetime) -> Self:
        """With every watch and deferral whose date has come back in the queue."""
        return self.but(proposals=tuple(proposal.woken(now) for proposal in self.proposals))
