"""Shortens a log to the lines that tell something."""

import re

LONGEST_LINE = 300
TROUBLE = re.compile(
    r"(?i)error|exception|fatal|panic|fail|refused|denied|forbidden|invalid|missing|unknown|unable|cannot"
    r"|can't|could not|not found|no such|timed? ?out|traceback|\bwarn|\s[45]\d\d\b"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Times, counters, addresses and ids differ between repeats. An HTTP error status is the message itself.
_VARYING = re.compile(r"(?P<status>(?<=\s)[45]\d\d(?=\s|$))|\b(?=[a-f]*+\d)[0-9a-f]{4,}+\b|\d++")


def fold(log: str, limit: int) -> str:
    """At most `limit` lines: each once, where it last appeared, with its count; trouble and the end first."""
    distinct: dict[str, tuple[str, int]] = {}
    for line in _COLOUR.sub("", log).splitlines():
        if line := _shortened(line.rstrip()):
            shape = _VARYING.sub(lambda match: match["status"] or "0", line)
            _, count = distinct.pop(shape, ("", 0))
            distinct[shape] = line, count + 1
    lines = [line if count == 1 else f"{line}  [x{count}]" for line, count in distinct.values()]

    def worth(index: int) -> tuple[bool, bool, int]:
        return index >= len(lines) - limit // 2, bool(TROUBLE.search(lines[index])), index

    shown, previous = [], -1
    for index in sorted(sorted(range(len(lines)), key=worth)[-limit:]):
        if index > previous + 1:
            shown.append(f"[{index - previous - 1} lines left out]")
        shown.append(lines[index])
        previous = index
    return "\n".join(shown)


def _shortened(line: str) -> str:
    """A chain of errors ends with its cause, so both ends stay."""
    half = LONGEST_LINE // 2
    return line if len(line) <= LONGEST_LINE else f"{line[:half]} … {line[-half:]}"
