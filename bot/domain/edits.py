"""Edits to files, as ranges of text: what is not in a range stays byte for byte."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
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
    """One splice for each run of changed lines, trimmed to the characters that differ."""
    old_lines, new_lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
    offsets = [0, *accumulate(map(len, old_lines))]
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag != "equal":
            old, new = "".join(old_lines[i1:i2]), "".join(new_lines[j1:j2])
            head = len(commonprefix([old, new]))
            tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
            yield Splice(offsets[i1] + head, offsets[i2] - tail, new[head : len(new) - tail])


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
