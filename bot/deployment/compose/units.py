"""Compose's durations, sizes and switches."""

import math
import re
from typing import Any

import durationpy

from bot.deployment.compose.documents import mistake

_SIZE = re.compile(r"(?i)(\d{1,15}(?:\.\d+)?) ?([kmgt]?)i?b?")


def is_on(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on", "y")


def seconds(value: Any) -> int:
    try:
        return math.ceil(durationpy.from_str(str(value)).total_seconds())
    except (durationpy.DurationError, OverflowError) as error:
        raise mistake("expected a duration, such as 1m30s", value) from error


def mebibytes(value: Any) -> int:
    if not (size := _SIZE.fullmatch(str(value))):
        raise mistake("expected a size, such as 512m", value)
    return math.ceil(float(size[1]) * 1024.0 ** "bkmgt".index(size[2].lower() or "b") / 2**20)


def millicores(value: Any) -> int:
    if not re.fullmatch(r"\d{0,4}\.?\d{1,6}", str(value)):
        raise mistake("expected a number of cores, such as 0.5", value)
    return round(float(value) * 1000)


def whole(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value)):
        raise mistake("expected a whole number", value)
    return int(value)
