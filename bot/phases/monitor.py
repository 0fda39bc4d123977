"""Tells an application that is ill from one that is rolling out, and one that is well from one that is lucky."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256

from bot.diagnosis.symptoms import find_symptoms, overtaken, serving, spare
from bot.diagnosis.view import ClusterView
from bot.domain.applications import AppKey
from bot.domain.incidents import AppRecord, Healthy
from bot.domain.resources import ResourceId
from bot.domain.steps import Wellbeing
from bot.domain.symptoms import Ailment, Symptom
from bot.domain.values import dig

RECENT_SYNC = timedelta(minutes=10)


@dataclass
class Memory:
    """Losing it only makes SDO wait a little longer."""

    troubled_at: datetime | None = None
    looked_at: datetime | None = None
    onsets: dict[tuple[str, timedelta], datetime] = field(default_factory=dict)

    def note(self, symptoms: list[Symptom], now: datetime) -> None:
        """Patience runs from when a symptom took its present form, which cannot be before a look that missed it.

        A pod that spent a minute on its init containers has not been failing to pull its image for a minute.
        """
        self.onsets = {
            _form(s): self.onsets.get(_form(s)) or max(filter(None, (s.since or now, self.looked_at))) for s in symptoms
        }
        self.looked_at = now

    def outlasted(self, symptom: Symptom, now: datetime) -> bool:
        # The kubelet's clock may be ahead of ours.
        onset = min(now, max(filter(None, (symptom.since, self.onsets[_form(symptom)]))))
        return now - onset >= symptom.patience


class Monitor:
    def __init__(self) -> None:
        self._memories: dict[AppKey, Memory] = {}

    def forget(self, key: AppKey) -> None:
        self._memories.pop(key, None)

    def examine(
        self,
        view: ClusterView,
        record: AppRecord,
        healthy: Healthy | None,
        *,
        now: datetime,
        settle: timedelta,
        asked: bool,
        further: Sequence[Symptom] = (),
    ) -> Wellbeing:
        app = view.app
        memory = self._memories.setdefault(app.key, Memory(None if app.health_since else now))
        found = [s for s in find_symptoms(view, now) if not _never_served(s, view, healthy, now, asked)]
        found += further
        memory.note(found, now)
        seen = [s if s.since else s.but(since=memory.onsets[_form(s)]) for s in found]
        unchanged = record.dismissed_as in (None, digest(view, record.dismissed))
        heeded = [s for s in seen if asked or not (unchanged and _dismissed(s, record))]
        confirmed = [s for s in heeded if memory.outlasted(s, now)]
        causes = [s for s in confirmed if not s.is_vague]
        if not all(s.is_drift for s in causes):
            # A sync that waits on one of these keeps out the commit that would cure it.
            confirmed = causes + [s for s in heeded if s.ailment is Ailment.SYNC_HUNG and overtaken(app)]
        calm = not heeded and app.sync == "Synced" and app.health in ("Healthy", "Suspended")
        if not calm:
            memory.troubled_at = now
        stirred = (memory.troubled_at, app.health_since, app.synced_at)
        settled = calm and all(now - moment >= settle for moment in stirred if moment)
        return Wellbeing(
            seen=tuple(seen),
            confirmed=tuple(confirmed),
            calm=calm,
            settled=Healthy(revisions=app.revisions, serving=serving(view), synced_at=app.synced_at)
            if settled
            else None,
        )


def digest(view: ClusterView, resources: Sequence[ResourceId]) -> str:
    """Changes when one of these workloads is given new pods, but not when it is scaled."""
    templates = [dig(view.workloads.get(resource), "spec", "template") for resource in resources]
    return sha256(json.dumps(templates, sort_keys=True).encode()).hexdigest()[:16]


def _form(symptom: Symptom) -> tuple[str, timedelta]:
    return symptom.fingerprint, symptom.patience


def _never_served(symptom: Symptom, view: ClusterView, healthy: Healthy | None, now: datetime, asked: bool) -> bool:
    """Many a Service is empty by design. Without a record, only a person's word or a fresh sync makes it suspect."""
    if symptom.ailment is not Ailment.NO_ENDPOINTS:
        return False
    if healthy:
        return symptom.resource not in healthy.serving
    history = view.app.history
    synced_at = history[-1].at if len(history) > 1 else None
    return not (asked or (synced_at and now - synced_at < RECENT_SYNC)) or spare(view, symptom.resource)


def _dismissed(symptom: Symptom, record: AppRecord) -> bool:
    return symptom.resource in record.dismissed or (bool(record.dismissed) and symptom.is_vague)
