"""The judge's last and dearest check: deploy the change in a spare namespace, and see what it does."""

import logging
import time

from bot.diagnosis.case import Case
from bot.domain.candidates import CheckResult
from bot.domain.checks import Repeated
from bot.domain.errors import SdoError
from bot.domain.resources import Rendering
from bot.domain.stages import Pool
from bot.phases.home import Home
from bot.phases.services import Services
from bot.rehearsal import accounts, runs, wishes
from bot.rehearsal.recollections import Recollection
from bot.rehearsal.scenes import Clock
from bot.rehearsal.trials import Trial

log = logging.getLogger(__name__)
DRY_RUN = "A dry run writes to no cluster, so it deploys nothing."
NO_POOL = "SDO has no pool of spare namespaces here, so it could not deploy the fix to try it."


def rehearse_case(case: Case, after: Rendering, services: Services, home: Home, *, undo: bool) -> list[CheckResult]:
    """With no symptom in the case, it can find harm but prove nothing."""
    if services.dry_run or services.pool is None:
        return [accounts.rehearsal("not run", DRY_RUN if services.dry_run else NO_POOL)]
    try:
        trial = trial_of(case, after, home, undo=undo)
    except SdoError as error:
        return [_not_run(error)]
    return rehearse(trial, services.pool, services.recollection, Clock(services.now))


def trial_of(case: Case, after: Rendering, home: Home, *, undo: bool = False) -> Trial:
    key, left = case.view.app.key, {f.fingerprint for f in case.findings_in(after) if f.severity == "error"}
    fickle = {symptom.name for symptom in case.symptoms if symptom.intermittent}
    return Trial(
        production=case.view,
        redactor=case.redactor.knowing(after.values()),
        candidate=after,
        broken=case.broken,
        healthy=case.comparison.rendering if case.comparison else None,
        symptoms=case.symptoms,
        logs=case.evidence.logs if case.symptoms else (),
        checks=[Repeated(name=c.name, steps=c.steps) if c.name in fickle else c for c in home.checks(key)],
        undo=undo,
        unmended=[symptom for symptom in case.symptoms if symptom.reference in left],
        wishes=wishes.of(home.policies, key),
    )


def rehearse(trial: Trial, pool: Pool, recollection: Recollection, clock: Clock) -> list[CheckResult]:
    """Trouble with the pool is no fault of the change, and must not cost the attempt that found it."""
    started, name = time.monotonic(), trial.production.app.key.name
    log.info("%s: rehearsing", name)
    try:
        with pool.stage() as stage:
            results = runs.run(trial, stage, clock, recollection)
    except SdoError as error:
        results = [_not_run(error)]
    log.info("%s: the rehearsal took %.0f s", name, time.monotonic() - started)
    return [trial.redactor.value(result) for result in results]


def _not_run(error: SdoError) -> CheckResult:
    return accounts.rehearsal("not run", f"No rehearsal was possible: {str(error).rstrip('.')}.")
