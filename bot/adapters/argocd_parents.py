"""Finds the Application that manages another, and joins the two into one."""

from collections.abc import Callable, Iterator
from datetime import datetime

from bot.domain.applications import AppKey, Application, Revisions, Source, entries
from bot.domain.values import Json, dig

CONTROL_PLANE = "argocd"
_TRACKING_ID = "argocd.argoproj.io/tracking-id"
_TRACKING_LABELS = ("argocd.argoproj.io/instance", "app.kubernetes.io/instance")


def claimants(item: Json) -> Iterator[AppKey]:
    """The applications that an object's tracking marks may name. Anyone can write those, Helm included."""
    metadata = item["metadata"]
    marks = [dig(metadata, "annotations", _TRACKING_ID), *(dig(metadata, "labels", key) for key in _TRACKING_LABELS)]
    for instance in dict.fromkeys(str(mark).partition(":")[0] for mark in marks if mark):
        namespace, _, name = instance.rpartition("_")
        for place in [namespace] if namespace else dict.fromkeys([metadata["namespace"], CONTROL_PLANE]):
            yield AppKey(place, name)


def joined(child: Application, child_item: Json, parent: Application, parent_item: Json) -> Application:
    """Each revision of the child is followed by those of the parent that gave it its settings at the time."""

    def pair(own: Revisions, inherited: Revisions) -> Revisions:
        return _complete(own, child) + _complete(inherited, parent)

    def is_current(*keys: str) -> bool:
        used = Source.all_in(dig(child_item, "status", *keys))
        return [source.spec for source in used] == [source.spec for source in child.sources]

    inherited, as_of, operation = _applied(child, parent, parent_item), _timeline(parent), child.operation
    synced = inherited
    if operation and not is_current("operationState", "syncResult"):
        synced = as_of(operation.started_at)
    compared = inherited if child.sync == "Unknown" or is_current("sync", "comparedTo") else synced
    return child.but(
        sources=child.sources + parent.sources,
        revisions=pair(child.revisions, compared),
        operation=operation and operation.but(revisions=pair(operation.revisions, synced)),
        history=tuple(entry.but(revisions=pair(entry.revisions, as_of(entry.started_at))) for entry in child.history),
        parent=parent.but(revisions=_complete(inherited, parent), resources=()),
    )


def _applied(child: Application, parent: Application, parent_item: Json) -> Revisions:
    """The parent's newest revisions that are known to have reached the child's manifest."""

    def is_synced(*keys: str) -> bool:
        results = entries(parent_item, "status", *keys, "resources")
        place = child.declared_in[1:]
        return any(
            (r.get("kind"), r.get("namespace"), r.get("name"), r.get("status")) == (*place, "Synced") for r in results
        )

    if parent.sync != "Unknown" and is_synced():
        return parent.revisions
    if parent.operation and is_synced("operationState", "syncResult"):
        return parent.operation.revisions
    return parent.history[-1].revisions if parent.history else ()


def _timeline(parent: Application) -> Callable[[datetime | None], Revisions]:
    """A child may start to sync before its parent has finished, so syncs count from their start."""
    syncs = [(entry.started_at, entry.revisions) for entry in parent.history]
    if parent.operation:
        syncs.append((parent.operation.started_at, parent.operation.revisions))
    return lambda moment: next((r for start, r in reversed(syncs) if start and moment and start <= moment), ())


def _complete(revisions: Revisions, app: Application) -> Revisions:
    return revisions if len(revisions) == len(app.sources) else ("",) * len(app.sources)
