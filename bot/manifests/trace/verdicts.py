"""Judges an edit by what it renders."""

import re
from typing import Any

from bot.domain.errors import PermanentError
from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.manifests.diff import changes
from bot.manifests.paths import is_index, with_value

_CHECKSUM = re.compile(r"[0-9a-f]{64}")


class NotEditableError(PermanentError):
    """No edit was found that makes the change and nothing else."""


def further_changes(before: Rendering, after: Rendering, change: FieldChange) -> list[FieldChange] | None:
    """What else differs, or None if the change itself was not made."""
    manifest = with_value(before[change.resource], change.path, change.new)
    resource = change.resource
    if change.path in (("metadata", "name"), ("metadata", "namespace"), ("kind",), ("apiVersion",)):
        resource = ResourceId.of({"kind": ""} | manifest, resource.namespace)
    expected = {key: value for key, value in before.items() if key != change.resource} | {resource: manifest}
    # Adding or removing an item moves those after it.
    scope = change.path[:-1] if is_index(change.path[-1]) else change.path
    further = [other for other in changes(expected, after) if not _is_incidental(other)]
    for other in further:
        if other.resource in (resource, change.resource) and other.path[: len(scope)] == scope[: len(other.path)]:
            return None
    return further


def _is_incidental(change: FieldChange) -> bool:
    """A template may drop a mapping that is left empty, and a checksum is there to follow what it sums up."""
    if change.path[-2:-1] == ("annotations",) and all(_CHECKSUM.fullmatch(str(v)) for v in (change.old, change.new)):
        return True
    return change.new is None and _is_hollow(change.old)


def _is_hollow(value: Any) -> bool:
    return value == [] or (isinstance(value, dict) and all(map(_is_hollow, value.values())))
