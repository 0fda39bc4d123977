"""kb/apps/APP/operations.md: the patterns in an application's incidents, within a fixed size.

SDO rewrites only what lies between its two markers. The rest of the file belongs to people.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.domain.symptoms import PHRASES
from bot.knowledge.postmortems import Facts
from bot.reports.templating import render

PATTERNS = 15
BEGIN = "<!-- sdo:patterns: rewritten from incidents/. Write your own notes above or below. -->"
END = "<!-- /sdo:patterns -->"


@dataclass(frozen=True)
class Pattern:
    """The same symptom, cured through the same fields."""

    headline: str
    incidents: list[tuple[str, Facts]]  # By file name, newest first.


def summarise(application: str, postmortems: Mapping[str, Facts], existing: str | None) -> str:
    patterns: dict[object, Pattern] = {}
    for name, facts in sorted(postmortems.items(), key=lambda entry: entry[1].opened.timestamp(), reverse=True):
        empty = Pattern(f"{facts.resource} {PHRASES[facts.ailment]}", [])
        patterns.setdefault((empty.headline, facts.fields), empty).incidents.append((name, facts))
    ranked = sorted(patterns.values(), key=lambda pattern: -len(pattern.incidents))
    section = render("knowledge/operations.md", patterns=ranked[:PATTERNS], others=len(ranked[PATTERNS:]))
    text = existing or f"# Operating {application}\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    block = f"{BEGIN}\n\n{section}\n{END}".replace("\n", newline)
    head, found, after = text.partition(END)
    before, begun, _ = head.rpartition(BEGIN)
    # With a marker missing there is no telling where people's words begin, so nothing is replaced.
    if found and begun:
        return before + block + after
    return text.replace(END, "").rstrip() + 2 * newline + block + newline
