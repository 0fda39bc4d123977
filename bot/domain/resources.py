"""Kubernetes objects, their identities, and changes to their fields."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from bot.domain.values import Json, Value, dig


class ResourceId(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, manifest: Json, default_namespace: str = "") -> Self:
        return cls(
            manifest.get("apiVersion", "").rpartition("/")[0],
            manifest["kind"],
            dig(manifest, "metadata", "namespace") or default_namespace,
            dig(manifest, "metadata", "name") or dig(manifest, "metadata", "generateName", default=""),
        )

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


Rendering = Mapping[ResourceId, Json]
"""An application's manifests as Argo CD would apply them."""

FieldPath = tuple[str, ...]
"""Keys from the top of a manifest; empty for the whole resource.

A list item is `[NAME]` where the items have distinct names, so that it survives reordering, else `[INDEX]`.
"""


class FieldChange(Value):
    """`old` or `new` is None where the field is absent: Kubernetes reads null the same way."""

    resource: ResourceId
    path: FieldPath
    old: Any
    new: Any

    @property
    def reversed(self) -> Self:
        return self.but(old=self.new, new=self.old)

    @property
    def name(self) -> str:
        """Of the key, item or resource itself."""
        return self.path[-1].strip("[]") if self.path else self.resource.name

    @property
    def field(self) -> str:
        return "".join(key if key.startswith("[") else f".{key}" for key in self.path).removeprefix(".")

    @property
    def short_field(self) -> str:
        """Without the way down to a pod's container: `env[PORT]`, `resources.limits.memory`."""
        field = re.sub(r"^spec\.(jobTemplate\.spec\.)?template\.spec\.(containers\[[^]]*]\.)?", "", self.field)
        return re.sub(r"(?<=])\.value$", "", field)
