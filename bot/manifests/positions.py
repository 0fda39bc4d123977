"""Where each part of a YAML document stands in its text. Offsets count characters."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import yaml
from ruamel.yaml import YAML

from bot.manifests.scalars import Scalar
from bot.manifests.yaml import scalar_of

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_THROUGH_COLON = re.compile(r"(?:[ \t]*:)?")
_THROUGH_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+-")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


class Node(NamedTuple):
    kind: Literal["scalar", "mapping", "sequence"]
    start: int
    content: int
    """After its anchor and tag."""
    end: int
    flow: bool = False
    entries: tuple["Entry", ...] = ()
    scalar: Scalar = None
    anchored: "Entry | None" = None
    """What an alias stands for."""


class Entry(NamedTuple):
    """A key with its value, or a list item."""

    key: str | None
    start: int
    head: int
    """After the colon or the dash."""
    value: Node
    end: int
    """In block style, the end of its last line, with any comment but without the line break."""


def outline(document: str) -> Node:
    """Takes one document that `load_all` has accepted. An alias is a scalar. Raises ruamel's YAMLError."""
    return _Outliner(document, iter(YAML(typ="safe", pure=True).parse(document))).root()


def bulk_outline(document: str) -> Node:
    """The same from the parser behind `load_all`, for searching many documents. It takes no byte-order mark."""
    return _Outliner(document, iter(yaml.CBaseLoader(document).get_event, None)).root()


def line_end(text: str, position: int) -> int:
    return _past(_REST_OF_LINE, text, position)


def column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := pattern.match(text, position)) else position


def _kind(event: Any) -> str:
    """Both parsers give their events the same names."""
    return type(event).__name__.removesuffix("Event")


class _Outliner:
    def __init__(self, text: str, stream: Iterator[Any]) -> None:
        self._text, self._stream = text, stream
        self._anchors: dict[str, Entry] = {}

    def root(self) -> Node:
        return self._node(next(event for event in self._stream if hasattr(event, "anchor")), 0)

    def _node(self, event: Any, head: int) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if _kind(event) == "Alias":
            return Node("scalar", start, start, end, anchored=self._anchors.get(event.anchor))
        if _kind(event) != "Scalar":
            return self._collection(event)
        # A missing value is marked at the next token, and a block scalar ends after its blank lines.
        end = start + len(self._text[start:end].rstrip())
        if start == end:
            return Node("scalar", head, head, head)
        return Node("scalar", start, min(_past(_PROPERTIES, self._text, start), end), end, scalar=scalar_of(event))

    def _collection(self, opening: Any) -> Node:
        start, flow = opening.start_mark.index, bool(opening.flow_style)
        is_mapping = _kind(opening) == "MappingStart"
        entries: list[Entry] = []
        while not _kind(event := next(self._stream)).endswith("End"):
            key, begin = None, event.start_mark.index
            head = begin
            if is_mapping:
                key = getattr(event, "value", None) or self._text[begin : event.end_mark.index]
                head, event = _past(_THROUGH_COLON, self._text, event.end_mark.index), next(self._stream)
            elif not flow:
                head = _past(_THROUGH_DASH, self._text, entries[-1].end if entries else start)
                begin = head - 1
            value = self._node(event, head)
            entries.append(Entry(key, begin, head, value, value.end if flow else line_end(self._text, value.end)))
            if event.anchor and not value.anchored:
                self._anchors[event.anchor] = entries[-1]
        content = _past(_PROPERTIES, self._text, start) if flow else entries[0].start
        end = event.end_mark.index if flow else entries[-1].end
        return Node("mapping" if is_mapping else "sequence", start, content, end, flow, tuple(entries))
