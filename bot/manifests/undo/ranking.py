"""Guesses which undos matter. A wrong guess costs renders, never correctness."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bot.domain.resources import FieldChange
from bot.manifests.undo.alignment import words
from bot.manifests.undo.parts import Undo

_VALUE_WEIGHT = 3
"""Names and keys are renamed on the way from a values file to a manifest far more often than values are."""


def clues_in(wanted: Iterable[FieldChange]) -> frozenset[str]:
    return frozenset().union(
        *(
            words(f"{change.resource} {change.field}") | (_words_of(change.old) ^ _words_of(change.new))
            for change in wanted
        )
    )


def likeliest_first(undos: Sequence[Undo], clues: frozenset[str]) -> list[Undo]:
    """By the words that an undo shares with the clues, rare ones counting most; then the smaller first."""
    changed = {undo: (words(undo.now) ^ words(undo.then)) & clues for undo in undos}
    nearby = {undo: words(" ".join(undo.place)) & clues for undo in undos}
    frequency = Counter(word for undo in undos for word in changed[undo] | nearby[undo])

    def rarity(found: frozenset[str]) -> float:
        return sum(1 / frequency[word] for word in sorted(found))

    return sorted(
        undos,
        key=lambda undo: (
            -_VALUE_WEIGHT * rarity(changed[undo]) - rarity(nearby[undo]),
            len(undo.now + undo.then),
        ),
    )


def _words_of(value: object) -> frozenset[str]:
    return frozenset() if value is None else words(str(value).replace("\\n", " "))
