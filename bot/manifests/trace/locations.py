"""Of all that goes into a field, the one line to show to a person."""

import re

from bot.domain.findings import Location
from bot.domain.resources import FieldPath, ResourceId
from bot.manifests.trace.origins import Origins
from bot.manifests.trace.probes import Hit
from bot.manifests.trace.spots import Field, whole_word


def locate(origins: Origins, resource: ResourceId, path: FieldPath, near: str | None) -> Location | None:
    path = origins.present_part(resource, path)
    if field := scalar_field(origins, resource, path, near):
        if hits := origins.hits(field):
            return max(hits, key=lambda hit: _relevance(hit, field)).spot.location(field)
    elif path and (holder := next(origins.holders(resource, path), None)):
        return holder.location
    if definitions := origins.definitions(resource):
        return definitions[0].toward(path)[0].location
    return _generated(origins, resource, path)


def scalar_field(origins: Origins, resource: ResourceId, path: FieldPath, near: str | None) -> Field | None:
    """None for a mapping or list that is not empty."""
    value = origins.value(resource, path)
    if value and isinstance(value, dict | list):
        return None
    return origins.field(resource, path, _range_of(near, value) if near and isinstance(value, str) else None)


def _generated(origins: Origins, resource: ResourceId, path: FieldPath) -> Location | None:
    """A resource with no manifest of its own is found by its data, or by its name."""
    hits = [hit for _, hit in origins.foreign_leaves(resource, path)] if path else []
    hits = hits or origins.hits(origins.field(resource, ("metadata", "name")))
    if not hits:
        return None
    spot = max(hits, key=lambda hit: (hit.spot.slot and hit.spot.slot.trail[-1]) == "name").spot
    return spot.document.location(spot.start)


def _range_of(near: str, text: str) -> tuple[int, int] | None:
    match = re.search(whole_word(near), text) or re.search(re.escape(near), text)
    return match.span() if match else None


def _relevance(hit: Hit, field: Field) -> tuple[int, int]:
    """The piece in focus. Else an image's tag, which is what changes, the piece under the same key, or the longest."""
    start, end = field.focus or (0, 0)
    overlap = max(min(end, hit.end) - max(start, hit.start), 0)
    if field.key == "image":
        return overlap, hit.end
    is_same_key = hit.spot.slot is not None and hit.spot.slot.agreement(field.path) > 0
    return overlap, len(field.text) if is_same_key else hit.end - hit.start
