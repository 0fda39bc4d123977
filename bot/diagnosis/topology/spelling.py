"""Finds the name that was meant, in time that does not grow with the number of names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

SHORTEST = 4
"""Among shorter names, any two are a slip apart."""
LONGEST = 253

T = TypeVar("T")


def only(items: Collection[T]) -> T | None:
    return next(iter(items)) if len(items) == 1 else None


class Spelling:
    def __init__(self, names: Iterable[str]) -> None:
        self._by_slip: defaultdict[str, set[str]] = defaultdict(set)
        self._by_words: defaultdict[str, set[str]] = defaultdict(set)
        self._by_fewer_words: defaultdict[str, set[str]] = defaultdict(set)
        for name in names:
            self._by_words[_letters(name)].add(name)
            for slip in _slips(name):
                self._by_slip[slip].add(name)
            for shorter in _less_a_word(name):
                self._by_fewer_words[shorter].add(name)

    def typo(self, name: str) -> str | None:
        """The one name that differs by case, punctuation, or a letter that is dropped, added, changed or moved."""
        near = {other for slip in _slips(name) for other in self._by_slip.get(slip, ())}
        return only([other for other in near - {name} if not _are_siblings(name, other)])

    def relative(self, name: str) -> str | None:
        """The one name with a word more or less. Weaker than a typo: `redis-cache` may well live beside `redis`."""
        if longer := self._by_fewer_words.get(_letters(name)):
            return only(longer)
        return only({other for shorter in _less_a_word(name) for other in self._by_words.get(shorter, ())})


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name[:LONGEST].lower())


def _letters(name: str) -> str:
    return "".join(_words(name))


def _slips(name: str) -> set[str]:
    letters = _letters(name)
    return {letters, *(letters[:i] + letters[i + 1 :] for i in range(len(letters)) if len(letters) >= SHORTEST)}


def _less_a_word(name: str) -> set[str]:
    splits = (_words(name), re.split(r"[\W_]+", name[:LONGEST].lower()))
    return {"".join(rest) for words in splits for rest in (words[1:], words[:-1])} - {""}


def _are_siblings(name: str, other: str) -> bool:
    """Such as `db-1` and `db-2`, or `db-ro` and `db-rw`."""
    stem, other_stem = ([word for word in _words(each) if len(word) > 2 and word.isalpha()] for each in (name, other))
    return stem == other_stem and _letters(name) != _letters(other)
