"""One field often holds many settings: arguments, a command line, a whole configuration file.

Taking all of it back would lose the sound changes that came with the slip.
"""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from bot.domain.resources import FieldChange
from bot.manifests.undo.alignment import align, by_similarity_or_position

# Their entries stand alone. Half of any other structure may mean something that nobody intended.
LOOSE = {"securityContext", "resources", "limits", "requests", "nodeSelector"}
_OPTION = re.compile(r"\s*--?[A-Za-z]")
_TERM = re.compile(r"\w(?:[\w.\-]*\w)?")
_WORD = re.compile(r"""\s*(?:"[^"]*"|'[^']*'|\S)+|\s+""")


class Piece(NamedTuple):
    """One setting that differs."""

    key: str  # Empty unless it is an entry of a map.
    old: str
    new: str


Setting = tuple[str, ...]  # A line, or an option with its value.
Blamed = Callable[[Piece], bool]


def narrowed(change: FieldChange, weigh: Callable[[Piece], int]) -> FieldChange:
    """As if only its heaviest pieces had changed. If none weighs anything, the change itself."""
    weights: dict[Piece, int] = {}

    def note(piece: Piece) -> bool:
        weights[piece] = weigh(piece)
        return False

    if change.path:
        _put_back(change.name, change.old, change.new, note)
    if len(set(weights.values())) < 2:
        return change
    most = max(weights.values())
    return change.but(old=_put_back(change.name, change.old, change.new, lambda piece: weights[piece] == most))


def carried(old: Any, new: Any, present: Any) -> Any:
    """`present` with the arguments or lines changed as from `old` to `new`. None unless their place is certain."""
    then, wanted, now = map(_settings, (old, new, present))
    if not (then and wanted and now and type(old) is type(new) is type(present)):
        return None
    is_file = isinstance(present, str)
    for start, end, added in reversed(_hunks(then, wanted)):
        # A line means what its neighbours make it mean. An argument needs one only to say where it goes.
        before = then[max(start - 1, 0) : start] if is_file or start == end else []
        after = then[end : end + 1] if is_file else []
        sought = [*before, *then[start:end], *after]
        places = _places(sought, now) if sought else [0]
        if len(places) != 1 or (sought and len(_places(sought, then)) != 1):
            return None
        at = places[0] + len(before)
        now = [*now[:at], *now[at + end - start :]]
        if set(map(_name, added)) & (set(map(_name, now)) - set(map(_name, then[:start] + then[end:]))):
            return None  # It has been set since, in some other way.
        now[at:at] = added
    words = [word for setting in now for word in setting]
    return "".join(words) if is_file else words


def altered(old: Any, new: Any) -> list[str]:
    """The words that differ, and the names of their settings. Empty unless the field holds many settings."""
    if {type(old), type(new)} == {str, type(None)}:  # A file that comes or goes is one setting.
        return []
    sides = [_settings(old), _settings(new)]
    then, now = ({word for each in side for word in _TERM.findall(" ".join(each))} for side in sides)
    names = {word for each in set(sides[0]) ^ set(sides[1]) for word in _TERM.findall(_name(each))}
    return sorted((then ^ now) | names)


def _settings(value: Any) -> list[Setting]:
    if isinstance(value, str):
        return [(line,) for line in value.splitlines(keepends=True)] if "\n" in value.strip() else []
    return list(map(tuple, _grouped(value or []))) if _is_words(value) else []


def _name(setting: Setting) -> str:
    return re.split(r"[=:\s]", setting[0].strip())[0]


def _hunks(old: list[Setting], new: list[Setting]) -> list[tuple[int, int, list[Setting]]]:
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(start, end, new[first:last]) for kind, start, end, first, last in steps if kind != "equal"]


def _places(run: list[Setting], within: list[Setting]) -> list[int]:
    return [index for index in range(len(within)) if within[index : index + len(run)] == run]


def _put_back(key: str, old: Any, new: Any, blamed: Blamed) -> Any:
    if old == new:
        return new
    if key in LOOSE and all(isinstance(side, dict | None) for side in (old, new)):
        old, new = old or {}, new or {}
        entries = {name: _put_back(name, old.get(name), new.get(name), blamed) for name in new | old}
        return {name: value for name, value in entries.items() if value is not None} or None
    if _is_words(old) and _is_words(new):
        return list(_arguments(old or [], new or [], blamed)) or None
    if isinstance(old, str) and isinstance(new, str):
        if "\n" in old.strip() + new.strip():
            return "".join(_lines(old, new, blamed))
        if all(any(map(_OPTION.match, side.split()[1:])) for side in (old, new)):
            return "".join(_options(_WORD.findall(old), _WORD.findall(new), blamed))
    return old if blamed(Piece(key, *("" if side is None else str(side) for side in (old, new)))) else new


def _is_words(value: Any) -> bool:
    return value is None or (isinstance(value, list) and all(isinstance(item, str) for item in value))


def _arguments(old: list[str], new: list[str], blamed: Blamed) -> list[str]:
    """A script that is handed to a shell has pieces of its own."""
    if old and new and old[:-1] == new[:-1]:
        return [*new[:-1], _put_back(" ".join(new[-2:-1]), old[-1], new[-1], blamed)]
    return list(_options(old, new, blamed))


def _options(old: list[str], new: list[str], blamed: Blamed) -> Iterator[str]:
    """An option comes and goes with its value."""
    then, now = _grouped(old), _grouped(new)
    ours, theirs = ([(each[0].partition("=")[0].strip(), " ".join(each)) for each in side] for side in (now, then))
    for i, j in align(ours, theirs, by_similarity_or_position, movable=False):
        before, after = [] if j is None else then[j], [] if i is None else now[i]
        yield from before if before != after and blamed(Piece("", " ".join(before), " ".join(after))) else after


def _grouped(words: list[str]) -> list[list[str]]:
    options: list[list[str]] = []
    for word in words:
        awaits_value = options and _OPTION.match(options[-1][0]) and "=" not in options[-1][0]
        if awaits_value and len(options[-1]) == 1 and not _OPTION.match(word):
            options[-1].append(word)
        else:
            options.append([word])
    return options


def _lines(old: str, new: str, blamed: Blamed) -> Iterator[str]:
    """Lines that came or went together stay together if they may be a block."""
    then, now = old.splitlines(keepends=True), new.splitlines(keepends=True)
    ours, theirs = ([(line, line) for line in side] for side in (now, then))
    indexes = align(ours, theirs, by_similarity_or_position, movable=False)
    pairs = [("" if j is None else then[j], "" if i is None else now[i]) for i, j in indexes]
    for same, run in groupby(pairs, lambda pair: pair[0] == pair[1]):
        hunks = list(run)
        if not (same or _flat([line for pair in hunks for line in pair if line.strip()])):
            hunks = [("".join(line for line, _ in hunks), "".join(line for _, line in hunks))]
        yield from (before if not same and blamed(Piece("", before, after)) else after for before, after in hunks)


def _flat(lines: list[str]) -> bool:
    indents = {len(line) - len(line.lstrip()) for line in lines}
    return len(indents) == 1 and not any(re.search(r"[{}\[\]<>\\]", line) for line in lines)
