"""Where each part of a YAML document stands in its text. Offsets count characters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ruamel.yaml import YAML, events

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_THROUGH_COLON = re.compile(r"(?:[ \t]*:)?")
_THROUGH_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+-")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass(frozen=True)
class Node:
    kind: Literal["scalar", "mapping", "sequence"]
    start: int
    content: int
    """After its anchor and tag."""
    end: int
    flow: bool = False
    entries: tuple["Entry", ...] = ()


@dataclass(frozen=True)
class Entry:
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
    stream = iter(YAML(typ="safe", pure=True).parse(document))
    first = next(event for event in stream if isinstance(event, events.NodeEvent))
    return _Outliner(document, stream).node(first, 0)


def line_end(text: str, position: int) -> int:
    return _past(_REST_OF_LINE, text, position)


def column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _past(pattern: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := pattern.match(text, position)) else position


class _Outliner:
    def __init__(self, text: str, stream: Iterator[Any]) -> None:
        self._text, self._stream = text, stream

    def node(self, event: Any, head: int) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.CollectionStartEvent):
            return self._collection(event)
        # ruamel marks a missing value at the next token, and ends a block scalar after its blank lines.
        end = start + len(self._text[start:end].rstrip())
        if start == end:
            return Node("scalar", head, head, head)
        return Node("scalar", start, min(_past(_PROPERTIES, self._text, start), end), end)

    def _collection(self, opening: Any) -> Node:
        start, flow = opening.start_mark.index, bool(opening.flow_style)
        is_mapping = isinstance(opening, events.MappingStartEvent)
        entries: list[Entry] = []
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            key, begin = None, event.start_mark.index
            head = begin
            if is_mapping:
                key = getattr(event, "value", None) or self._text[begin : event.end_mark.index]
                head, event = _past(_THROUGH_COLON, self._text, event.end_mark.index), next(self._stream)
            elif not flow:
                head = _past(_THROUGH_DASH, self._text, entries[-1].end if entries else start)
                begin = head - 1
            value = self.node(event, head)
            entries.append(Entry(key, begin, head, value, value.end if flow else line_end(self._text, value.end)))
        content = _past(_PROPERTIES, self._text, start) if flow else entries[0].start
        end = event.end_mark.index if flow else entries[-1].end
        return Node("mapping" if is_mapping else "sequence", start, content, end, flow, tuple(entries))
