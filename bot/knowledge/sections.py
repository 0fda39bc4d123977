"""Pages that SDO and people both write. SDO rewrites only those of its own sections that nobody has touched.

Each section opens with a marker that holds a checksum, so an edit shows. The closing marker lists the sections,
so a deletion shows too. All that lies outside is people's.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise

from bot.policy.user_files import UserFileError

FORMAT = 1
REMEMBERED_DELETIONS = 100
BEGIN = f"<!-- sdo:begin format {FORMAT}. SDO keeps this part up to date, but leaves alone what you edit or delete. -->"
# Only on a line of its own: a note or a post-mortem may quote one.
_MARKER = re.compile(r"^\ufeff?[ \t]*+(<!--\s?sdo:(begin|section|end)\b([^>\r\n]*)-->)[ \t]*\r?$", re.MULTILINE)
_TITLE = re.compile(r"\A\ufeff?# .*")
_BULLET = re.compile(r"^[ \t]*+[*+](?=[ \t])", re.MULTILINE)
_RULE = re.compile(r"^\|[-:| \t]++\r?$", re.MULTILINE)
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_UNREADABLE = re.compile("[\0\ufffd]")


@dataclass(frozen=True)
class _Parts:
    before: str
    edited: dict[str, str]  # By name, with their markers.
    deleted: list[str]
    after: str


def rewritten(path: str, existing: str | None, title: str, sections: Mapping[str, str]) -> str:
    """`sections` are by name, which is one word."""
    text = existing if existing and existing.strip("\ufeff \r\n") else f"# {title}\n"
    check(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    # With a marker missing there is no telling where people's words begin, so nothing is replaced.
    parts = _parts(text) or _Parts(text.rstrip() + 2 * newline, {}, [], newline)
    fresh = {name: body.strip() for name, body in sections.items() if name not in (*parts.edited, *parts.deleted)}
    own = "".join(f"<!-- sdo:section {name} {_checksum(body)} -->\n\n{body}\n\n" for name, body in fresh.items())
    names = " ".join([*parts.deleted[-REMEMBERED_DELETIONS:], *filter(None, parts.edited), *fresh])
    kept = "".join(body.rstrip() + 2 * newline for body in parts.edited.values())
    end = f"{own}<!-- sdo:end {names} -->".replace("\n", newline)
    page = parts.before + BEGIN + 2 * newline + kept + end + parts.after
    # Another order or layout is not worth a review.
    return text if sorted(wording(page).split()) == sorted(wording(text).split()) else page


def peoples_words(text: str) -> str:
    """Without the title of a page that SDO shares."""
    parts = _parts(text)
    pieces = [_TITLE.sub("", parts.before), *parts.edited.values(), parts.after] if parts else [text]
    return "\n\n".join(filter(None, (_MARKER.sub("", piece).strip() for piece in pieces))).replace("\r\n", "\n")


def with_sections(text: str, change: Callable[[str, str], str]) -> str:
    """For reading only. `change` is given each section's name and body."""
    for marker, following in reversed(list(pairwise(_MARKER.finditer(text)))):
        if marker[2] == "section" and (words := marker[3].split()):
            body = change(words[0], text[marker.end() : following.start()])
            text = text[: marker.end()] + body + text[following.start() :]
    return text


def check(text: str, path: str) -> None:
    """Raises UserFileError if the page cannot be rewritten safely."""
    if unreadable := _UNREADABLE.search(text):
        raise UserFileError("not text in UTF-8", path, text.count("\n", 0, unreadable.start()) + 1)
    for marker in _MARKER.finditer(text):
        if marker[2] == "begin" and (version := re.match(r"\sformat\s(\d+)", marker[3])) and version[1] != str(FORMAT):
            line = text.count("\n", 0, marker.start()) + 1
            raise UserFileError(f"format {version[1]} needs a newer SDO; this one reads {FORMAT}", path, line)


def _parts(text: str) -> _Parts | None:
    markers = list(_MARKER.finditer(text))
    bounds = [index for index, marker in enumerate(markers) if marker[2] != "section"]
    spans = (markers[a : b + 1] for a, b in pairwise(bounds) if (markers[a][2], markers[b][2]) == ("begin", "end"))
    if not (span := next(spans, None)):
        return None
    edited: dict[str, str] = {}
    present = set()
    for marker, following in pairwise(span):
        body = text[marker.end() : following.start()]
        name, checksum, *_ = [*marker[3].split(), "", ""] if marker[2] == "section" else ("", "")
        present.add(name if body.strip() else "")
        if body.strip() and (not name or _checksum(body) != checksum):
            start = marker.start(1) if name else marker.end()
            edited[name] = edited.get(name, "") + text[start : following.start()].lstrip("\r\n")
    deleted = [name for name in span[-1][3].split() if name not in present]
    return _Parts(text[: span[0].start(1)], edited, deleted, text[span[-1].end(1) :])


def _checksum(body: str) -> str:
    return sha256(wording(body).encode()).hexdigest()[:6]


def wording(text: str) -> str:
    """Blind to what editors and formatters change unasked: spacing, escapes, bullets and the rules of tables."""
    text = _RULE.sub(lambda rule: re.sub(r"[-:]+", _column, "".join(rule[0].split())), text)
    return " ".join(_ESCAPE.sub("", _BULLET.sub("-", text)).split())


def _column(dashes: re.Match[str]) -> str:
    return "--:" if dashes[0].endswith(":") else "---"
