"""The outside world, as the command line wired it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bot.diagnosis.redaction import Redactor
from bot.domain.ports import Applications, Environment, Forge, Model, RemoteRenderer, Repositories, Templater


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Services:
    applications: Applications
    environment: Environment
    forge: Forge
    repositories: Repositories
    templater: Templater
    model: Model | None
    redactor: Redactor
    records: Path
    home: str | None = None  # Of kb/, policies/ and the state; else each application's own repository.
    dry_run: bool = False
    remote_renderer: RemoteRenderer | None = None
    now: Callable[[], datetime] = utc_now
