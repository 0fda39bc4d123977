"""Makes a Helm template read as YAML, with every other character at its own offset."""

import re

from bot.domain.resources import FieldPath

HOLE = "\ue000"
"""Stands for each character of an action that is part of a scalar."""

_ACTION = re.compile(r"\{\{(?:-?\s*/\*.*?(?:\*/|\Z))?.*?(?:\}\}|\Z)", re.DOTALL)
_WRITES_LINES = re.compile(r"\bnindent\b")
_ONLY_ACTIONS = re.compile(rf"^[ \t]*{HOLE}[{HOLE} \t]*(?=\r?$)", re.MULTILINE)
_VALUE = re.compile(r"\.Values((?:\.\w+)+)")


def masked(template: str) -> str:
    holed = _ACTION.sub(lambda action: (" " if _WRITES_LINES.search(action[0]) else HOLE) * len(action[0]), template)
    # Line breaks are the one filler that is harmless both between entries and inside a block scalar.
    return _ONLY_ACTIONS.sub(lambda line: "\n" * len(line[0]), holed)


def could_give(holed: str, text: str) -> bool:
    literals = re.split(f"{HOLE}+", holed)
    if len(literals) == 1:
        return holed == text
    return text.startswith(literals[0]) and text.endswith(literals[-1]) and all(part in text for part in literals)


def values_named(template: str) -> list[FieldPath]:
    return [tuple(keys.split(".")[1:]) for keys in dict.fromkeys(_VALUE.findall(template))]
