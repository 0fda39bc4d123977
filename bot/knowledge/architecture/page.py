"""The file's format: SDO's sections between markers, and people's text anywhere.

A marker holds a short hash of each line as SDO wrote it. That tells what people have since added, changed or struck
out inside the section, and lets a rewrite keep all three.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal, Self

from pydantic import ValidationError

from bot.domain.errors import PermanentError
from bot.domain.values import Value
from bot.knowledge.architecture.codebase import digest

MAX_BYTES = 4_000_000
END = "<!-- sdo:end -->"
_MARKER = re.compile(r"\s*<!--\s*sdo:(?P<word>\w+)(?P<rest>.*)")
_CONFLICT = re.compile(r"(<{7}|>{7}) ")


class DamagedError(PermanentError):
    """A page cannot be read as it stands."""


class Marker(Value):
    format: Literal[1]
    id: str
    sources: tuple[str, ...] = ()
    digest: str = ""
    lines: str = ""


@dataclass(frozen=True)
class Section:
    marker: Marker
    lines: Sequence[str]
    after: Sequence[str] = ()
    """What stands between it and the next section."""

    @classmethod
    def new(cls, id_: str, text: str, sources: Sequence[str] = (), digest: str = "") -> Self:
        lines = ["", *text.strip("\n").split("\n"), ""]
        hashes = " ".join(map(_hash, lines))
        return cls(Marker(format=1, id=id_, sources=tuple(sources), digest=digest, lines=hashes), lines, [""])

    @property
    def by_people(self) -> list[str]:
        inside = (line for _, lines in self._edits() for line in lines)
        return [line for line in (*inside, *self.after) if line.strip()]

    @property
    def by_sdo(self) -> list[str]:
        kept = _matcher(self.marker.lines.split(), self.lines).get_matching_blocks()
        return [line for _, start, size in kept for line in self.lines[start : start + size]]

    def struck(self, line: str) -> bool:
        """Whether SDO wrote this line, and people have deleted or changed it."""
        return _hash(line) in set(self.marker.lines.split()) - set(map(_hash, self.lines))

    def rewritten(self, new: "Section") -> "Section":
        """`new`, with what people did to this one. A line that they struck out stays out while SDO still writes it."""
        if new.marker.lines == self.marker.lines:
            return replace(self, marker=new.marker)
        blocks = _matcher(self.marker.lines.split(), new.lines).get_matching_blocks()
        moved = {old + step: now + step for old, now, size in blocks for step in range(size)}
        slots = [[line] for line in new.lines] + [[]]
        for struck, _ in self._edits():
            for index in (moved[old] for old in struck if old in moved):
                slots[index] = []
        for struck, lines in reversed(self._edits()):
            index = min((now for old, now in moved.items() if old >= struck.start), default=len(new.lines))
            slots[index][:0] = lines
        return Section(new.marker, [line for slot in slots for line in slot], self.after)

    def _edits(self) -> list[tuple[range, Sequence[str]]]:
        """SDO's lines that are gone, and what stands in their place."""
        changes = _matcher(self.marker.lines.split(), self.lines).get_opcodes()
        return [(range(i, j), self.lines[start:end]) for tag, i, j, start, end in changes if tag != "equal"]


@dataclass(frozen=True)
class Page:
    preface: Sequence[str]
    sections: dict[str, Section]

    @classmethod
    def parse(cls, content: bytes, path: str) -> Self:
        """Raises DamagedError. A file with no markers is all people's."""
        outside: list[str] = []
        page, inside, opened = cls(outside, {}), outside, 0
        for number, line in _lines(content, path):
            if not (match := _MARKER.match(line)):
                inside.append(line)
            elif match["word"] == "end" and opened:
                inside, opened = outside, 0
            elif match["word"] == "section" and not opened:
                marker = _marker(match["rest"], f"{path}:{number}")
                if marker.id in page.sections:
                    raise DamagedError(f"{path}:{number}: a second section called {marker.id}")
                inside, outside, opened = [], [], number
                page.sections[marker.id] = Section(marker, inside, outside)
            else:
                expected = f"`{END}` for the section of line {opened}" if opened else "`<!-- sdo:section … -->`"
                raise DamagedError(f"{path}:{number}: expected {expected} before this marker")
        if opened:
            raise DamagedError(f"{path}:{opened}: this section has no `{END}`")
        return page

    def rewritten(self, sections: Sequence[Section]) -> "Page":
        """With these sections, in their order. What people wrote in one that goes stays, above the last."""
        new = {s.marker.id: old.rewritten(s) if (old := self.sections.get(s.marker.id)) else s for s in sections}
        for id_, section in self.sections.items():
            if id_ not in new and section.by_people:
                inside = [line for _, lines in section._edits() for line in lines]
                host = list(new.values())[-2]
                heading = f"Written about {id_.partition('/')[2] or id_}, for a section that has gone:"
                kept = [*host.after, heading, "", *inside, *section.after, ""]
                new[host.marker.id] = replace(host, after=kept)
        return Page(self.preface, new)

    def __str__(self) -> str:
        lines = list(self.preface)
        for section in self.sections.values():
            # With `>` escaped, no name can end the comment.
            marker = json.dumps(section.marker.model_dump(exclude_defaults=True)).replace(">", r"\u003e")
            lines += [f"<!-- sdo:section {marker} -->", *section.lines, END, *section.after]
        return "\n".join(lines).rstrip("\n") + "\n"


def _lines(content: bytes, path: str) -> Iterator[tuple[int, str]]:
    if len(content) > MAX_BYTES:
        raise DamagedError(f"{path} is larger than {MAX_BYTES:,} bytes")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DamagedError(f"{path}:{line}: not UTF-8 text") from error
    for number, each in enumerate(re.split(r"\r\n?|\n", text) if text.strip() else (), 1):
        if _CONFLICT.match(each) or "\0" in each:
            raise DamagedError(f"{path}:{number}: {'not UTF-8 text' if chr(0) in each else 'an unresolved conflict'}")
        yield number, each


def _marker(text: str, place: str) -> Marker:
    try:
        return Marker.model_validate_json(text.strip().removesuffix("-->"))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        problem = ": ".join([*map(str, error["loc"]), error["msg"]])
        raise DamagedError(f"{place}: this marker is damaged, or from a newer SDO ({problem})") from invalid


def _matcher(hashes: Sequence[str], lines: Sequence[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, hashes, [_hash(line) for line in lines], autojunk=False)


def _hash(line: str) -> str:
    """Blind to what a Markdown formatter changes: spacing, bullets, emphasis, the width of a table's rule."""
    return digest(re.findall(r"[^\s|*_\\\-]+", line))[:5]
