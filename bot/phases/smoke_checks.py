"""Checks that may not touch production, run once after each sync on a copy. One that the sync broke is a symptom."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import BoundedSemaphore, Lock, Thread

from bot.diagnosis.view import ClusterView
from bot.domain.applications import AppKey, Application, Revisions
from bot.domain.errors import PermanentError, SdoError, TemporaryError
from bot.domain.incidents import Healthy, Incident
from bot.domain.symptoms import Symptom
from bot.phases.harden_courtesy import Courtesy, GaveWayError
from bot.phases.home import Home
from bot.phases.monitor import RECENT_SYNC
from bot.phases.services import Services
from bot.rehearsal import wishes
from bot.rehearsal.scenes import Clock
from bot.rehearsal.smoke import regressions
from bot.rehearsal.trials import Trial

log = logging.getLogger(__name__)
# One runs and the others wait. In a wave of syncs the rest go without, so that none is kept from being called healthy.
MOST_ADMITTED = 5
BETWEEN_TRIES = timedelta(minutes=5)


@dataclass
class _Run:
    revisions: Revisions
    synced_at: datetime
    at: datetime
    is_over: bool = False
    is_heard: bool = False  # It was over when `symptoms` last looked. It may end at any moment after that.
    is_wanted: bool = True
    found: list[Symptom] | None = None  # None unless the copy could tell.


class SmokeChecks:
    def __init__(self, services: Services, courtesy: Courtesy) -> None:
        self._services, self._courtesy = services, courtesy
        self._runs: dict[AppKey, _Run] = {}
        self._admitted, self._turn = BoundedSemaphore(MOST_ADMITTED), Lock()

    def forget(self, key: AppKey) -> None:
        if run := self._runs.pop(key, None):
            run.is_wanted = False

    def pending(self, key: AppKey) -> bool:
        """Until its result has been heard, the last healthy revision must stay the one that it is compared with."""
        return key in self._runs and not self._runs[key].is_heard

    def symptoms(
        self, view: ClusterView, home: Home, healthy: Healthy | None, incident: Incident | None, *, asked: bool
    ) -> list[Symptom]:
        app, now = view.app, self._services.now()
        pursued = [symptom for symptom in incident.symptoms if symptom.on_copy] if incident else []
        if not (healthy and app.synced_at) or (healthy.synced_at == app.synced_at and not pursued):
            self.forget(app.key)
        elif incident and (not pursued or incident.synced_at == app.synced_at):
            # Either the answer is known, or the pool is needed for a repair, whose judge runs every check.
            self.forget(app.key)
            self._runs[app.key] = _Run(app.revisions, app.synced_at, now, is_over=True, found=pursued)
        elif self._is_due(app, now, is_pursued=bool(pursued)):
            self.forget(app.key)
            is_news = now - app.synced_at < RECENT_SYNC and not asked  # A command would end before the run does.
            if (pursued or is_news) and (app.health, app.sync) == ("Healthy", "Synced"):
                run = self._runs[app.key] = _Run(app.revisions, app.synced_at, now, is_over=True)
                self._start(run, app, home, healthy.revisions, is_pursued=bool(pursued))
        if latest := self._runs.get(app.key):
            latest.is_heard = latest.is_over
        found = latest.found if latest else None
        # What an incident is about has not been cured merely because SDO cannot ask.
        return [symptom.undecided for symptom in pursued] if found is None else found

    def _is_due(self, app: Application, now: datetime, *, is_pursued: bool) -> bool:
        """Once for each sync. An incident needs an answer, so for one it is tried again, ever less often."""
        run = self._runs.get(app.key)
        if run and run.revisions == app.revisions and run.found == []:
            return False  # Self-healing may sync one revision again and again.
        if run is None or run.synced_at != app.synced_at:
            return True
        is_unanswered = run.is_over and run.found is None
        return is_pursued and is_unanswered and now - run.at >= max(BETWEEN_TRIES, run.at - run.synced_at)

    def _start(self, run: _Run, app: Application, home: Home, baseline: Revisions, *, is_pursued: bool) -> None:
        services, policies = self._services, home.policies
        if services.dry_run or policies.paused or not (is_pursued or policies.mode(app.key) == "propose"):
            return
        if not (services.pool and _has_some(home, app.key)):
            run.found = []
        elif self._admitted.acquire(blocking=False):
            run.is_over = False
            Thread(target=self._work, args=(run, app, home, baseline), name="smoke", daemon=True).start()
        else:
            log.info("%s: its checks are not run on a copy: too many applications are waiting", app.key.name)

    def _work(self, run: _Run, app: Application, home: Home, baseline: Revisions) -> None:
        def sleep(seconds: float) -> None:
            if not run.is_wanted:
                raise TemporaryError("an incident or another sync has come first")
            self._courtesy.clock.sleep(seconds)

        clock = Clock(self._services.now, sleep)
        try:
            with self._turn:
                while run.is_wanted and run.found is None:
                    try:
                        run.found = self._rehearse(self._services.view(app), home, baseline, clock)
                    except GaveWayError:  # Or a sync that broke writing would be called healthy for good.
                        if clock.now() - run.at >= RECENT_SYNC:
                            raise
                        self._courtesy.stand_back()
        except SdoError as error:
            log.info("%s: its checks on a copy say nothing: %s", app.key.name, error)
        finally:
            run.is_over = True
            self._admitted.release()

    def _rehearse(self, view: ClusterView, home: Home, baseline: Revisions, clock: Clock) -> list[Symptom]:
        key = view.app.key
        with self._services.sources(view.app) as sources:
            if not sources.knows(baseline):
                raise PermanentError("the last healthy revision is no longer in Git")
            before, after = sources.render(baseline), sources.render(sources.deployed)
        if before == after:
            return []
        redactor = self._services.redactor.knowing(
            [*(p.manifest for p in view.pods), *before.values(), *after.values()]
        )
        trial = Trial(
            production=view,
            redactor=redactor,
            candidate=after,
            broken=before,
            checks=[check for check in home.checks(key) if not check.runs_live],
            wishes=wishes.of(home.policies, key),
        )
        with self._courtesy.stage() as stage:
            found = regressions(trial, stage, clock)
        log.info("%s: the sync broke %d of the %d checks run on a copy", key.name, len(found), len(trial.checks))
        return found


def _has_some(home: Home, key: AppKey) -> bool:
    try:
        return any(not check.runs_live for check in home.checks(key))
    except PermanentError:  # Live checks and the judge report a mistake in the file.
        return False
