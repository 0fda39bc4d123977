"""Checks values against a description, and gives them the shape that it asks for."""

import json
from typing import Any

import jsonschema_rs

from bot.domain.values import Json

BLANKS: Json = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
BLANK_FORMATS = {
    "date-time": "2020-01-01T00:00:00Z",
    "email": "nobody@example.invalid",
    "uri": "https://example.invalid/",
}


class ViolationError(Exception):
    """Something that GitHub's description does not allow."""


class Schemas:
    def __init__(self, description: Json) -> None:
        self.operations: dict[str, Json] = description["operations"]
        self._components = description["components"]
        self._validators: dict[str, jsonschema_rs.Validator] = {}

    def check(self, schema: Json, value: Any, what: str) -> None:
        key = json.dumps(schema)
        if key not in self._validators:
            whole = {**schema, "components": self._components}
            self._validators[key] = jsonschema_rs.validator_for(whole, validate_formats=True)
        for error in self._validators[key].iter_errors(value):
            place = "/".join(map(str, error.instance_path))
            raise ViolationError(f"{what} at /{place}: {error.message[-300:]}")

    def shape(self, schema: Json, value: Any) -> Any:
        """Blanks for the required fields that are missing, and none of the fields that the schema lacks.

        So one view of a pull request serves for a webhook, a single read, and the shorter form in a list.
        """
        if not isinstance(value, dict | list):
            return value
        parts = self._parts(schema)
        if isinstance(value, list):
            items = {"allOf": [part["items"] for part in parts if "items" in part]}
            return [self.shape(items, item) for item in value]
        fields = self.fields(schema)
        required = {name for part in parts for name in part.get("required", [])}
        return {
            name: self.shape(field, value[name] if name in value else self._blank(field))
            for name, field in fields.items()
            if name in value or name in required
        }

    def fields(self, schema: Json) -> dict[str, Json]:
        fields: dict[str, Json] = {}
        for part in self._parts(schema):
            for name, field in part.get("properties", {}).items():
                fields.setdefault(name, {"allOf": []})["allOf"].append(field)
        return fields

    def _blank(self, schema: Json) -> Any:
        if self._allows_null(schema):
            return None
        merged = {key: value for part in self._parts(schema) for key, value in part.items()}
        if "enum" in merged:
            return merged["enum"][0]
        kind = merged["type"][0] if isinstance(merged["type"], list) else merged["type"]
        return BLANK_FORMATS.get(merged.get("format", ""), BLANKS[kind])

    def _allows_null(self, schema: Json) -> bool:
        schema = self._follow(schema)
        if choices := _choices(schema):
            return any(map(self._allows_null, choices))
        own = "null" in schema.get("type", "null") and None in schema.get("enum", [None])
        return own and all(map(self._allows_null, schema.get("allOf", [])))

    def _parts(self, schema: Json) -> list[Json]:
        """The schemas that apply together, taking the first that is not null wherever there is a choice."""
        schema = self._follow(schema)
        choices = [each for each in _choices(schema) if each.get("type") != "null"]
        nested = [*schema.get("allOf", []), *choices[:1]]
        return [schema, *(part for each in nested for part in self._parts(each))]

    def _follow(self, schema: Json) -> Json:
        return self._components["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _choices(schema: Json) -> list[Json]:
    return [*schema.get("anyOf", []), *schema.get("oneOf", [])]
