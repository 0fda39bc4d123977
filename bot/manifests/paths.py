"""Walks plain values by a FieldPath."""

from collections.abc import Iterator
from typing import Any

from bot.domain.resources import FieldPath


def name_step(item: Any) -> str:
    """Empty unless it is a list item with a name."""
    return f"[{item['name']}]" if isinstance(item, dict) and isinstance(item.get("name"), str) else ""


def steps_of(items: list[Any]) -> list[str]:
    names = list(map(name_step, items))
    return names if len({*names} - {""}) == len(items) else [f"[{index}]" for index in range(len(items))]


def is_item(step: str) -> bool:
    return step.startswith("[") and step.endswith("]")


def is_index(step: str) -> bool:
    return is_item(step) and step[1:-1].isdecimal()


def position(items: list[Any], step: str) -> int | None:
    by_index = {f"[{index}]": index for index in range(len(items))}
    return (by_index | {name_step(item): index for index, item in enumerate(items)}).get(step)


def descend(value: Any, path: FieldPath) -> Any:
    """None if the field is absent."""
    for step in path:
        if isinstance(value, list):
            value = None if (index := position(value, step)) is None else value[index]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def with_value(value: Any, path: FieldPath, new: Any) -> Any:
    """A copy with the field set, and with whatever leads to it. None removes the field."""
    if not path:
        return new
    step, rest = path[0], path[1:]
    inner = descend(value, (step,))
    if new is None and inner is None:
        return value
    if isinstance(value, dict) or not is_item(step):
        mapping = (value if isinstance(value, dict) else {}) | {step: with_value(inner, rest, new)}
        return {key: item for key, item in mapping.items() if key != step or item is not None}
    items = value if isinstance(value, list) else []
    if (index := position(items, step)) is None:
        return [*items, with_value({} if is_index(step) else {"name": step[1:-1]}, rest, new)]
    item = with_value(inner, rest, new)
    return [*items[:index], *([] if item is None else [item]), *items[index + 1 :]]


def leaves(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Each scalar and empty collection."""
    if not value or not isinstance(value, dict | list):
        yield path, value
        return
    for step, item in value.items() if isinstance(value, dict) else zip(steps_of(value), value, strict=True):
        yield from leaves(item, (*path, step))


def identical(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells 1 from True."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(identical(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(identical, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
