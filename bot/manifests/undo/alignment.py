"""Which item of the current revision is which item of the earlier one."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

Pair = tuple[int | None, int | None]
"""An index into the current items and one into the earlier items; None where the item is absent."""

Pairing = Callable[[Sequence[str], Sequence[str]], list[Pair]]

MIN_SIMILARITY = 0.5
MAX_COMPARISONS = 40_000


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", text.lower()))


def align(
    now: Sequence[tuple[Hashable, str]],
    then: Sequence[tuple[Hashable, str]],
    pairing: Pairing,
    *,
    movable: bool,
) -> Iterator[Pair]:
    """Pairs items, each a key and its text, in the current order. `pairing` gets those that no key matches.

    If they are `movable`, equal keys match wherever they are.
    """
    now_keys, then_keys = (_numbered(items) if movable else [key for key, _ in items] for items in (now, then))
    earlier_index = {key: index for index, key in enumerate(then_keys)} if movable else {}
    moved = earlier_index.keys() & now_keys
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, now_keys, then_keys).get_opcodes():
        if tag == "equal":
            yield from zip(range(i1, i2), range(j1, j2), strict=True)
            continue
        left = [j for j in range(j1, j2) if then_keys[j] not in moved]
        for i, j in pairing([text for _, text in now[i1:i2]], [then[j][1] for j in left]):
            if i is not None and now_keys[i1 + i] in moved:
                yield i1 + i, earlier_index[now_keys[i1 + i]]
                i = None
            if (i, j) != (None, None):
                yield None if i is None else i1 + i, None if j is None else left[j]


def apart(now: Sequence[str], then: Sequence[str]) -> list[Pair]:
    """The ones were added and the others removed."""
    return [*((None, j) for j in range(len(then))), *((i, None) for i in range(len(now)))]


def by_similarity(now: Sequence[str], then: Sequence[str]) -> list[Pair]:
    """Similar items are one item, edited."""
    return _around(_in_order(most_similar(now, then)), len(now), len(then), by_position=False)


def by_similarity_or_position(now: Sequence[str], then: Sequence[str]) -> list[Pair]:
    """So are the rest, where as many went as came."""
    return _around(_in_order(most_similar(now, then)), len(now), len(then), by_position=True)


def most_similar(now: Sequence[str], then: Sequence[str]) -> dict[int, int]:
    """Pairs that share most of their words, best first, with each item in at most one."""
    if len(now) * len(then) > MAX_COMPARISONS:
        return {}
    then_words = [words(text) for text in then]
    scores = [
        (2 * len(ours & theirs) / (len(ours) + len(theirs) or 1), -abs(i - j), i, j)
        for i, ours in enumerate(map(words, now))
        for j, theirs in enumerate(then_words)
    ]
    pairs: dict[int, int] = {}
    for score, _, i, j in sorted(scores, reverse=True):
        if score >= MIN_SIMILARITY and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def _in_order(best_first: dict[int, int]) -> list[tuple[int, int]]:
    kept: list[tuple[int, int]] = []
    for i, j in best_first.items():
        if all((i < other_i) == (j < other_j) for other_i, other_j in kept):
            kept.append((i, j))
    return sorted(kept)


def _around(matches: list[tuple[int, int]], now_count: int, then_count: int, *, by_position: bool) -> list[Pair]:
    pairs: list[Pair] = []
    next_i = next_j = 0
    for i, j in [*matches, (now_count, then_count)]:
        added, removed = range(next_i, i), range(next_j, j)
        if by_position and len(added) == len(removed):
            pairs += zip(added, removed, strict=True)
        else:
            pairs += [*zip_longest((), removed), *zip_longest(added, ())]
        pairs.append((i, j))
        next_i, next_j = i + 1, j + 1
    return pairs[:-1]


def _numbered(items: Sequence[tuple[Hashable, str]]) -> list[Hashable]:
    """Keys can repeat: that is a fault that people commit."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for key, _ in items:
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys
