"""Where a reflection keeps things: the ledger in SDO's state, and pages for the kb/ pull request."""

from collections.abc import Mapping
from functools import partial
from posixpath import normpath

from bot.domain.errors import PermanentError, TemporaryError
from bot.domain.values import Value
from bot.knowledge import postmortems
from bot.phases.gate import Gate, refuse_if_paused
from bot.phases.home import Home
from bot.phases.knowledge import REFLECTION, Courier, Rewrite
from bot.phases.services import ForgeServices
from bot.reflection import ledger, lessons
from bot.reflection.ledger import Filing, Ledger
from bot.reflection.lessons import Lessons
from bot.reflection.report import FOLDER
from bot.reports.templating import render

DECISIONS = f"{FOLDER}/decisions.md"


class Books:
    def __init__(self, services: ForgeServices, repository: str) -> None:
        self.services, self.gate, self.now = services, Gate(services), services.now()
        self.home = Home(repository, services, self.gate)
        self.home.refresh(max_age=0)
        if not services.dry_run:
            refuse_if_paused(self.home.policies)
        self.ledger = self._stored()
        self._courier = Courier(self.home, self.gate, services)

    def read(self, path: str) -> bytes | None:
        return self.home.repository.read(self.home.head, path)

    def save(self, changed: Ledger, message: str, more: Mapping[str, Value] | None = None) -> None:
        """Fails, and writes nothing, if another run has saved since this one began."""
        if changed == self.ledger:
            return
        changed = changed.but(version=self.ledger.version + 1)

        def unless_overtaken() -> Mapping[str, Value]:
            if self._stored().version != self.ledger.version:
                raise TemporaryError("another `sdo reflect` is running; try again when it has finished")
            return {ledger.PATH: changed, **(more or {})}

        self.home.update(unless_overtaken, f"reflection: {message}")
        self.ledger = changed

    def file(self) -> str | None:
        """Put the waiting findings in the kb/ pull request, and give its address."""
        if filing := self.ledger.unfiled:
            self._propose(filing.path, lambda _: filing.report, filing.summary, filing.path)
            self._propose(lessons.PATH, partial(self._tended, filing), "Bring the lessons up to date")
            if self.ledger.trials or any(proposal.decisions for proposal in self.ledger.proposals):
                page = render("reports/reflection/decisions.md", ledger=self.ledger)
                self._propose(DECISIONS, lambda _: page, "Record the decisions and trials")
            for path, reason in filing.stale.items():
                self._propose(path, partial(postmortems.retiring, reason), f"Retire: {reason}", f"retire {path}")
            self.save(self.ledger.but(unfiled=None), f"file {filing.path}")
        pulls = [
            self._courier.deliver(batch)
            for batch in self._courier.outbox.batches
            if any(entry.application == REFLECTION and not entry.shown for entry in batch.entries)
        ]
        return next((pull.url for pull in pulls if pull), None)

    def _propose(self, path: str, rewrite: Rewrite, summary: str, key: str | None = None) -> None:
        if not normpath(path).startswith("kb/"):
            raise PermanentError(f"a reflection may write only under kb/, and not {path}")
        self._courier.accept(REFLECTION, path, rewrite, summary, key)

    def _tended(self, filing: Filing, text: str | None) -> str | None:
        old = Lessons.parse((text or "").encode())
        new = old.tended(filing.notes, self.ledger.proposals, filing.day)
        return text if new == old else new.text()

    def _stored(self) -> Ledger:
        return self.home.read(ledger.PATH, Ledger) or Ledger()
