"""One Compose file. Every scalar stays the text that was written, and knows its line."""

from dataclasses import dataclass
from typing import Any, Self

import yaml

from bot.deployment.compose.variables import Variables
from bot.domain.errors import RenderError
from bot.domain.values import Json
from bot.manifests.yaml import load_all


class Text(str):
    file: str
    line: int

    @classmethod
    def at(cls, text: str, file: str, line: int) -> Self:
        placed = cls(text)
        placed.file, placed.line = file, line
        return placed


@dataclass(frozen=True)
class Override:
    """Replaces what earlier files say instead of joining it: `!override`, or with no value `!reset`."""

    value: Any


def mistake(cause: str, near: str) -> RenderError:
    return RenderError(cause, near.file, near.line) if isinstance(near, Text) else RenderError(cause)


def documents(text: str, path: str, variables: Variables) -> list[Json]:
    load_all(text, path)  # For its errors and limits only: Kubernetes types scalars and merges keys in other ways.
    nodes = _Nodes(path, variables)
    return [nodes.mapping(node) for node in yaml.compose_all(text, yaml.CSafeLoader) if node.value != ""]


@dataclass(frozen=True)
class _Nodes:
    path: str
    variables: Variables

    def mapping(self, node: yaml.Node) -> Json:
        own: Json = {}
        merged: Json = {}
        if not isinstance(node, yaml.MappingNode):
            raise RenderError("expected `setting: value` lines", self.path, node.start_mark.line + 1)
        for key, item in node.value:
            name = Text.at(key.value, self.path, key.start_mark.line + 1)
            if name in own:
                raise mistake(f"{name} is set twice", name)
            if name == "<<":
                for source in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    merged = self.mapping(source) | merged
            else:
                own[name] = self._value(item)
        return merged | own

    def _value(self, node: yaml.Node) -> Any:
        if node.tag in ("!reset", "!override"):
            return Override(self._untagged(node) if node.tag == "!override" else None)
        return self._untagged(node)

    def _untagged(self, node: yaml.Node) -> Any:
        place = self.path, node.start_mark.line + 1
        if isinstance(node, yaml.ScalarNode):
            is_null = node.tag == "tag:yaml.org,2002:null"
            return None if is_null else Text.at(self.variables.expand(node.value, *place), *place)
        return list(map(self._value, node.value)) if isinstance(node, yaml.SequenceNode) else self.mapping(node)


def merge(earlier: Any, later: Any) -> Any:
    if isinstance(later, Override):
        return merge(None, later.value)
    if isinstance(later, dict):
        joined = dict(earlier) if isinstance(earlier, dict) else {}
        for key, item in later.items():
            joined[key] = merge(joined.get(key), item)
            if item == Override(None):
                del joined[key]
        return joined
    if isinstance(later, list):
        return [*(earlier if isinstance(earlier, list) else ()), *(merge(None, item) for item in later)]
    return earlier if later is None else later
