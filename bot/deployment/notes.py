"""What a person must know about a draft."""

from typing import Literal, NamedTuple

from bot.deployment.vault import readable

Kind = Literal["supply", "left_out", "assumed"]


class Note(NamedTuple):
    kind: Kind
    subject: str
    text: str


class Notes(list[Note]):
    def supply(self, subject: str, text: str) -> None:
        self._add(Note("supply", subject, text))

    def left_out(self, subject: str, text: str) -> None:
        self._add(Note("left_out", subject, text))

    def assumed(self, subject: str, text: str) -> None:
        self._add(Note("assumed", subject, text))

    def _add(self, note: Note) -> None:
        note = note._replace(subject=readable(note.subject), text=readable(note.text))
        if note not in self:
            self.append(note)
