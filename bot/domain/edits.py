"""Edits to files, as ranges of text: what is not in a range stays byte for byte."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import NamedTuple, Self

from bot.domain.values import Value


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Apply splices that do not overlap. Insertions at one place keep their order."""
    pieces, position = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def splices_between(before: str, after: str) -> Iterator[Splice]:
    """Splices that hold as little unchanged text as they can: it may be a secret."""
    position = 0
    for old, new in _aligned(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        if old != new:
            head = len(commonprefix([old, new]))
            tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
            yield Splice(position + head, position + len(old) - tail, new[head : len(new) - tail])
        position += len(old)


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Both texts, in pieces that correspond."""
    for _, i1, i2, j1, j2 in SequenceMatcher(None, old, new).get_opcodes():
        if i2 - i1 == j2 - j1:  # For speed, difflib overlooks an unchanged line that is common in the file.
            yield from zip(old[i1:i2], new[j1:j2], strict=True)
        else:
            yield "".join(old[i1:i2]), "".join(new[j1:j2])


class FileEdit(Value):
    """Holds only the new text, so that storing it does not copy the rest of the file."""

    path: str
    splices: tuple[Splice, ...] = ()
    deleted: bool = False

    @classmethod
    def between(cls, path: str, before: str | None, after: str | None) -> Self:
        if after is None:
            return cls(path=path, deleted=True)
        return cls(path=path, splices=tuple(splices_between(before or "", after)))

    def applied_to(self, before: str | None) -> str | None:
        return None if self.deleted else spliced(before or "", self.splices)
