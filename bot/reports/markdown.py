"""Puts text from logs, commits and models into Markdown so that it stays text.

Nothing that passes through here can mention a person, close an issue, load an image, link or hide a marker.
"""

import re

# Forges act on these even when they are escaped, but not inside code.
_LIVE = r"(?<![\w])@[\w\-/]+|[\w.\-/]{0,140}+[#!]\d+|\bGH-\d+|\b[a-z]{2,10}://[^\s`]*[\w/]|\bwww\.[^\s`]+"
_SPANS = re.compile(rf"`(?P<code>[^`]+)`|(?P<live>{_LIVE})|(?P<special>[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_]))")
_BLOCK_START = re.compile(r"^(\d*)([#+\-=.)])")
_REFERENCE = re.compile(r"((?<!\w)@|#(?=\d)|\bGH-(?=\d)|/(?:issues|pulls?)/(?=\d))", re.IGNORECASE)


def prose(text: object) -> str:
    """One paragraph. `Inline code` is kept."""

    def inert(match: re.Match[str]) -> str:
        if match["special"]:
            return "\\" + match[0]
        # Two spans that touch would read as one longer fence.
        return code(match["code"] or match["live"]) + (" " if _SPANS.match(match.string, match.end()) else "")

    return _BLOCK_START.sub(r"\1\\\2", _SPANS.sub(inert, " ".join(str(text).split())))


def code(text: object) -> str:
    line = " ".join(str(text).splitlines()) or " "
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def cell(markdown: str) -> str:
    """A table splits at a bar even inside code."""
    return re.sub(r"\\*\|", r"\\|", markdown)


def block(text: str, language: str = "text") -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def plain(text: str) -> str:
    """One line for a title or a commit message, where there is no code span to hide a reference in."""
    return _REFERENCE.sub(r"\1 ", " ".join(text.split()))


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
