"""What an ApplicationSet would generate for one of its applications, told without running its generators.

The elements of a list are read. Any other parameter is what the live Application shows in its place.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.domain.applications import Application
from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.domain.values import Json, dig

_PLACEHOLDER = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_LOGIC = re.compile(r"^-|-$|^(if|else|range|with|end|define|block|template)\b|^\$\w* *:?=")
_WORD = re.compile(r"\w[\w.]*")
_SOURCE_KEYS = ("source", "sources")


class Generated:
    def __init__(self, live: Application, application_set: Json) -> None:
        """`application_set` is the one that generated `live`."""
        self._live = live
        self._known = known = self._listed(application_set)
        self._inferred: dict[str, str] = {}
        self._whole: dict[str, str] = {}  # Texts that can be split among their parameters in more than one way.
        specs = [source.spec for source in live.sources]
        shown = {"name": live.key.name, "source": specs[0], "sources": specs, "namespace": live.namespace}
        for text, actual in _pairs(self._template(application_set), shown):
            pattern = _filled(text, known)
            if (values := _match(pattern, actual)) is not None:
                self._whole[pattern] = actual
                self._inferred = values | self._inferred

    def spec_in(self, application_set: Json) -> Json:
        listed = self._listed(application_set)
        if self._known and not listed:
            raise RenderError(f"no element of its list gives {self._live.key.name}", str(self._live.declared_in))
        changed = {name for name, value in self._known.items() if listed.get(name) != value}
        spec: Json = self._generated(self._template(application_set), listed, changed)
        if spec["name"] != self._live.key.name:
            raise RenderError(f"it would not generate {self._live.key.name}", str(self._live.declared_in))
        return spec | {"destination": {"namespace": spec["namespace"]}}

    def _generated(self, template: Any, listed: Mapping[str, str], changed: set[str]) -> Any:
        if isinstance(template, dict):
            return {key: self._generated(item, listed, changed) for key, item in template.items()}
        if isinstance(template, list):
            return [self._generated(item, listed, changed) for item in template]
        if not isinstance(template, str):
            return template
        pattern = _filled(template, listed)
        for name in _names(pattern):
            # What a function makes of an element is known only for the value that the element had.
            if changed.intersection(_WORD.findall(name)):
                raise self._cannot(f"what {{{{{name}}}}} would become")
            if pattern not in self._whole and name not in self._inferred:
                raise self._cannot(f"the value of {{{{{name}}}}}")
        return self._whole.get(pattern, _filled(pattern, self._inferred))

    def _template(self, application_set: Json) -> Json:
        """The parts that bear on the manifests."""
        spec = dig(application_set, "spec")
        if "source" in str(dig(spec, "templatePatch")):
            raise self._cannot("what templatePatch does to the sources")
        if any(dig(generator, "template", "spec", key) for generator in _generators(spec) for key in _SOURCE_KEYS):
            raise self._cannot("which generator's own template applies")
        template = {key: dig(spec, "template", "spec", key) for key in _SOURCE_KEYS}
        if logic := next(filter(_LOGIC.search, _names(str(template))), None):
            raise self._cannot(f"what {{{{{logic}}}}} does")
        return template | {
            "name": dig(spec, "template", "metadata", "name"),
            "namespace": dig(spec, "template", "spec", "destination", "namespace"),
        }

    def _listed(self, application_set: Json) -> dict[str, str]:
        """From each list, the one element that gives the application's name."""
        spec = dig(application_set, "spec")
        parameters: dict[str, str] = {}
        name = str(dig(spec, "template", "metadata", "name"))
        for generator in _generators(spec):
            listed = generator.get("elements")
            elements = [dict(_flattened(element)) for element in (listed if isinstance(listed, list) else [])]
            fitting = [e for e in elements if _match(_filled(name, e), self._live.key.name) is not None]
            if len(fitting) == 1:
                parameters |= fitting[0]
        return parameters

    def _cannot(self, what: str) -> UnsupportedSourceError:
        return UnsupportedSourceError(f"{self._live.declared_in}: SDO runs no generators, and cannot tell {what}")


def _generators(holder: object) -> Iterator[Json]:
    """The settings of each, those inside a matrix or a merge included."""
    generators = dig(holder, "generators")
    for generator in generators if isinstance(generators, list) else []:
        for settings in generator.values() if isinstance(generator, dict) else []:
            if isinstance(settings, dict):
                yield settings
                yield from _generators(settings)


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{name}.{key}" if name else key)
    else:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def _pairs(template: Any, actual: Any) -> Iterator[tuple[str, str]]:
    """Each text of the template, with what stands in its place. Argo CD leaves out an empty one."""
    if isinstance(template, dict):
        for key, item in template.items():
            yield from _pairs(item, dig(actual, key))
    elif isinstance(template, list) and isinstance(actual, list):
        for pair in zip(template, actual, strict=False):
            yield from _pairs(*pair)
    elif isinstance(template, str) and isinstance(actual, str | None):
        yield template, actual or ""


def _name(placeholder: str) -> str:
    """`{{env}}` and `{{ .env }}` are one parameter. A pipeline counts as a parameter of its own."""
    return " ".join(placeholder.split()).removeprefix(".")


def _names(text: str) -> list[str]:
    return list(map(_name, _PLACEHOLDER.findall(text)))


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda match: values.get(_name(match[1]), match[0]), text)


def _match(pattern: str, actual: str) -> dict[str, str] | None:
    """The parameters that have only one possible value; None if no values fit."""
    literals = _PLACEHOLDER.split(pattern)[::2]
    leftmost, mirrored = _gaps(literals, actual), _gaps([text[::-1] for text in reversed(literals)], actual[::-1])
    if leftmost is None or mirrored is None:
        return None
    pairs = zip(_names(pattern), leftmost, reversed(mirrored), strict=True)
    return {name: value for name, value, other in pairs if value == other[::-1]}


def _gaps(literals: list[str], actual: str) -> tuple[str, ...] | None:
    """Each stays on its line, and is as short as can be. Atomic groups keep a failing match from backtracking."""
    first, *rest = (*map(re.escape, literals[:-1]), re.escape(literals[-1]) + r"\Z")
    match = re.match(first + "".join(f"(?>(.*?){literal})" for literal in rest), actual)
    return match.groups() if match else None
