"""Differences between Git and the cluster that self-healing does not end."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from bot.diagnosis.view import ClusterView, moment
from bot.domain.applications import Application
from bot.domain.symptoms import Ailment, Symptom
from bot.domain.values import Json, dig

PATIENCE = timedelta(seconds=30)
NEWS_FOR = timedelta(minutes=15)
HEALS_IN_VAIN = 3
HEAL_PATIENCE = timedelta(seconds=10)  # Argo CD heals at once, unless it is backing off.
HEALED_FOR = timedelta(minutes=1)
LONGEST_BACKOFF = timedelta(minutes=10)  # By default it is five. Later, something else keeps it out of sync.
ADVICE = (
    "Argo CD does not see what Git never declared, so self-healing leaves it, and no pull request can remove it."
    " Take it out with `kubectl edit`. If it is meant to stay, put it into Git and close this issue."
)


def tugs_of_war(app: Application, now: datetime) -> Iterator[Symptom]:
    """What drifts again each time that Argo CD heals it, as when an autoscaler and Git both set the replicas."""
    operation = app.operation
    if not (operation and app.self_heal and operation.heals >= HEALS_IN_VAIN and operation.revisions == app.revisions):
        return
    has_drifted = app.sync == "OutOfSync" and operation.phase == "Succeeded"
    if now - (operation.finished_at or now) < (LONGEST_BACKOFF if has_drifted else HEALED_FOR):
        message = f"Argo CD has put it back as Git has it {operation.heals} times, and it does not stay so."
        for id_ in operation.only:
            symptom = Symptom(ailment=Ailment.TUG_OF_WAR, resource=id_, message=message, patience=HEAL_PATIENCE)
            yield symptom if has_drifted else symptom.undecided


def hand_edits(view: ClusterView, now: datetime, known: Sequence[Symptom]) -> Iterator[Symptom]:
    """What kubectl has added to a workload's pods. Argo CD compares only what Git declares, so it never heals that.

    Only where self-healing says that drift is unwanted, and only since the last sync: the rest is lived with.
    `known` are the symptoms of the open incident.
    """
    app = view.app
    if not (app.auto_sync and app.self_heal and app.sync == "Synced" and app.synced_at):
        return
    pursued = {symptom.resource for symptom in known if symptom.ailment is Ailment.HAND_EDIT}
    for id_, workload in view.workloads.items():
        managers = dig(workload, "metadata", "managedFields", default=[])
        for entry in filter(_is_kubectl, managers):
            at = moment(entry, "time")
            if not (at and at > app.synced_at and (id_ in pursued or now - at < NEWS_FOR)):
                continue
            shared = {item for other in managers if not _is_kubectl(other) for item in _items(other)}
            if added := [item for item in _items(entry) if item not in shared]:
                message = f"{entry['manager']} added {', '.join(added)} to its pods, outside Git."
                yield Symptom(ailment=Ailment.HAND_EDIT, resource=id_, message=message, since=at, patience=PATIENCE)
                break


def advice_on_hand_edits(symptoms: Sequence[Symptom]) -> str | None:
    """If nothing else is wrong, there is nothing to repair in Git."""
    return ADVICE if symptoms and all(symptom.ailment is Ailment.HAND_EDIT for symptom in symptoms) else None


def _is_kubectl(entry: Json) -> bool:
    return str(entry.get("manager")).startswith("kubectl")


def _items(entry: Json) -> Iterator[str]:
    """The list items that this manager made, such as `containers[api].env[DEBUG]`."""

    def below(fields: Json, path: str) -> Iterator[str]:
        for key, inner in fields.items():
            if key.startswith("f:"):
                yield from below(inner, f"{path}.{key[2:]}")
            elif key.startswith("k:"):
                item = f"{path}[{next(iter(json.loads(key[2:]).values()), '')}]"
                yield from [item[1:]] if "." in inner else below(inner, item)

    return below(dig(entry, "fieldsV1", "f:spec", "f:template", "f:spec", default={}), "")
