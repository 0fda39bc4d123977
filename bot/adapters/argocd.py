"""Argo CD's Applications, read as custom resources: no Argo CD account or client is needed."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import TypeVar

from bot.adapters.argocd_parents import claimants, joined
from bot.adapters.kubernetes import Cluster, address
from bot.domain.applications import (
    TOOLS,
    AppKey,
    Application,
    Condition,
    Deployed,
    Operation,
    Revisions,
    Source,
    entries,
)
from bot.domain.errors import PermanentError
from bot.domain.ports import Applications
from bot.domain.resources import ResourceId
from bot.domain.values import Json, dig

GROUP, KIND = "argoproj.io", "Application"
IN_CLUSTER = "https://kubernetes.default.svc"
T = TypeVar("T")


class ArgoCd(Applications):
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        """An empty `namespace` means every one."""
        self._cluster, self._namespace = cluster, namespace

    def all(self) -> list[Application]:
        @cache
        def listing(kind: str) -> dict[AppKey, Json]:
            return {key_of(item): item for item in self._cluster.objects(GROUP, kind, self._namespace)}

        family = Family(lambda kind, key: listing(kind).get(key), self._cluster.server)
        return list(map(family.application, listing(KIND).values()))

    def get(self, key: AppKey) -> Application | None:
        item = self._object(KIND, key)
        if item is None or dig(item, "metadata", "deletionTimestamp"):
            return None
        return Family(self._object, self._cluster.server).application(item)

    def _object(self, kind: str, key: AppKey) -> Json | None:
        return self._cluster.object(GROUP, kind, key.namespace, key.name)


class Family:
    def __init__(self, find: Callable[[str, AppKey], Json | None], server: str) -> None:
        self._find, self._server = find, server
        self._known: dict[AppKey, Application] = {}

    def application(self, item: Json, descendants: tuple[AppKey, ...] = ()) -> Application:
        """Applications may manage themselves, or each other."""
        app = parse_application(item, self._server)
        below = (*descendants, app.key)
        # Without the right to read its parent, an application is still worth watching.
        with suppress(PermanentError):
            marked = self._find("ApplicationSet", app.key._replace(name=app.generator)) if app.generator else item
            for key in claimants(marked) if marked else ():
                if key not in below and (parent_item := self._find(KIND, key)):
                    if key not in self._known:
                        self._known[key] = self.application(parent_item, below)
                    parent = self._known[key]
                    if app.declared_in in parent.resources and all(p.key not in below for p in parent.lineage):
                        return joined(app, item, parent, parent_item)
        return app


def parse_application(item: Json, own_server: str = IN_CLUSTER) -> Application:
    """A field of the wrong type counts as absent, so that one odd Application cannot spoil a listing."""
    spec, status = item.get("spec"), item.get("status")
    cluster = address(_get(str, spec, "destination", "server") or _get(str, spec, "destination", "name")) or "unnamed"
    automated = dig(spec, "syncPolicy", "automated")
    operation = _get(dict, status, "operationState")
    synced = entries(operation, "syncResult", "resources")
    # Hooks and refused resources appear only in the sync's result.
    resources = map(_resource, [*entries(status, "resources"), *synced])
    owners = entries(item, "metadata", "ownerReferences")
    return Application(
        key=key_of(item),
        sources=_sources(spec, status),
        namespace=_get(str, spec, "destination", "namespace") or "default",
        project=_get(str, spec, "project") or "default",
        cluster="" if cluster in (IN_CLUSTER, "in-cluster", address(own_server)) else cluster,
        annotations={
            key: str(value)
            for key, value in (_get(dict, item, "metadata", "annotations") or {}).items()
            if key.startswith("argocd-image-updater.")
        },
        auto_sync=isinstance(automated, dict) and automated.get("enabled") is not False,
        self_heal=dig(automated, "selfHeal") is True,
        prunes=dig(automated, "prune") is True,
        health=_get(str, status, "health", "status") or "Unknown",
        health_since=_time(status, "health", "lastTransitionTime"),
        sync=_get(str, status, "sync", "status") or "Unknown",
        revisions=_revisions(dig(status, "sync")),
        operation=_operation(operation, synced) if operation else None,
        conditions=tuple(
            Condition(type=_get(str, c, "type"), message=_get(str, c, "message"), since=_time(c, "lastTransitionTime"))
            for c in entries(status, "conditions")
        ),
        history=tuple(
            Deployed(
                revisions=_revisions(entry), at=_time(entry, "deployedAt"), started_at=_time(entry, "deployStartedAt")
            )
            for entry in entries(status, "history")
        ),
        resources=tuple(dict.fromkeys(resources)),
        multi_source=bool(entries(spec, "sources")),
        generator=next((_get(str, owner, "name") for owner in owners if owner.get("kind") == "ApplicationSet"), None),
    )


def key_of(item: Json) -> AppKey:
    return AppKey(item["metadata"]["namespace"], item["metadata"]["name"])


def _sources(spec: object, status: object) -> tuple[Source, ...]:
    """A plugin may claim a source that does not name it."""
    types = dict(enumerate(_get(list, status, "sourceTypes") or [dig(status, "sourceType")]))
    return tuple(
        source.but(plugin={}) if types.get(index) == "Plugin" and source.spec.keys().isdisjoint(TOOLS) else source
        for index, source in enumerate(Source.all_in(spec))
    )


def _operation(state: Json, synced: list[Json]) -> Operation:
    request = dig(state, "operation", "sync")
    # Argo CD's own requests leave the namespace out.
    requested = [(each.get("kind"), each.get("name")) for each in entries(request, "resources")]
    return Operation(
        phase=_get(str, state, "phase"),
        message=_get(str, state, "message"),
        revisions=_revisions(state.get("syncResult")) or _revisions(request),
        started_at=_time(state, "startedAt"),
        finished_at=_time(state, "finishedAt"),
        retries=_get(int, state, "retryCount"),
        failures=tuple(
            (_resource(result), _get(str, result, "message"))
            for result in synced
            if result.get("status") == "SyncFailed" or result.get("hookPhase") in ("Failed", "Error")
        ),
        heals=_get(int, request, "autoHealAttemptsCount"),
        only=tuple(_resource(result) for result in synced if (result.get("kind"), result.get("name")) in requested),
    )


def _resource(entry: Json) -> ResourceId:
    return ResourceId(*(_get(str, entry, key) for key in ResourceId._fields))


def _revisions(holder: object) -> Revisions:
    single = _get(str, holder, "revision")
    return tuple(map(str, _get(list, holder, "revisions") or ([single] if single else [])))


def _get(kind: type[T], holder: object, *keys: str) -> T:
    value = dig(holder, *keys)
    return value if isinstance(value, kind) else kind()


def _time(holder: object, *keys: str) -> datetime | None:
    try:
        return datetime.strptime(_get(str, holder, *keys), "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        return None
