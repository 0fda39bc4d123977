"""A file as a tree of text in which any set of undos can be taken.

With none taken it spells the current file. The text is generated rather than patched, so that neighbouring
undos never compete for a comma or a dash.
"""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

Place = tuple[str, ...]
"""The file, and the names and keys on the way to an undo. Only a hint of what it may affect."""


@dataclass(frozen=True, eq=False)
class Undo:
    now: str
    then: str
    place: Place
    group: object = None
    """Undos of one group were one piece of text, which is split only if that spares something."""


@dataclass(frozen=True)
class Run:
    """Parts in a row, with `pattern` replaced in the result: say, to drop a separator that ends up first."""

    parts: Sequence["Part"]
    pattern: str = ""
    replacement: str = ""


@dataclass(frozen=True)
class Subtree:
    """Something added or removed as a whole, so that its key comes and goes with the last of its contents."""

    now: str
    then: str
    partly: "Part"
    undos: frozenset[Undo]


Part = str | Undo | Run | Subtree


def choice(now: str, then: str, place: Place) -> Part:
    return now if now == then else Undo(now, then, place)


def subtree(now: str, then: str, partly: Part) -> Subtree:
    return Subtree(now, then, partly, frozenset(undos_in(partly)))


def text_of(part: Part, taken: Set[Undo]) -> str:
    match part:
        case Undo():
            return part.then if part in taken else part.now
        case Run():
            text = "".join([text_of(inner, taken) for inner in part.parts])
            return re.sub(part.pattern, part.replacement, text) if part.pattern else text
        case Subtree():
            if part.undos.isdisjoint(taken):
                return part.now
            return part.then if part.undos <= taken else text_of(part.partly, taken)
        case _:
            return part


def undos_in(part: Part) -> Iterator[Undo]:
    match part:
        case Undo():
            yield part
        case Run():
            for inner in part.parts:
                yield from undos_in(inner)
        case Subtree():
            yield from undos_in(part.partly)
