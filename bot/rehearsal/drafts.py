"""A manifest on its way into the copy, with a record of what it loses."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bot.diagnosis.topology.fields import Field
from bot.domain.resources import FieldChange, FieldPath, ResourceId
from bot.domain.values import Json
from bot.manifests.paths import with_value


class Omission(NamedTuple):
    """Something of production's that a rehearsal drops or alters."""

    resource: ResourceId
    path: FieldPath
    what: str
    """Completes "the copy has no ..."."""
    needed: bool = False
    """Whether pods may fail for want of it."""

    def touched_by(self, change: FieldChange) -> bool:
        shared = min(len(self.path), len(change.path))
        return change.resource == self.resource and change.path[:shared] == self.path[:shared]


class Draft:
    def __init__(self, resource: ResourceId, manifest: Json) -> None:
        self.manifest = manifest
        self.root = Field(resource, (), manifest)  # Stays as production has it.
        self.omissions: list[Omission] = []

    def put(self, field: Field, value: Any) -> None:
        """For what makes no difference to a verdict."""
        self.manifest = with_value(self.manifest, field.path, value)

    def replace(self, field: Field, value: Any, what: str, *, needed: bool = False) -> None:
        self.omissions.append(Omission(field.resource, field.path, what, needed))
        self.put(field, value)

    def drop(self, holder: Field, keys: str, what: str, *, needed: bool = False) -> None:
        for field in map(holder.at, keys.split()):
            if field.value:
                self.replace(field, None, what, needed=needed)

    def drop_entries(self, mapping: Field, unwanted: Callable[[str], object], what: str) -> None:
        for key, field in mapping.entries().items():
            if unwanted(key):
                self.replace(field, None, what)
