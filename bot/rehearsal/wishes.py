"""The shape of policies/rehearsal.yaml."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from bot.domain.applications import AppKey
from bot.domain.values import Json, Value, dig
from bot.policy.policies import Policies

FILE = "rehearsal.yaml"


def _named(manifest: Json) -> Json:
    names = (manifest.get("apiVersion"), manifest.get("kind"), dig(manifest, "metadata", "name"))
    if not all(name and isinstance(name, str) for name in names):
        raise ValueError("a fixture needs `apiVersion`, `kind` and `metadata.name`")
    return manifest


def _unless_random(value: object) -> object:
    return None if value == "random" else value


Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$")]
Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]+$")]


class Wishes(Value):
    """For one application."""

    secrets: dict[Name, dict[Key, Annotated[str | None, BeforeValidator(_unless_random)]]] = Field(default_factory=dict)
    fixtures: tuple[Annotated[Json, AfterValidator(_named)], ...] = ()
    start_seconds: int = Field(120, ge=10, le=1800)


class RehearsalFile(Value):
    format: Literal[1] = 1
    applications: dict[str, Wishes] = Field(default_factory=dict)


def of(policies: Policies, key: AppKey) -> Wishes:
    applications = policies.file(FILE, RehearsalFile).value.applications
    return applications.get(str(key)) or applications.get(key.name) or Wishes()
