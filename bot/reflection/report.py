"""What one run has to tell: only what no earlier report has held."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from bot.reflection.ledger import Ledger
from bot.reflection.lessons import Lesson
from bot.reflection.proposals import Proposal
from bot.reflection.record import Record
from bot.reflection.research import Research
from bot.reflection.review import Setback
from bot.reflection.sources import Source, Sources
from bot.reflection.trials import Trial
from bot.reports.templating import count, render

FOLDER = "kb/reflection"


@dataclass(frozen=True)
class Report:
    record: Record
    research: Research
    index: Sources
    asked: bool  # A person put a question, and is owed the answer.
    proposals: Sequence[Proposal]
    decided: Sequence[Proposal]
    trials: Sequence[Trial]
    setbacks: Sequence[Setback]
    due: Sequence[Lesson]
    stale: Mapping[str, str]  # The reason, by page.
    unread: Sequence[str]

    @property
    def keys(self) -> list[str]:
        keyed = (self.proposals, self.decided, self.trials, self.setbacks)
        return [*(each.key for findings in keyed for each in findings), *(e.subject for e in self.due), *self.stale]

    @property
    def has_news(self) -> bool:
        return bool(self.keys or self.research.notes or (self.asked and self.research.summary))

    def beyond(self, ledger: Ledger) -> Self:
        known = set(ledger.reported)
        return replace(
            self,
            proposals=[each for each in self.proposals if each.key not in known],
            decided=[each for each in self.decided if each.key not in known],
            trials=[each for each in self.trials if each.key not in known],
            setbacks=[each for each in self.setbacks if each.key not in known],
            due=[each for each in self.due if each.subject not in known],
            stale={page: reason for page, reason in self.stale.items() if page not in known},
        )

    @property
    def read(self) -> list[Source]:
        """In this run, or in an earlier one and cited now."""
        cited = [self.index.find(url) for url in self._cited]
        return [each for each in self.index.sources if each.read and (each.read == self.record.now or each in cited)]

    @property
    def only_cited(self) -> list[str]:
        return [url for url in self._cited if self.index.find(url) not in self.read]

    @property
    def summary(self) -> str:
        return f"Reflection of {self.record.now.date()}, with {count(len(self.proposals), 'proposal')}"

    def text(self) -> str:
        return re.sub(r"\n{3,}", "\n\n", render("reports/reflection/report.md", report=self))

    @property
    def _cited(self) -> list[str]:
        return list(dict.fromkeys(url for idea in self.research.ideas for url in idea.sources))
