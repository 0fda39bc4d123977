"""Argo CD's Applications, read as custom resources: no Argo CD account or client is needed."""

from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

from bot.adapters.kubernetes import Cluster
from bot.domain.applications import AppKey, Application, Condition, Deployed, Operation, Revisions, Source
from bot.domain.resources import ResourceId
from bot.domain.values import Json, dig

KIND = ("argoproj.io", "Application")
IN_CLUSTER = "https://kubernetes.default.svc"
SOURCE_FIELDS = {"path": str, "chart": str, "ref": str} | dict.fromkeys(
    ("helm", "kustomize", "directory", "plugin"), dict
)
T = TypeVar("T")


class ArgoCd:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        """An empty `namespace` means every one."""
        self._cluster, self._namespace = cluster, namespace

    def all(self) -> list[Application]:
        return [self._parse(item) for item in self._cluster.objects(*KIND, self._namespace)]

    def get(self, key: AppKey) -> Application | None:
        item = self._cluster.object(*KIND, key.namespace, key.name)
        return self._parse(item) if item and not dig(item, "metadata", "deletionTimestamp") else None

    def watch(self) -> Iterator[Application]:
        return map(self._parse, self._cluster.watch(*KIND, self._namespace))

    def _parse(self, item: Json) -> Application:
        return parse_application(item, self._cluster.server)


def parse_application(item: Json, own_server: str = IN_CLUSTER) -> Application:
    """A field of the wrong type counts as absent, so that one odd Application cannot spoil a listing."""
    spec, status = item.get("spec"), item.get("status")
    server = _get(str, spec, "destination", "server").rstrip("/").removesuffix(":443")
    own_servers = (IN_CLUSTER, own_server.rstrip("/").removesuffix(":443"))
    automated = dig(spec, "syncPolicy", "automated")
    operation = _get(dict, status, "operationState")
    synced = _entries(operation, "syncResult", "resources")
    # Hooks and refused resources appear only in the sync's result.
    resources = map(_resource, [*_entries(status, "resources"), *synced])
    return Application(
        key=AppKey(item["metadata"]["namespace"], item["metadata"]["name"]),
        sources=tuple(
            _source(source) for source in _entries(spec, "sources") or [_get(dict, spec, "source")] if source
        ),
        namespace=_get(str, spec, "destination", "namespace") or "default",
        project=_get(str, spec, "project") or "default",
        local=server in own_servers or dig(spec, "destination", "name") == "in-cluster",
        auto_sync=isinstance(automated, dict) and automated.get("enabled") is not False,
        health=_get(str, status, "health", "status") or "Unknown",
        health_since=_time(status, "health", "lastTransitionTime"),
        sync=_get(str, status, "sync", "status") or "Unknown",
        revisions=_revisions(dig(status, "sync")),
        operation=_operation(operation, synced) if operation else None,
        conditions=tuple(
            Condition(type=_get(str, c, "type"), message=_get(str, c, "message"), since=_time(c, "lastTransitionTime"))
            for c in _entries(status, "conditions")
        ),
        history=tuple(
            Deployed(revisions=_revisions(entry), at=_time(entry, "deployedAt"))
            for entry in _entries(status, "history")
        ),
        resources=tuple(dict.fromkeys(resources)),
    )


def _source(source: Json) -> Source:
    return Source(
        repo_url=_get(str, source, "repoURL"),
        target_revision=str(source.get("targetRevision") or "HEAD"),
        **{key: source[key] for key, kind in SOURCE_FIELDS.items() if isinstance(source.get(key), kind)},
    )


def _operation(state: Json, synced: list[Json]) -> Operation:
    return Operation(
        phase=_get(str, state, "phase"),
        message=_get(str, state, "message"),
        revisions=_revisions(state.get("syncResult")) or _revisions(dig(state, "operation", "sync")),
        started_at=_time(state, "startedAt"),
        finished_at=_time(state, "finishedAt"),
        retries=_get(int, state, "retryCount"),
        failures=tuple(
            (_resource(result), _get(str, result, "message"))
            for result in synced
            if result.get("status") == "SyncFailed" or result.get("hookPhase") in ("Failed", "Error")
        ),
    )


def _resource(entry: Json) -> ResourceId:
    return ResourceId(*(_get(str, entry, key) for key in ResourceId._fields))


def _revisions(holder: object) -> Revisions:
    single = _get(str, holder, "revision")
    return tuple(map(str, _get(list, holder, "revisions") or ([single] if single else [])))


def _get(kind: type[T], holder: object, *keys: str) -> T:
    value = dig(holder, *keys)
    return value if isinstance(value, kind) else kind()


def _entries(holder: object, *keys: str) -> list[Json]:
    return [entry for entry in _get(list, holder, *keys) if isinstance(entry, dict)]


def _time(holder: object, *keys: str) -> datetime | None:
    try:
        return datetime.strptime(_get(str, holder, *keys), "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        return None
