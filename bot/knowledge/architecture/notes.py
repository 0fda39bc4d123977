"""What agents learn from the source."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Topic = Literal["purpose", "entry", "requires", "optional", "calls", "startup", "weakness"]


class Note(NamedTuple):
    topic: Topic
    subject: str
    text: str
    file: str
    line: int


@dataclass(frozen=True)
class Overview:
    summary: str
    notes: list[Note]
