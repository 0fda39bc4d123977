"""Values as text that Kubernetes reads as meant, in the style of what they replace."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from typing import Any

from bot.domain.errors import RenderError
from bot.manifests.yaml import dump, dump_json, load_all

_ENDS_PLAIN_IN_FLOW = re.compile(r"[,\[\]{}:?]")


def inline(value: Any, *, flow: bool, as_json: bool) -> str:
    if isinstance(value, dict):
        pairs = ([inline(part, flow=True, as_json=as_json) for part in pair] for pair in value.items())
        return "{" + ", ".join(map(": ".join, pairs)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, flow=True, as_json=as_json) for item in value) + "]"
    is_plain = isinstance(value, str) and dump(value) == f"{value}\n"
    if is_plain and not as_json and not (flow and _ENDS_PLAIN_IN_FLOW.search(value)):
        return str(value)
    return dump_json(value)


def respelled(written: str, old: Any, new: Any, *, flow: bool, as_json: bool) -> str:
    """`written` is the text of the scalar `old`."""
    if isinstance(old, str) and isinstance(new, str):
        for text in _in_same_style(written, old, new):
            if _reads_as(text, new):
                return text
    return inline(new, flow=flow, as_json=as_json)


def differing_words(old: str, new: str) -> tuple[int, int]:
    """The range of `old` that `new` does not keep, widened to whole words."""
    start = len(commonprefix([old, new]))
    end = len(old) - len(commonprefix([old[start:][::-1], new[start:][::-1]]))
    while end < len(old) and old[end].isalnum():
        end += 1
    while start and (old[start - 1].isalnum() or start == end):
        start -= 1
    return start, end


def _in_same_style(written: str, old: str, new: str) -> Iterator[str]:
    style = written[:1]
    if style in ('"', "'", "|", ">") or "\n" in written:
        # Changing only the words that differ keeps the escapes and the folding of the rest.
        start, end = differing_words(old, new)
        was, now = old[start:end], new[start : len(new) - len(old) + end]
        if was and now.isprintable() and "\\" not in now:
            yield now.join(written.rsplit(was, 1))
            yield written.replace(was, now, 1)
    if style == '"':
        yield dump_json(new)
    elif style == "'" and new.isprintable():
        yield "'" + new.replace("'", "''") + "'"
    elif style in ("|", ">") and (block := re.match(r".[-+\d]*(.*?)(\r?\n)(?: *\r?\n)*( +)", written)):
        comment, newline, indentation = block.groups()
        lines = [line and indentation + line for line in new.removesuffix("\n").split("\n")]
        if lines[-1].strip():
            yield newline.join([("|" if new.endswith("\n") else "|-") + comment, *lines])


def _reads_as(text: str, value: str) -> bool:
    try:
        return load_all(f"key: {text}\n", "") == [{"key": value}]
    except RenderError:
        return False
