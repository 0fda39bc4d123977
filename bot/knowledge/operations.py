"""kb/apps/APP/operations.md: the patterns in an application's incidents, within a fixed size.

SDO rewrites only what lies between its two markers. The rest of the file belongs to people.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from bot.domain.symptoms import PHRASES
from bot.knowledge.postmortems import DamagedError, Facts
from bot.reports.templating import clip, render

PATTERNS = 15
BEGIN = "<!-- sdo:patterns: rewritten from incidents/. Write your own notes above or below. -->"
END = "<!-- /sdo:patterns -->"
# Only on a line of its own: a note or a post-mortem may quote one.
_MARKER = re.compile(r"^\ufeff?[ \t]*+(<!--\s*(/?)sdo:patterns\b[^>\r\n]*-->)[ \t]*\r?$", re.MULTILINE)
_UNREADABLE = re.compile("[\0\ufffd]")


@dataclass(frozen=True)
class Pattern:
    """The same symptom, cured through the same fields."""

    headline: str
    incidents: list[tuple[str, Facts]]  # By file name, newest first.


def summarise(application: str, postmortems: Mapping[str, Facts], existing: str | None) -> str:
    text = existing or f"# Operating {application}\n"
    if unreadable := _UNREADABLE.search(text):
        line = text.count("\n", 0, unreadable.start()) + 1
        raise DamagedError(f"operations.md:{line} of {application} is not UTF-8, so rewriting it would lose text")
    ranked = _patterns(postmortems)
    section = render("knowledge/operations.md", patterns=ranked[:PATTERNS], others=len(ranked[PATTERNS:]))
    newline = "\r\n" if "\r\n" in text else "\n"
    block = f"{BEGIN}\n\n{section}\n{END}".replace("\n", newline)
    for begin, end in pairwise(_MARKER.finditer(text)):
        if end[2] and not begin[2]:
            return text[: begin.start(1)] + block + text[end.end(1) :]
    # With a marker missing there is no telling where people's words begin, so nothing is replaced.
    return text.rstrip() + 2 * newline + block + newline


def _patterns(postmortems: Mapping[str, Facts]) -> list[Pattern]:
    """The most frequent first, then the most recent."""
    patterns: dict[object, Pattern] = {}
    for name, facts in sorted(postmortems.items(), key=lambda entry: entry[1].opened.timestamp(), reverse=True):
        empty = Pattern(f"{clip(facts.resource, 160)} {PHRASES[facts.ailment]}", [])
        patterns.setdefault((empty.headline, frozenset(facts.fields)), empty).incidents.append((name, facts))
    return sorted(patterns.values(), key=lambda pattern: -len(pattern.incidents))
