"""Gives the ConfigMaps and Secrets that Kustomize generates an identity that outlasts a change of their data.

Kustomize appends a hash of the data to their names and to every reference to them. Compared naively, one
changed setting looks like a removed resource, an added one, and a change to each workload that uses it.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from bot.domain.resources import Rendering, ResourceId

HASH = "-hash"
_HASHED_NAME = re.compile(r"(.+)-[2456789bcdfghkmt]{10}")


def stable_ids(rendering: Rendering) -> dict[ResourceId, ResourceId]:
    """The id without its hash of each generated resource, unless another resource has a claim to that id."""
    stems = {
        resource: resource._replace(name=match[1])
        for resource in rendering
        if resource[:2] in (("", "ConfigMap"), ("", "Secret")) and (match := _HASHED_NAME.fullmatch(resource.name))
    }
    claims = Counter(stems.values())
    return {resource: stem for resource, stem in stems.items() if claims[stem] == 1 and stem not in rendering}


def without_hashes(rendering: Rendering) -> Rendering:
    """References read `NAME-hash`, and so still differ from one that Kustomize failed to rewrite."""
    if not (ids := stable_ids(rendering)):
        return rendering
    names = _stable_names(ids)
    return {ids.get(resource, resource): renamed(manifest, names) for resource, manifest in rendering.items()}


def unhashed(value: Any, rendering: Rendering) -> Any:
    """A value taken from the rendering, as `without_hashes` would show it."""
    return renamed(value, _stable_names(stable_ids(rendering)))


def with_hashes(rendering: Rendering, like: Rendering) -> Rendering:
    """Undoes `without_hashes(like)` in a rendering that was made from it, so that references lead somewhere again."""
    ids = {stem: resource for resource, stem in stable_ids(like).items()}
    names = {stable: name for name, stable in _stable_names(stable_ids(like)).items()}
    return {ids.get(resource, resource): renamed(manifest, names) for resource, manifest in rendering.items()}


def _stable_names(ids: Mapping[ResourceId, ResourceId]) -> dict[str, str]:
    return {resource.name: stem.name + HASH for resource, stem in ids.items()}


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [renamed(item, names) for item in value]
    return names.get(value, value)
