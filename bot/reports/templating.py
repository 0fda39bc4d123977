"""The templates of reports, kb/ and prompts, and the words that they share."""

import json
import re
from datetime import UTC, datetime, timedelta
from functools import cache
from os.path import commonprefix
from typing import Any

from jinja2 import Environment, PackageLoader, PrefixLoader, StrictUndefined

from bot.domain.conversation import Cost
from bot.reports import markdown


def render(template: str, **values: object) -> str:
    """`template` is `reports/NAME`, `knowledge/NAME` or `prompts/NAME`."""
    return _environment().get_template(template).render(values).strip() + "\n"


def clip(text: object, limit: int) -> str:
    whole = str(text)
    if len(whole) <= limit:
        return whole
    return f"{whole[: limit * 2 // 3]} […] {whole[-(limit // 3) :]}"


def show(value: Any, limit: int = 120) -> str:
    """A field's value on one line. Quotes tell the text "1" from the number."""
    return "(absent)" if value is None else clip(json.dumps(value, ensure_ascii=False), limit)


def show_beside(value: Any, other: Any, limit: int = 120) -> str:
    """Two versions of a long value, such as a file, are shown from where they part."""
    whole, others = (json.dumps(each, ensure_ascii=False) for each in (value, other))
    start = len(commonprefix([whole, others])) - limit // 4
    if start <= 0 or max(len(whole), len(others)) <= limit:
        return show(value, limit)
    return f"[…] {clip(whole[start:], limit)}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(span: float | timedelta) -> str:
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def spend(cost: Cost) -> str:
    if not cost.model_calls:
        return "no model calls"
    cached = f" ({cost.cached_tokens:,} cached)" if cost.cached_tokens else ""
    calls = count(cost.model_calls, "model call")
    return f"{calls}, {cost.input_tokens:,} tokens in{cached} and {cost.output_tokens:,} out"


def defang(text: str) -> str:
    """Data in a prompt cannot pose as one of the prompt's own sections."""
    return re.sub(r"(?i)<(?=\s*/?\s*(?:maintainers|brief|task))", "&lt;", text)


def clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


@cache
def _environment() -> Environment:
    folders = {
        "reports": PackageLoader("bot.reports"),
        "knowledge": PackageLoader("bot.knowledge"),
        "prompts": PackageLoader("bot.agents", "prompts"),
    }
    environment = Environment(
        loader=PrefixLoader(folders), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    words = (clip, show, show_beside, count, duration, spend, defang, clock)
    escapes = (markdown.prose, markdown.code, markdown.cell, markdown.block, markdown.plain)
    environment.filters.update({function.__name__: function for function in (*words, *escapes)})
    return environment
