"""A home repository's policies/, over the packaged defaults."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, field_validator

from bot.domain.applications import AppKey
from bot.domain.limits import Limits
from bot.domain.values import Json, Value
from bot.policy.user_files import Model, UserFile, UserFileError, load_user_file, settings_of

# The wheel carries the defaults inside the package; a checkout keeps them at its top.
_PACKAGED = Path(__file__).parent / "defaults"
DEFAULTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "policies"

Reader = Callable[[str], bytes | None]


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
        if isinstance(value, bool) or str(value).endswith(".000"):
            raise ValueError(f"{value} could be read in two ways; write only digits")
        return value


class Policies:
    """Raises UserFileError for an invalid file. That stops SDO: guessing could allow too much."""

    def __init__(self, read: Reader) -> None:
        """`read` gives a file of the repository by its path, or None."""
        self._read = read
        self._files: dict[str, UserFile[Any]] = {}
        self.repair = self.file("applications.yaml", ApplicationsFile).value.repair
        self.limits: Limits = self.file("limits.yaml", LimitsFile).value

    def opts_in(self, key: AppKey) -> bool:
        return any(fnmatchcase(str(key) if "/" in pattern else key.name, pattern) for pattern in self.repair)

    def file(self, name: str, shape: type[Model]) -> UserFile[Model]:
        """The top-level settings that it leaves out are those of the packaged file of that name."""
        if name not in self._files:
            paths = (f"policies/{name}", f"policies/{name.replace('.yaml', '.yml')}")
            found = {path: content for path in paths if (content := self._read(path)) is not None}
            if len(found) > 1:
                raise UserFileError(f"{paths[1]} exists too; keep one", paths[0])
            path, content = found.popitem() if found else (paths[0], b"")
            self._files[name] = load_user_file(path, content, shape, _defaults(name))
        return self._files[name]


@cache
def _defaults(name: str) -> Json:
    return settings_of(name, (DEFAULTS / name).read_bytes())


def load_policies(read: Reader) -> Policies:
    return Policies(read)
