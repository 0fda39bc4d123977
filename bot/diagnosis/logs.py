"""Shortens a log to the lines that tell something."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

LONGEST_LINE = 300
MOST_PEERS = 3  # Lines that differ only in whom they name stay apart, up to this many. More are a flood.
LAST_WORDS = 3
AROUND_A_CAUSE = 4

# An HTTP error status, but not a size after another status, nor a duration.
_STATUS = r'(?:(?<=\s)(?<!\s\d{3}\s)|(?<=status=)|(?<=status":))[45]\d\d(?![\w.]| ms\b| bytes\b)'
_ERROR = re.compile(
    r"(?i)error|exception|fatal|panic|fail|refused|denied|forbidden|invalid|missing|unknown|unable|cannot"
    r"|unrecogni[sz]ed|unsupported|undefined|illegal|not (?:defined|allowed|permitted)|is required"
    r"|can't|could not|not found|no such|timed? ?out"
)
TROUBLE = re.compile(rf"{_ERROR.pattern}|traceback|\bwarn|{_STATUS}")
_CHATTER = re.compile(r"(?i)\b(?:info|debug|trace|notice|warn|warning)\b")
_SEQUEL = re.compile(r"\b(?:DETAIL|HINT|Reason):")
_CAUSE = re.compile(r"^(?:panic:|Caused by:|Exception in|[\w.$]+(?:Error|Exception)\b)|(?i:\b(?:fatal|critical)\b)")
# Java and JavaScript; Python; Go.
_FRAME = re.compile(r'\s+(?:at |\.\.\. \d)|\s+File "|\s+\S+\.go:\d|goroutine \d|created by |[\w./*()\-]+\(.*\)$')
_REQUEST = re.compile(r'\b(?:GET|HEAD|POST|PUT|PATCH|DELETE)\s+"?/')
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_POD_SUFFIX = r"(?<=-)[bcdfghj-np-tv-xz24-9]{5}\b"  # Kubernetes leaves out vowels and their look-alikes.
# Times, counters, addresses and ids differ between repeats. An HTTP error status is the message itself.
_VARYING = re.compile(rf"(?P<status>{_STATUS})|{_POD_SUFFIX}|\b(?=[a-f]*+\d)[0-9a-f]{{4,}}+\b|\d++")
# `10.0.0.7`, `db:5432`, `port 5432` or `redis-1`; not the near end of `10.0.0.9:51234->10.0.0.7:5432`.
_PEER = re.compile(
    r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}(?::\d++)?+(?!->)|port\W{1,3}\d+)|\b[a-z][\w.\-]*+:\d+|[a-z]-\d\d?\b"
)
_TELLING_FIELD = re.compile(r"(?i)level|severity|^msg$|message|^err|exc|cause|reason|status|stack")


def fold(log: str, limit: int) -> str:
    """At most `limit` lines, notes on gaps included: each once, where it last appeared, with its count."""
    lines = _counted(list(_lines(log)))
    if len(lines) <= limit:
        return "\n".join(lines)
    shown, previous = [], -1
    for index in _chosen(lines, limit):
        if index > previous + 1:
            shown.append(f"[{index - previous - 1} lines left out]")
        shown.append(lines[index])
        previous = index
    return "\n".join(shown[-limit:])


def last_error(log: str) -> str:
    """Its latest error, or the cause named just before that, with a line that elaborates. Empty if there is none."""
    lines = _counted(list(_lines(log)))
    errors = [index for index, line in enumerate(lines) if _is_error(line)]
    if not errors:
        return ""
    causes = (index for index in reversed(errors) if errors[-1] - index <= AROUND_A_CAUSE)
    at = next((index for index in causes if _CAUSE.search(lines[index])), errors[-1])
    return " ".join([lines[at], *filter(_SEQUEL.search, lines[at + 1 : at + 2])])


def _is_error(line: str) -> bool:
    """A line's level comes before its words, and an indented one is part of a trace."""
    found = _CAUSE.search(line) or _ERROR.search(line)
    return bool(found and not (line[0].isspace() or _FRAME.match(line) or _CHATTER.search(line, 0, found.start())))


def _lines(log: str) -> Iterator[str]:
    half = LONGEST_LINE // 2
    for entry in _COLOUR.sub("", log).splitlines():
        for line in filter(None, map(str.rstrip, _unpacked(entry) if len(entry) > LONGEST_LINE else [entry])):
            # A chain of errors ends with its cause, so both ends stay.
            yield line if len(line) <= LONGEST_LINE else f"{line[:half]} … {line[-half:]}"


def _unpacked(entry: str) -> list[str]:
    """The cause in a long JSON entry lies amid other fields, or within a stack trace that is one string."""
    try:
        fields = json.loads(entry) if entry.startswith("{") else {}
    except (ValueError, RecursionError):
        return [entry]
    telling = [f"{name}={value}" for name, value in fields.items() if value and _TELLING_FIELD.search(name)]
    traces = [line for field in telling if "\n" in field for line in field.splitlines()]
    return [*" ".join(field for field in telling if "\n" not in field).splitlines(), *traces] or [entry]


def _counted(lines: list[str]) -> list[str]:
    shapes: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, line in enumerate(lines):
        peers = _PEER.findall(line) if TROUBLE.search(line) else ()
        shapes[_VARYING.sub(lambda match: match["status"] or "0", line)][tuple(peers)].append(index)
    repeats: list[list[int]] = []
    for by_peer in shapes.values():
        flood = sorted(index for places in by_peer.values() for index in places)
        repeats += [flood] if len(by_peer) > MOST_PEERS else by_peer.values()
    repeats.sort(key=lambda places: places[-1])
    return [lines[places[-1]] + (f"  [x{len(places)}]" if len(places) > 1 else "") for places in repeats]


def _chosen(lines: list[str], limit: int) -> list[int]:
    """The places of the most telling lines that fit. Each gap before one of them takes a line too."""
    chosen, size = {-1, len(lines) - 1}, 2
    for index in _most_telling_first(lines):
        cost = 2 - (index - 1 in chosen) - (index + 1 in chosen)
        if index not in chosen and size + cost <= limit:
            chosen.add(index)
            size += cost
    return sorted(chosen)[1:]


def _most_telling_first(lines: list[str]) -> Iterator[int]:
    newest_first = range(len(lines) - 1, -1, -1)
    frames = {index for index in newest_first if _FRAME.match(lines[index])}
    messages = [index for index in newest_first if index not in frames]
    causes = [index for index in messages if _CAUSE.search(lines[index])]
    trouble = [index for index in messages if TROUBLE.search(lines[index])]
    errors = [index for index in trouble if not _REQUEST.search(lines[index])]
    yield from messages[:LAST_WORDS]
    # The first error often brings on the rest.
    yield from (*causes[:1], *causes[-1:], *errors[:1], *errors[-1:], *causes, *errors)
    for cause in causes:
        # Java and Go print the innermost frames after the cause, and Python before it.
        after = range(cause + 1, cause + AROUND_A_CAUSE + 1)
        yield from (index for index in after if index in frames)
        yield from range(cause - 1, max(cause - AROUND_A_CAUSE, 0) - 1, -1)
    yield from (*trouble, *newest_first)
