"""Waits on a scene for as long as the outcome is open, and no longer."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.rehearsal.checks import PATIENCE_SECONDS
from bot.rehearsal.scenes import Look, Scene

POLL_SECONDS, CALM_POLL_SECONDS = 0.5, 1.0
LEAST_PATIENCE = timedelta(seconds=2)  # Controllers follow each other with a lag.
MOST_RELAPSES = 2
AT_ONCE = timedelta(0)


class Watch:
    """Of one sync, from its start."""

    def __init__(
        self, scene: Scene, limit: timedelta, served: Collection[ResourceId], earlier: "Watch | None", lag: timedelta
    ) -> None:
        """`served` are the Services that should lead somewhere: many another is empty by design.

        For the first `lag`, a failure to reach a neighbour says nothing.
        """
        self.scene, self._limit, self._served = scene, limit, served
        self.began = scene.clock.now()
        self._progress = self._reachable_at = self.began + lag
        self._onsets: dict[object, datetime] = {}
        # Kubernetes backs off, so what has failed for a while may take as long again to try the fix.
        self._grace: dict[object, timedelta] = (
            {k: self.began - at for k, at in earlier._onsets.items()} if earlier else {}
        )
        self._last: Look | None = None
        self._calm: Look | None = None
        self._relapses = 0
        self.settled_after: timedelta | None = None
        self.timed_out = False
        self.were_well: set[ResourceId] = set()
        self.unstuck: set[ResourceId] = set()

    @property
    def elapsed(self) -> timedelta:
        return self.scene.clock.now() - self.began

    @property
    def held(self) -> timedelta:
        return self._last.at - self._calm.at if self._last and self._calm else timedelta(0)

    @property
    def has_looked(self) -> bool:
        return self._last is not None

    def start_up(self, resource: ResourceId) -> timedelta:
        return self._last.start_ups.get(resource, timedelta(0)) if self._last else timedelta(0)

    @property
    def probe_patience(self) -> float:
        return PATIENCE_SECONDS + max(AT_ONCE, self._reachable_at - self.scene.clock.now()).total_seconds()

    @property
    def calm_for(self) -> timedelta:
        """Unlike `held`, with the time since the last look."""
        return self.scene.clock.now() - self._calm.at if self._calm else AT_ONCE

    def look(self) -> Look:
        look = self.scene.look()
        look.symptoms[:] = [
            s for s in look.symptoms if s.ailment is not Ailment.NO_ENDPOINTS or s.resource in self._served
        ]
        self._onsets = {_form(s): self._onsets.get(_form(s), look.at) for s in look.symptoms}
        if self._last and self._last.unfinished - look.unfinished:
            self._progress = max(self._progress, look.at)
        self.were_well |= look.pods.keys() - look.unfinished
        self._last = look
        return look

    def age(self, symptom: Symptom) -> timedelta:
        return self.scene.clock.now() - self._onsets[_form(symptom)]

    def is_sure(self, symptom: Symptom) -> bool:
        if symptom.ailment in (Ailment.SYNC_FAILED, Ailment.DEGRADED):
            return True
        if symptom.tried_at and symptom.tried_at < self._progress.replace(microsecond=0):
            return False  # That run may have lacked something that has come since.
        grace = timedelta(0) if symptom.tried_at else self._grace.get(_form(symptom), timedelta(0))
        return self.age(symptom) >= max(symptom.patience, LEAST_PATIENCE) + grace

    def until_steady(self, hold: timedelta, heeded: Callable[[ResourceId], bool] = lambda _: True) -> list[Symptom]:
        """Nothing, once the same pods have been well for `hold`; else what is wrong."""
        deadline = max(self.scene.clock.now(), self._reachable_at) + self._limit
        while True:
            look = self.look()
            symptoms = [s for s in look.symptoms if heeded(s.resource)]
            self._free(symptoms)
            if sure := [s for s in symptoms if self.is_sure(s) and s.ailment is not Ailment.STUCK_POD]:
                return sure
            troubled = [*(s.resource for s in symptoms), *filter(heeded, sorted(look.unfinished))]
            if self._calm and (shaken := troubled or _stirred(self._calm, look, heeded)):
                # It has shown how long it can take to fail.
                hold, self._calm, self._relapses = max(hold, 2 * self.elapsed), None, self._relapses + 1
                deadline = look.at + self._limit
                if self._relapses > MOST_RELAPSES:
                    return symptoms or [_vague(shaken[0], "Its pods keep restarting or turning unready.")]
            if not troubled:
                self._calm = self._calm or look
                self.settled_after = self.settled_after or self.elapsed
                if self.held >= hold:
                    return []
            elif look.at >= deadline:
                self.timed_out = True
                return symptoms or [_vague(troubled[0], "Its rollout did not finish.")]
            rest = (hold - self.held).total_seconds()
            self.scene.clock.sleep(POLL_SECONDS if troubled else min(CALM_POLL_SECONDS, rest))

    def _free(self, symptoms: list[Symptom]) -> None:
        """As a person would have to in production."""
        for symptom in symptoms:
            if symptom.ailment is Ailment.STUCK_POD and symptom.pod and self.age(symptom) >= LEAST_PATIENCE:
                self.scene.stage.delete(ResourceId("", "Pod", self.scene.stage.namespace, symptom.pod))
                self.unstuck.add(symptom.resource)


def _form(symptom: Symptom) -> object:
    """Each try of a Job is a new pod, and each crash may change the patience."""
    return symptom.fingerprint, None if symptom.tried_at else symptom.pod, symptom.patience


def _stirred(then: Look, now: Look, heeded: Callable[[ResourceId], bool]) -> list[ResourceId]:
    return [each for each, pods in now.pods.items() if heeded(each) and then.pods.get(each) != pods]


def _vague(resource: ResourceId, message: str) -> Symptom:
    return Symptom(ailment=Ailment.NEVER_READY, resource=resource, message=message)
