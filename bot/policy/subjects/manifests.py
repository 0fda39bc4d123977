"""Whole resources, and their single fields."""

from collections.abc import Iterator

from bot.domain.resources import FieldChange
from bot.manifests.paths import leaves
from bot.policy.subjects.scene import Scene, Subject, container_in


def resources(scene: Scene) -> Iterator[Subject]:
    return (Subject((root.resource, ""), "", root.value) for root in scene.changed)


def fields(scene: Scene) -> Iterator[Subject]:
    for root in scene.changed:
        for path, value in leaves(root.value):
            if value not in (None, {}, []):
                named = FieldChange(resource=root.resource, path=path, old=None, new=None)
                owner = root.resource, container_in(path)
                yield Subject(owner, f"`{named.short_field}`", value, {"path": named.field}, key=path)
