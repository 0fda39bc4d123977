"""Turns a cluster's OpenAPI document into JSON Schemas that judge as its API server does.

The document says too little in some places (unknown fields, quantities, names) and too much in others (fields
that are called required, but that the server fills in).
"""

from typing import Any

from jsonschema_rs import Draft4Validator, RegexOptions, ValidationError

from bot.domain.values import Json, dig

PATTERNS = RegexOptions()
"""Matches in linear time, as Go does."""

_BUILT_IN = ("io.k8s.api", "io.k8s.kube-aggregator.")
_OPTIONAL_IN_PRACTICE = {
    ("PreferredSchedulingTerm", "preference"),
    ("PriorityClass", "value"),
    ("RoleRef", "apiGroup"),
    ("StatefulSetSpec", "serviceName"),
}
_LABELS: Json = {"additionalProperties": {"type": "string", "format": "label value"}}
_REFINEMENTS: dict[tuple[str, str], Json] = {
    ("Container", "name"): {"format": "DNS label"},
    ("ContainerPort", "name"): {"format": "port name"},
    ("ObjectMeta", "labels"): _LABELS,
    ("ServicePort", "name"): {"format": "DNS label"},
    ("Volume", "name"): {"format": "DNS label"},
}
_CONSTRAINTS = frozenset(
    {"type", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
)
_FORMATS: dict[str, Json] = {
    "byte": {"format": "base64"},
    "int32": {"minimum": -(2**31), "maximum": 2**31 - 1},
}
_ENVELOPE: Json = {"apiVersion": {}, "kind": {}, "metadata": {}}


def schema_for(document: Json, api_version: str, kind: str) -> Json | None:
    group, _, version = api_version.rpartition("/")
    components = dig(document, "components", "schemas", default={})
    for name, component in components.items():
        if {"group": group, "version": version, "kind": kind} in component.get("x-kubernetes-group-version-kind", []):
            converter = _Converter(components)
            return converter.convert({"$ref": name}, name) | {"definitions": converter.definitions}
    return None


class _Converter:
    def __init__(self, components: Json) -> None:
        self._components = components
        self.definitions: Json = {}

    def convert(self, node: Json, owner: str, *, closed: bool = True) -> Json:
        """Branches of `anyOf` and its kin mention only some fields, and so are not `closed` to the others."""
        if "$ref" in node:
            return self._reference(node["$ref"].rpartition("/")[2])
        schema = _FORMATS.get(node.get("format", ""), {}) | {key: node[key] for key in _CONSTRAINTS & node.keys()}
        if "pattern" in node and _is_portable(node["pattern"]):
            schema["pattern"] = node["pattern"]
        if node.get("x-kubernetes-int-or-string") or node.get("format") == "int-or-string":
            return schema | {"type": ["integer", "string"]}
        if node.get("nullable") and "type" in node:
            schema["type"] = [node["type"], "null"]
        if "enum" in node and owner.startswith(_BUILT_IN):
            # Go cannot tell an empty string from an absent one.
            schema["enum"] = list(dict.fromkeys([*node["enum"], ""]))
        for key in {"allOf", "anyOf", "oneOf"} & node.keys():
            schema[key] = [self.convert(branch, owner, closed=False) for branch in node[key]]
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                schema[key] = self.convert(node[key], owner, closed=closed)
        return schema | self._fields(node, owner, closed=closed)

    def _reference(self, name: str) -> Json:
        if name.endswith(".resource.Quantity"):
            return {"type": ["number", "string"], "format": "quantity"}
        if name not in self.definitions:
            self.definitions[name] = {}  # Some definitions contain themselves.
            self.definitions[name] = self.convert(self._components.get(name, {}), name)
        return {"allOf": [{"$ref": f"#/definitions/{name}"}]}

    def _fields(self, node: Json, owner: str, *, closed: bool) -> Json:
        built_in = owner.startswith(_BUILT_IN)
        type_name = owner.rpartition(".")[2] if built_in else ""
        fields = {
            key: self.convert(field, owner, closed=closed) | _REFINEMENTS.get((type_name, key), {})
            for key, field in node.get("properties", {}).items()
        }
        schema: Json = {"properties": _ENVELOPE | fields if node.get("x-kubernetes-embedded-resource") else fields}
        required = [
            key
            for key in node.get("required", [])
            if not _has_default(dig(node, "properties", key, "default"), built_in=built_in)
            and (type_name, key) not in _OPTIONAL_IN_PRACTICE
        ]
        if required:
            schema["required"] = required
        if (
            closed
            and fields
            and not node.get("x-kubernetes-preserve-unknown-fields")
            and "additionalProperties" not in node
        ):
            schema["additionalProperties"] = False
        return schema


def _is_portable(pattern: str) -> bool:
    """Patterns are written for Go. The few that JSON Schema cannot read go unchecked."""
    try:
        Draft4Validator({"pattern": pattern}, pattern_options=PATTERNS)
    except ValidationError:
        return False
    return True


def _has_default(default: Any, *, built_in: bool) -> bool:
    """Built-in types list Go's zero values as defaults, though the server refuses them."""
    return bool(default) if built_in else default is not None
