"""A YAML file cut into its documents, as Kubernetes cuts it: at lines that start with the marker."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ruamel.yaml.error import YAMLError

from bot.domain.errors import RenderError
from bot.domain.values import dig
from bot.manifests.undo.alignment import align, apart, by_similarity
from bot.manifests.undo.layout import newline_of
from bot.manifests.undo.lines import split_lines
from bot.manifests.undo.parts import Part, Place, Run, Undo
from bot.manifests.undo.structure import MARKER, split_document
from bot.manifests.yaml import load_all

Identity = tuple[str, ...]
"""Kind, namespace and name as written. They are empty in a document that is no resource, such as values."""

_BEFORE_MARKER = re.compile(r"^(?=---(?:\s|\Z))", re.MULTILINE)
_OPENING_COMMENTS = re.compile(r"\ufeff?(?:[ \t]*(?:#.*)?\r?\n)*")


class Document(NamedTuple):
    identity: Identity
    text: str
    """From its marker, which is supplied if it has none, to its last line break."""


class Stream(NamedTuple):
    header: str
    documents: list[Document]
    marked: bool
    """Whether the first document has a marker of its own."""


def stream_of(path: str, text: str, other_revision: str = "") -> Stream | None:
    """None unless it is YAML that parses."""
    if not path.endswith((".yaml", ".yml", ".json", "Kustomization")):
        return None
    newline = newline_of(text)
    text += newline if text and not text.endswith("\n") else ""
    header = _header(text, other_revision)
    body = text.removeprefix(header)
    marked = bool(_BEFORE_MARKER.match(body))
    pieces = _BEFORE_MARKER.split(body if marked or not body else MARKER + newline + body)[1:]
    try:
        return Stream(header, [Document(_identity(piece, path), piece) for piece in pieces], marked)
    except RenderError:
        return None


def split_file(path: str, now: str, then: str, moved: Mapping[Identity, str], *, edited_in_place: bool) -> Part:
    """`moved` has the earlier text of each document that changed files. Those are edited where they are."""
    newline = newline_of(now or then)
    comparable = re.sub(r"\r?\n", newline, then)
    ours, theirs = stream_of(path, now, comparable), stream_of(path, comparable, now)
    if ours is None or theirs is None:
        return split_lines(now, comparable, (path,))
    parts = list(_documents(path, ours, theirs, moved, edited_in_place=edited_in_place))
    supplied = [] if ours.marked else [rf"\A{MARKER}\r?\n"]
    if now and not now.endswith("\n"):
        supplied.append(r"\r?\n\Z")
    return Run([ours.header, Run(parts, "|".join(supplied))]) if ours.documents or not now else now


def _documents(
    path: str, ours: Stream, theirs: Stream, moved: Mapping[Identity, str], *, edited_in_place: bool
) -> Iterator[Part]:
    for i, j in align(ours.documents, theirs.documents, by_similarity if edited_in_place else apart, movable=True):
        if i is not None:
            identity, now = ours.documents[i]
            then = moved.get(identity, "") if j is None else theirs.documents[j].text
            yield _document(now, then, (path, *identity), edited_in_place=edited_in_place)
        elif j is not None and theirs.documents[j].identity not in moved:
            identity, then = theirs.documents[j]
            yield Undo("", then, (path, *identity))


def _document(now: str, then: str, place: Place, *, edited_in_place: bool) -> Part:
    if now == then:
        return now
    if not then:
        return Undo(now, "", place)
    try:
        return split_document(now, then, place, edited_in_place=edited_in_place)
    except YAMLError:
        # ruamel refuses a few things that Kubernetes reads, such as a tab after a colon.
        return split_lines(now, then, place)


def _header(text: str, other_revision: str) -> str:
    """The opening comments, as far as they are about the file and not about its first document."""
    ours, theirs = (match[0] if (match := _OPENING_COMMENTS.match(t)) else "" for t in (text, other_revision))
    if _BEFORE_MARKER.match(text.removeprefix(ours)):
        return ours
    header = "\ufeff" if ours.startswith("\ufeff") else ""
    for line in ours.removeprefix(header).splitlines(keepends=True):
        if line not in theirs:
            break
        header += line
    return header


def _identity(document: str, path: str) -> Identity:
    content = next(iter(load_all(document, path)), None)
    paths = (("kind",), ("metadata", "namespace"), ("metadata", "name"))
    return tuple(str(dig(content, *keys, default="")) for keys in paths)
