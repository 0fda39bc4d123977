"""What SDO needs to know of an Argo CD Application."""

import re
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from bot.domain.resources import ResourceId
from bot.domain.values import Json, Value

Revisions = tuple[str, ...]
"""One commit, or chart version, for each source of an application."""


class AppKey(NamedTuple):
    namespace: str
    name: str
    instance: str = "default"

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Source(Value):
    """One of `spec.sources`. The tool blocks keep Argo CD's own spelling."""

    repo_url: str
    path: str | None = None
    chart: str | None = None
    target_revision: str = "HEAD"
    ref: str | None = None
    helm: Json | None = None
    kustomize: Json | None = None
    directory: Json | None = None
    plugin: Json | None = None

    @property
    def repository(self) -> str | None:
        """`owner/name` from any form of Git URL; None for a chart or OCI repository."""
        if self.chart or self.repo_url.startswith("oci://"):
            return None
        return "/".join(re.split("[/:]", self.repo_url.rstrip("/").removesuffix(".git"))[-2:])


class Operation(Value):
    """The running or latest sync."""

    phase: str
    message: str
    revisions: Revisions
    started_at: datetime | None
    finished_at: datetime | None
    retries: int
    failures: tuple[tuple[ResourceId, str], ...]


class Condition(Value):
    type: str
    message: str
    since: datetime | None


class Deployed(Value):
    revisions: Revisions
    at: datetime | None


class Application(Value):
    key: AppKey
    sources: tuple[Source, ...]
    namespace: str = Field(description="Where resources go that name no namespace.")
    project: str = "default"
    local: bool = Field(True, description="Whether it runs on the cluster that SDO reads.")
    auto_sync: bool = False
    health: str = "Unknown"
    health_since: datetime | None = None
    sync: str = "Unknown"
    revisions: Revisions = Field((), description="Last compared, not necessarily deployed.")
    operation: Operation | None = None
    conditions: tuple[Condition, ...] = ()
    history: tuple[Deployed, ...] = Field((), description="Successful syncs, oldest first.")
    resources: tuple[ResourceId, ...] = ()

    @property
    def attempted(self) -> Revisions:
        """Out of sync, Argo CD has only compared its newest revision; its last sync says what it tried."""
        return self.operation.revisions if self.operation and self.sync == "OutOfSync" else self.revisions
