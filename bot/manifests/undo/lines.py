"""Undos for text of any kind, such as templates: by line, and by word within an edited line."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from bot.manifests.undo.alignment import align, by_similarity_or_position
from bot.manifests.undo.parts import Part, Place, Run, Undo, choice

_TOKEN = re.compile(r"""\s+|[,{}\[\]"']|[^\s,{}\[\]"']+""")


def split_lines(now: str, then: str, place: Place) -> Part:
    """Taking every undo gives `then`, byte for byte."""
    ours, theirs = now.splitlines(keepends=True), then.splitlines(keepends=True)
    indexes = align(
        [(line, line) for line in ours],
        [(line, line) for line in theirs],
        by_similarity_or_position,
        movable=False,
    )
    pairs = [("" if i is None else ours[i], "" if j is None else theirs[j]) for i, j in indexes]
    parts: list[Part] = []
    for change, run in groupby(pairs, lambda pair: _change(*pair)):
        lines = list(run)
        if change == "words":
            parts += (part for line in lines for part in _split_words(*line, place))
        elif change == "spacing":
            # Half of a block moved back may well parse, with a meaning that nobody intended.
            parts.append(choice("".join(a for a, _ in lines), "".join(b for _, b in lines), place))
        elif change == "none":
            parts.append("".join(line for line, _ in lines))
        else:
            group = object()
            parts += (Undo(*line, place, group) for line in lines)
    return Run(parts)


def _change(now: str, then: str) -> str:
    if now == then:
        return "none"
    if not now or not then:
        return "added" if now else "removed"
    return "spacing" if now.strip() == then.strip() else "words"


def _split_words(now: str, then: str, place: Place) -> Iterator[Part]:
    ours, theirs = _TOKEN.findall(now), _TOKEN.findall(then)
    for _, i1, i2, j1, j2 in SequenceMatcher(None, ours, theirs).get_opcodes():
        # The quote or bracket after a word may be all that is wrong with it.
        for mine, other in zip(_with_closers(ours[i1:i2]), _with_closers(theirs[j1:j2]), strict=True):
            yield choice(mine, other, (*place, then))


def _with_closers(tokens: list[str]) -> tuple[str, str]:
    text = "".join(tokens)
    word = text.rstrip("\"'}]")
    return word, text[len(word) :]
