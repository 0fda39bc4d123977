"""A trial on its stage: the copies, and what has been seen of them so far."""

from datetime import timedelta

from bot.diagnosis.symptoms import serving
from bot.domain.checks import Check
from bot.domain.resources import Rendering
from bot.domain.stages import Stage
from bot.rehearsal.baselines import SLOWEST_FAILURE, Baseline
from bot.rehearsal.checks_reachability import reachability
from bot.rehearsal.copies import Copy, safe_copy
from bot.rehearsal.dials import Dial, dials
from bot.rehearsal.doubts import doubts
from bot.rehearsal.scenes import Clock, Scene
from bot.rehearsal.trials import Trial
from bot.rehearsal.watches import Watch

LEAST_HOLD = timedelta(seconds=15)
DNS_MEMORY = timedelta(seconds=30)  # For this long, a cluster's DNS may go on saying that a new Service is missing.


class Staging:
    def __init__(self, trial: Trial, stage: Stage, clock: Clock) -> None:
        self.trial, self.scene = trial, Scene(stage, trial.home, clock)
        self._setting = trial.setting(stage)
        self.before, self.after = self.copy(trial.before), self.copy(trial.candidate)
        self.doubts = doubts(trial, self._setting, self.before, self.after)
        self.baseline = Baseline()
        self._served = {*serving(trial.production), *(symptom.resource for symptom in trial.symptoms)}
        self._watch: Watch | None = None
        self._services: set[str] | None = None

    def copy(self, rendering: Rendering) -> Copy:
        return safe_copy(rendering, self._setting)

    def sync(self, copy: Copy, *, tests: bool = False, force: bool = False) -> Watch:
        services = {part.id.name for part in copy.parts if part.id.kind == "Service"}
        has_new_names = self._services is not None and bool(services - self._services)
        self.scene.sync(copy, tests=tests, force=force)
        limit = self.trial.start_limit
        self._watch = Watch(self.scene, limit, self._served, self._watch, DNS_MEMORY * has_new_names)
        self._services = services
        return self._watch

    @property
    def hold(self) -> timedelta:
        """How long a cure must last."""
        return max(LEAST_HOLD, 2 * min(self.baseline.took, SLOWEST_FAILURE))

    @property
    def dials(self) -> list[Dial]:
        """The candidate's that failed before, or that it alters. One that has always led nowhere is not in use."""
        failed = {failure.key for failure in self.baseline.failures}
        old, new = (dials(rendering, self.trial.home) for rendering in (self.trial.before, self.trial.candidate))
        return [dial for dial in new if dial.key in failed or (dial.servers and dial.callers and dial not in old)]

    def checks(self, copy: Copy) -> list[Check]:
        copied = {part.origin for part in copy.parts}
        runnable = {resource: manifest for resource, manifest in copy.rendering.items() if resource in copied}
        return [*self.trial.checks, *reachability(runnable, self.trial.home)]
