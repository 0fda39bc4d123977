"""Compares renderings field by field.

A resource that Kustomize generates goes by its name without the hash, so a change's `resource` need not be
a key of either rendering: look it up with `value_at`.
"""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice, zip_longest
from typing import Any

from bot.domain.resources import FieldChange, FieldPath, Rendering, ResourceId
from bot.manifests.generated import stable_ids, without_hashes
from bot.manifests.paths import descend, name_step
from bot.manifests.yaml import dump


def changes(before: Rendering, after: Rendering) -> list[FieldChange]:
    """What is added or removed is one change, however much it holds. The order of named items is ignored."""
    return [
        FieldChange(resource=resource, path=path, old=old, new=new)
        for resource, old_manifest, new_manifest in _differing(before, after)
        for path, old, new in _differences(old_manifest, new_manifest, ())
    ]


def value_at(rendering: Rendering, resource: ResourceId, path: FieldPath) -> Any:
    """None if the resource or the field is absent."""
    return descend(without_hashes(rendering).get(stable_ids(rendering).get(resource, resource)), path)


def holds(rendering: Rendering, changes: Iterable[FieldChange]) -> bool:
    """Whether every change's new value is there."""
    manifests = without_hashes(rendering)
    return all(_same(descend(manifests.get(change.resource), change.path), change.new) for change in changes)


def unified(before: Rendering, after: Rendering) -> str:
    lines = []
    for resource, old, new in _differing(before, after):
        lines += [f"--- {resource if old else '/dev/null'}", f"+++ {resource if new else '/dev/null'}"]
        old_lines = dump(_ordered_like(old, new)).splitlines() if old else []
        new_lines = dump(new).splitlines() if new else []
        lines += islice(unified_diff(old_lines, new_lines, lineterm=""), 2, None)
    return "".join(f"{line}\n" for line in lines)


def _differing(before: Rendering, after: Rendering) -> Iterator[tuple[ResourceId, Any, Any]]:
    before, after = without_hashes(before), without_hashes(after)
    for resource in sorted({*before, *after}):
        old, new = before.get(resource), after.get(resource)
        # Most resources are untouched. Unlike `==`, their text tells 1 from True.
        if repr(old) != repr(new) and not _same(old, new):
            yield resource, old, new


def _same(old: Any, new: Any) -> bool:
    return next(_differences(old, new, ()), None) is None


def _differences(old: Any, new: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif (old_items := _by_name(old)) is not None and (new_items := _by_name(new)) is not None:
        yield from _differences(old_items, new_items, path)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _positional_differences(old, new, path)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def _positional_differences(old: list[Any], new: list[Any], path: FieldPath) -> Iterator[tuple[FieldPath, Any, Any]]:
    by_index = [
        difference
        for index, pair in enumerate(zip_longest(old, new))
        for difference in _differences(*pair, (*path, f"[{index}]"))
    ]
    if not by_index:
        return
    # After an insertion or removal, positions would pair items that have nothing to do with each other.
    shifted = len(old) != len(new) and any(a != b and (a in new or b in old) for a, b in zip(old, new, strict=False))
    if shifted or not all(isinstance(item, dict) for item in old + new):
        yield path, old, new
    else:
        yield from by_index


def _by_name(items: Any) -> dict[str, Any] | None:
    """None unless this is a list of items with distinct names. An absent list is an empty one."""
    if items is None:
        return {}
    if not isinstance(items, list):
        return None
    named = {name_step(item): item for item in items}
    return named if len(named) == len(items) and "" not in named else None


def _ordered_like(old: Any, new: Any) -> Any:
    """`old` with its keys in the order of `new`, so that moved keys do not clutter a diff."""
    if isinstance(old, dict) and isinstance(new, dict):
        shared = (key for key in new if key in old)
        keys = [next(shared) if key in new else key for key in old]
        return {key: _ordered_like(old[key], new.get(key)) for key in keys}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_ordered_like, old, new))
    return old
