"""A place in a manifest. Whatever is absent or of the wrong type reads as empty: that is the schema's to report."""

import re
from dataclasses import dataclass
from typing import Any

from bot.domain.resources import FieldChange, FieldPath, ResourceId
from bot.domain.values import dig
from bot.manifests.paths import is_item, steps_of

Port = int | str
_NUMBER = re.compile(r"[0-9]{1,9}")


@dataclass(slots=True, eq=False)
class Field:
    resource: ResourceId
    path: FieldPath
    value: Any
    position: int = 0
    """Of the innermost list item on the path."""

    def at(self, *keys: str) -> "Field":
        return Field(self.resource, self.path + keys, dig(self.value, *keys), self.position)

    def each(self, *keys: str) -> list["Field"]:
        items = dig(self.value, *keys)
        if not isinstance(items, list):
            return []
        steps = enumerate(steps_of(items))
        return [Field(self.resource, (*self.path, *keys, step), items[index], index) for index, step in steps]

    def entries(self, *keys: str) -> dict[str, "Field"]:
        mapping = self.at(*keys)
        return {key: mapping.at(key) for key in mapping.value} if isinstance(mapping.value, dict) else {}

    def text(self, *keys: str) -> str:
        value = dig(self.value, *keys)
        return str(value) if isinstance(value, str | int | float) else ""

    def texts(self, *keys: str) -> list[str]:
        return [item.text() for item in self.each(*keys)]

    def labels(self, *keys: str) -> dict[str, str]:
        return {key: entry.text() for key, entry in self.entries(*keys).items()}

    def number(self, *keys: str) -> int | None:
        text = self.text(*keys)
        return int(text) if _NUMBER.fullmatch(text) else None

    def port(self, *keys: str) -> Port:
        """A number or a name; empty if there is neither."""
        number = self.number(*keys)
        return self.text(*keys) if number is None else number or ""

    def becomes(self, new: Any) -> FieldChange:
        path = self.path
        if path[-1] == "name" and is_item(path[-2]):  # Once renamed, the item is not found by its old name.
            path = (*path[:-2], f"[{self.position}]", "name")
        return FieldChange(resource=self.resource, path=path, old=self.value, new=new)
