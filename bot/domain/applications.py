"""What SDO needs to know of an Argo CD Application."""

import re
from datetime import datetime
from typing import Any, NamedTuple, Self

from pydantic import Field

from bot.domain.resources import ResourceId
from bot.domain.values import Json, Value, dig

Revisions = tuple[str, ...]
"""One commit, or chart version, for each source of an application."""

TOOLS = ("helm", "kustomize", "directory", "plugin")
_FREE_FORM = ("valuesObject", "commonLabels", "commonAnnotations")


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

    @classmethod
    def all_in(cls, spec: object) -> tuple[Self, ...]:
        """From `sources` or `source`. A field of the wrong type counts as absent."""
        kinds = {"path": str, "chart": str, "ref": str} | dict.fromkeys(TOOLS, dict)
        return tuple(
            cls(
                repo_url=url if isinstance(url := source.get("repoURL"), str) else "",
                target_revision=str(source.get("targetRevision") or "HEAD"),
                **{key: source[key] for key, kind in kinds.items() if isinstance(source.get(key), kind)},
            )
            for source in entries(spec, "sources") or [dig(spec, "source")]
            if isinstance(source, dict) and source
        )

    @property
    def spec(self) -> Json:
        """As Argo CD writes it: without the fields that set nothing."""
        fields = self.model_dump(exclude={"repo_url", "target_revision"})
        spec: Json = _pruned({"repoURL": self.repo_url, "targetRevision": self.target_revision, **fields})
        return spec

    @property
    def origin(self) -> tuple[str, str | None, str]:
        """Sources with the same origin are read from the same files."""
        return self.repository or self.repo_url, self.chart, self.target_revision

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
    heals: int = Field(0, description="How many self-healing syncs of these revisions there have been, with this one.")
    only: tuple[ResourceId, ...] = Field((), description="What it is confined to. A self-heal takes what has drifted.")


class Condition(Value):
    type: str
    message: str
    since: datetime | None


class Deployed(Value):
    revisions: Revisions
    at: datetime | None
    started_at: datetime | None = None


class Application(Value):
    """Where a parent manages it, its sources and every tuple of revisions go on with the parent's."""

    key: AppKey
    sources: tuple[Source, ...]
    namespace: str = Field(description="Where resources go that name no namespace.")
    project: str = "default"
    cluster: str = Field("", description="Its destination's server or name; empty for the cluster of Argo CD itself.")
    auto_sync: bool = False
    self_heal: bool = False
    prunes: bool = False
    health: str = "Unknown"
    health_since: datetime | None = None
    sync: str = "Unknown"
    revisions: Revisions = Field((), description="Last compared, not necessarily deployed.")
    operation: Operation | None = None
    conditions: tuple[Condition, ...] = ()
    history: tuple[Deployed, ...] = Field((), description="Successful syncs, oldest first.")
    resources: tuple[ResourceId, ...] = ()
    annotations: dict[str, str] = Field(default_factory=dict, description="Only Argo CD Image Updater's.")
    multi_source: bool = Field(False, description="Whether it has `sources`, if only one, and not `source`.")
    generator: str | None = Field(None, description="The ApplicationSet that owns it.")
    parent: "Application | None" = Field(
        None, description="Manages its manifest, or its generator's. Its revisions are those last applied to that."
    )

    @property
    def local(self) -> bool:
        return not self.cluster

    @property
    def own(self) -> Self:
        """Only what it takes to render it without its parent."""
        if self.parent is None:
            return self
        end = len(self.sources) - len(self.parent.sources)
        return self.but(
            sources=self.sources[:end], revisions=self.revisions[:end], operation=None, history=(), parent=None
        )

    @property
    def lineage(self) -> list["Application"]:
        """Itself, its parent, and so on."""
        return [self, *(self.parent.lineage if self.parent else ())]

    @property
    def declared_in(self) -> ResourceId:
        kind, name = ("ApplicationSet", self.generator) if self.generator else ("Application", self.key.name)
        return ResourceId("argoproj.io", kind, self.key.namespace, name)

    @property
    def synced_at(self) -> datetime | None:
        return self.operation.finished_at if self.operation else None

    @property
    def attempted(self) -> Revisions:
        """Out of sync, Argo CD has only compared its newest revision; its last sync says what it tried."""
        return self.operation.revisions if self.operation and self.sync == "OutOfSync" else self.revisions


def entries(holder: object, *keys: str) -> list[Json]:
    """The mappings in the list under those keys."""
    items = dig(holder, *keys)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _pruned(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_pruned, value))
    if not isinstance(value, dict):
        return value
    fields = {key: item if key in _FREE_FORM else _pruned(item) for key, item in value.items()}
    return {key: item for key, item in fields.items() if item or key == "count"}
