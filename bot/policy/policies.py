"""A home repository's policies/, over the packaged defaults."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, NonNegativeInt, PositiveInt, field_validator

from bot.domain.applications import AppKey
from bot.domain.caps import Caps
from bot.domain.limits import Limits
from bot.domain.values import Json, Value
from bot.policy.user_files import Model, UserFile, UserFileError, load_user_file, settings_of

# The wheel carries the defaults inside the package; a checkout keeps them at its top.
_PACKAGED = Path(__file__).parent / "defaults"
DEFAULTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "policies"
# What grades a repair, reviews it, or runs with the repository's credentials. No setting opens these.
PROTECTED = re.compile(
    r"(?i)(kb|policies|\.github|\.gitea|\.forgejo|\.circleci|\.buildkite|\.woodpecker)/"
    r"|(.*/)?(CODEOWNERS|Jenkinsfile|\.gitmodules|\.gitattributes|\.(gitlab-ci|drone|woodpecker)\.ya?ml)$"
)

Reader = Callable[[str], bytes | None]
Mode = Literal["propose", "observe", "new", "paused", "ignore"]
Settings = TypeVar("Settings", bound=Value)


def _name_pattern(text: str) -> str:
    """One that can match nothing would leave its application unwatched, in silence."""
    if not re.fullmatch(r"(?a)[\w.*?\[\]!/\-]+", text):
        raise ValueError(f"{text!r} is not `name` or `namespace/name`")
    return text


def _path_pattern(text: str) -> str:
    if not text or re.search(r"[\\,“”]| - ", text):
        raise ValueError(f"{text!r} is not one path, such as apps/shop or */values.yaml")
    return text.removeprefix("./").strip("/")


NamePattern = Annotated[str, AfterValidator(_name_pattern)]
PathPattern = Annotated[str, AfterValidator(_path_pattern)]


class Paths(Value):
    edit: tuple[PathPattern, ...] = ("*",)
    never_edit: tuple[PathPattern, ...] = ()


class ApplicationsFile(Paths):
    format: Literal[1]
    paused: bool
    auto_merge: tuple[NamePattern, ...]
    repair: tuple[NamePattern, ...]
    observe: tuple[NamePattern, ...]
    per_application: dict[NamePattern, Paths]


class _Numbers(Value):
    @field_validator("*", mode="before")
    @classmethod
    def _unambiguous(cls, value: object) -> object:
        if isinstance(value, bool | float) or (isinstance(value, str) and "." in value):
            raise ValueError("should be a whole number; write only digits")
        return value


class SomeLimits(_Numbers):
    """Only the settings that are written count."""

    attempts: NonNegativeInt = 0
    steps: PositiveInt = 1
    tokens: PositiveInt = 1
    seconds: PositiveInt = 1
    settle_seconds: NonNegativeInt = 0


class LimitsFile(Limits, Caps, _Numbers):
    format: Literal[1]
    per_application: dict[NamePattern, SomeLimits]


class Policies:
    """Raises UserFileError for an invalid file. That stops SDO: guessing could allow too much."""

    def __init__(self, read: Reader, *, paused: bool = False) -> None:
        """`read` gives a file of the repository by its path, or None."""
        self._read = read
        self._files: dict[str, UserFile[Any]] = {}
        self._applications = self.file("applications.yaml", ApplicationsFile)
        self.limits = self.file("limits.yaml", LimitsFile).value
        self.paused = paused or self._applications.value.paused

    def mode(self, key: AppKey) -> Mode:
        file = self._applications.value
        if not (file.repair or file.observe):
            return "new"
        if not names((*file.repair, *file.observe), key):
            return "ignore"
        return "paused" if self.paused else "observe" if names(file.observe, key) else "propose"

    def may_merge(self, key: AppKey) -> bool:
        return self.mode(key) == "propose" and names(self._applications.value.auto_merge, key)

    def limits_of(self, key: AppKey) -> Limits:
        return _overridden(self.limits, self.limits.per_application, key)

    def paths_of(self, key: AppKey) -> Paths:
        """An application's own `edit` replaces the general one; every `never_edit` holds."""
        file = self._applications.value
        own = (paths for pattern, paths in file.per_application.items() if names([pattern], key))
        never = tuple(pattern for paths in (file, *own) for pattern in paths.never_edit)
        return Paths(edit=_overridden(file, file.per_application, key).edit, never_edit=never)

    def off_limits(self, key: AppKey, path: str) -> str | None:
        """Why a repair may not edit this file."""
        if PROTECTED.match(path):
            return f"A repair may not touch `{path}`."
        paths = self.paths_of(key)
        if _covers(paths.never_edit, path):
            return f"`never_edit` in {self._applications.path} covers `{path}`."
        return None if _covers(paths.edit, path) else f"`edit` in {self._applications.path} does not cover `{path}`."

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


def names(patterns: Iterable[str], key: AppKey) -> bool:
    return any(fnmatchcase(str(key) if "/" in pattern else key.name, pattern) for pattern in patterns)


def _covers(patterns: Iterable[str], path: str) -> bool:
    """A folder covers what is in it, and `*/` or `**/` may stand for no folder at all."""
    return any(
        fnmatchcase(f"{root}{path}/", f"{form}/*")
        for pattern in patterns
        for form in (pattern, pattern.replace("/**/", "/"))
        for root in ("", "/")
    )


def _overridden(general: Settings, particular: Mapping[str, Value], key: AppKey) -> Settings:
    """Of two entries that name the application, the later wins."""
    for pattern, settings in particular.items():
        if names([pattern], key):
            general = general.but(**settings.model_dump(exclude_unset=True))
    return general


@cache
def _defaults(name: str) -> Json:
    return settings_of(name, (DEFAULTS / name).read_bytes())
