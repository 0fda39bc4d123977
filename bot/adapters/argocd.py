"""Argo CD's Applications, read as custom resources: no Argo CD account or client is needed."""

from collections.abc import Iterator

from bot.adapters.kubernetes import Cluster
from bot.domain.applications import AppKey, Application, Condition, Deployed, Operation, Revisions, Source
from bot.domain.resources import ResourceId
from bot.domain.values import Json, dig

KIND = ("argoproj.io", "Application")
IN_CLUSTER = "https://kubernetes.default.svc"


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
    spec, status = dig(item, "spec", default={}), dig(item, "status", default={})
    destination = dig(spec, "destination", default={})
    server = dig(destination, "server", default="").rstrip("/").removesuffix(":443")
    automated = dig(spec, "syncPolicy", "automated")
    operation = status.get("operationState")
    synced = dig(operation, "syncResult", "resources", default=[])
    # Hooks and refused resources appear only in the sync's result.
    resources = map(_resource, [*dig(status, "resources", default=[]), *synced])
    return Application(
        key=AppKey(item["metadata"]["namespace"], item["metadata"]["name"]),
        sources=tuple(_source(source) for source in spec.get("sources") or [spec.get("source")] if source),
        namespace=destination.get("namespace") or "default",
        project=spec.get("project") or "default",
        local=server in (IN_CLUSTER, own_server.removesuffix(":443")) or destination.get("name") == "in-cluster",
        auto_sync=dig(automated, "enabled", default=automated is not None),
        health=dig(status, "health", "status", default="Unknown"),
        health_since=dig(status, "health", "lastTransitionTime"),
        sync=dig(status, "sync", "status", default="Unknown"),
        revisions=_revisions(status.get("sync")),
        operation=_operation(operation, synced) if operation else None,
        conditions=tuple(
            Condition(type=c["type"], message=c.get("message", ""), since=c.get("lastTransitionTime"))
            for c in dig(status, "conditions", default=[])
        ),
        history=tuple(
            Deployed(revisions=_revisions(entry), at=entry.get("deployedAt"))
            for entry in dig(status, "history", default=[])
        ),
        resources=tuple(dict.fromkeys(resources)),
    )


def _source(source: Json) -> Source:
    return Source(
        repo_url=source.get("repoURL", ""),
        target_revision=str(source.get("targetRevision") or "HEAD"),
        **{key: source.get(key) for key in ("path", "chart", "ref", "helm", "kustomize", "directory", "plugin")},
    )


def _operation(state: Json, synced: list[Json]) -> Operation:
    return Operation(
        phase=state.get("phase", ""),
        message=state.get("message", ""),
        revisions=_revisions(state.get("syncResult")) or _revisions(dig(state, "operation", "sync")),
        started_at=state.get("startedAt"),
        finished_at=state.get("finishedAt"),
        retries=state.get("retryCount", 0),
        failures=tuple(
            (_resource(result), result.get("message", ""))
            for result in synced
            if result.get("status") == "SyncFailed" or result.get("hookPhase") in ("Failed", "Error")
        ),
    )


def _resource(entry: Json) -> ResourceId:
    return ResourceId(*(entry.get(key, "") for key in ResourceId._fields))


def _revisions(holder: Json | None) -> Revisions:
    single = dig(holder, "revision")
    return tuple(dig(holder, "revisions") or ([single] if single else []))
