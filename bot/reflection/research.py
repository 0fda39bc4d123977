"""What the researcher is given, and what comes of its work."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.conversation import Cost
from bot.domain.values import Value
from bot.reflection.ledger import Ledger
from bot.reflection.lessons import Lessons, Note
from bot.reflection.proposals import Idea
from bot.reflection.record import Record
from bot.reflection.review import Setback
from bot.reflection.sources import Sources


@dataclass(frozen=True)
class Commission:
    question: str  # Without one, the ledger's next area.
    record: Record
    setbacks: Sequence[Setback]
    ledger: Ledger  # With what the review of the record has just raised.
    lessons: Lessons
    index: Sources
    use_web: bool

    @property
    def topic(self) -> str:
        return self.question or self.ledger.area


class Research(Value):
    stopped: str
    topic: str = ""
    summary: str = ""  # Empty unless it came to a conclusion.
    missing: str = ""
    ideas: tuple[Idea, ...] = ()
    notes: tuple[Note, ...] = ()
    queries: tuple[str, ...] = ()
    cost: Cost = Cost()
