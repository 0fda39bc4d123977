"""Validates manifests against the cluster's own OpenAPI documents, which takes no write verb."""

import json
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any

from jsonschema_rs import Draft4Validator, ValidationError, ValidationErrorKind

from bot.domain.ports import Environment
from bot.domain.resources import Rendering
from bot.domain.values import Json, dig
from bot.manifests.formats import FORMATS, name_problems
from bot.manifests.generated import without_hashes
from bot.manifests.openapi import PATTERNS, schema_for

_LONGEST_SHOWN = 60


class Schemas:
    """Reads each document once. Make a new one to see custom resources that were defined since."""

    def __init__(self, environment: Environment) -> None:
        self._document = cache(environment.openapi)
        self._compiled = cache(self._compile)

    def new_problems(self, before: Rendering, after: Rendering) -> tuple[list[str], set[str]]:
        """What a change brings in, and the changed kinds that have no schema. The cluster lives with the rest."""
        old, new = without_hashes(before), without_hashes(after)
        found, unknown = [], set()
        for resource in (resource for resource, manifest in new.items() if repr(manifest) != repr(old.get(resource))):
            if (problems := self.problems(new[resource])) is None:
                unknown.add(resource.kind)
            known = self.problems(old[resource]) or [] if problems and resource in old else []
            found += [f"{resource}: {problem}" for problem in problems or [] if problem not in known]
        return found, unknown

    def problems(self, manifest: Json) -> list[str] | None:
        """None if the cluster has no usable schema for this kind. No message quotes a Secret's data."""
        if not manifest.get("apiVersion"):
            return ["apiVersion: is required"]
        if (compiled := self._compiled(manifest["apiVersion"], manifest["kind"])) is None:
            return None
        schema, validator = compiled
        # The server ignores a status that is applied, and reads null as absent.
        applied = _without_nulls(manifest | {"status": None})
        found = (
            message
            for error in validator.iter_errors(applied)
            for message in _messages(error, schema, secret=manifest["kind"] == "Secret")
        )
        return sorted({*found, *name_problems(manifest)})

    def _compile(self, api_version: str, kind: str) -> tuple[Json, Draft4Validator] | None:
        if (schema := schema_for(self._document(api_version) or {}, api_version, kind)) is None:
            return None
        try:
            return schema, Draft4Validator(schema, formats=FORMATS, pattern_options=PATTERNS)
        except ValidationError:
            return None  # Go is more lenient with a custom resource's schema than JSON Schema is.


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _messages(error: ValidationError, schema: Json, *, secret: bool) -> Iterator[str]:
    path = error.instance_path
    shown = "the value" if secret and path[:1] in (["data"], ["stringData"]) else _shown(error.instance)
    match error.kind:
        case ValidationErrorKind.Required(field):
            yield f"{_dotted([*path, field])}: is required"
        case ValidationErrorKind.AdditionalProperties(unexpected):
            known = dig(schema, *map(str, error.schema_path[:-1]), "properties", default={})
            for field in unexpected:
                guess = "".join(f"; did you mean {name}?" for name in get_close_matches(field, known, n=1))
                yield f"{_dotted([*path, field])}: unknown field{guess}"
        case ValidationErrorKind.Type(types):
            expected = " or ".join(f"{'an' if name[0] in 'aio' else 'a'} {name}" for name in types if name != "null")
            yield f"{_dotted(path)}: {shown} is not {expected}"
        case ValidationErrorKind.Format(name):
            yield f"{_dotted(path)}: {shown} is not {'valid' if name == 'base64' else 'a valid'} {name}"
        case ValidationErrorKind.Enum(options):
            yield f"{_dotted(path)}: {shown} is not one of {', '.join(str(o) for o in options if o != '')}"
        case (
            ValidationErrorKind.AnyOf() | ValidationErrorKind.OneOfNotValid() | ValidationErrorKind.OneOfMultipleValid()
        ):
            yield f"{_dotted(path)}: {shown} does not fit its allowed forms"
        case _:
            yield f"{_dotted(path)}: {error.message}"


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _dotted(path: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
