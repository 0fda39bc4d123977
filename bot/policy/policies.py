"""A home repository's policies/, over the packaged defaults."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import yaml
from pydantic import AfterValidator, ValidationError, field_validator

from bot.domain.applications import AppKey
from bot.domain.errors import PermanentError
from bot.domain.limits import Limits
from bot.domain.values import Json, Value

# The wheel carries the defaults inside the package; a checkout keeps them at its top.
_PACKAGED = Path(__file__).parent / "defaults"
DEFAULTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "policies"
MAX_BYTES = 256_000

Reader = Callable[[str], bytes | None]
File = TypeVar("File", bound=Value)


class PolicyError(PermanentError):
    """An invalid policy stops SDO for the applications under it: guessing could allow too much."""


def _name_pattern(text: str) -> str:
    """One that can match nothing would leave its application unwatched, in silence."""
    if not re.fullmatch(r"(?a)[\w.*?\[\]!/\-]+", text):
        raise ValueError(f"{text!r} is not `name` or `namespace/name`")
    return text


class ApplicationsFile(Value):
    format: Literal[1]
    repair: tuple[Annotated[str, AfterValidator(_name_pattern)], ...]


class LimitsFile(Limits):
    format: Literal[1]

    @field_validator("*", mode="before")
    @classmethod
    def _unambiguous(cls, value: object) -> object:
        if isinstance(value, str) and value.endswith(".000"):
            raise ValueError(f"{value} could be read in two ways; write only digits")
        return value


class Policies(Value):
    repair: tuple[str, ...]
    limits: Limits

    def opts_in(self, key: AppKey) -> bool:
        return any(fnmatchcase(str(key) if "/" in pattern else key.name, pattern) for pattern in self.repair)


def load_policies(read: Reader) -> Policies:
    """`read` gives a file of the repository by its path, or None."""
    return Policies(
        repair=_load("applications.yaml", ApplicationsFile, read).repair,
        limits=_load("limits.yaml", LimitsFile, read),
    )


def _load(name: str, shape: type[File], read: Reader) -> File:
    path = f"policies/{name}"
    found = {p: content for p in (path, path.replace(".yaml", ".yml")) if (content := read(p)) is not None}
    if len(found) > 1:
        raise PolicyError(f"{' and '.join(found)} both exist; keep one")
    path, content = found.popitem() if found else (path, b"")
    settings, lines = _parse(path, content)
    defaults, _ = _parse(name, (DEFAULTS / name).read_bytes())
    try:
        return shape.model_validate(defaults | settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = str(error["loc"][0])
        cause = {
            "extra_forbidden": f"no such setting; there are {', '.join(shape.model_fields)}",
            "tuple_type": "should be a list, such as [shop, billing]",
        }.get(error["type"], error["msg"].removeprefix("Value error, "))
        raise PolicyError(f"{path}:{lines.get(key, 1)}: {key}: {cause}") from invalid


def _documents(path: str, content: bytes) -> list[yaml.Node]:
    if len(content) > MAX_BYTES:
        raise PolicyError(f"{path}: larger than {MAX_BYTES:,} bytes")
    try:
        return [node for node in yaml.compose_all(content, yaml.SafeLoader) if not _is_null(node)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ' (put names that start with * in quotes: "*")' if "alias" in str(error) else ""
        if "\N{NO-BREAK SPACE}".encode() in content:
            hint += " (the file holds a no-break space, which YAML does not take for a space)"
        raise PolicyError(f"{path}:{line}: {error.problem}{hint}") from error
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise PolicyError(f"{path}:{line}: not text in UTF-8 ({error.reason})") from error
    except RecursionError as error:
        raise PolicyError(f"{path}: nested too deeply") from error


def _parse(path: str, content: bytes) -> tuple[Json, dict[str, int]]:
    """The settings that have a value, and their lines. Scalars stay text: an application may be called `no`."""
    settings: Json = {}
    lines: dict[str, int] = {}
    for document in _documents(path, content):
        if not isinstance(document, yaml.MappingNode):
            raise PolicyError(f"{path}:{document.start_mark.line + 1}: expected `setting: value` lines")
        for key, node in document.value:
            name, line = str(_scalar(key)), key.start_mark.line + 1
            if name in lines:
                raise PolicyError(f"{path}:{line}: {name} is already set on line {lines[name]}")
            lines[name] = line
            if isinstance(node, yaml.SequenceNode):
                settings[name] = [_scalar(item) for item in node.value]
            elif not _is_null(node):
                settings[name] = 1 if (name, node.value) == ("format", "1") else _scalar(node)
    return settings, lines


def _scalar(node: yaml.Node) -> str | None:
    return node.value if isinstance(node, yaml.ScalarNode) else None


def _is_null(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"
