"""One rehearsal: see the broken revision fail, upgrade to the candidate, and say what that shows."""

from bot.domain.candidates import CheckResult
from bot.domain.stages import Stage
from bot.domain.symptoms import Ailment
from bot.rehearsal import accounts
from bot.rehearsal.baselines import Baseline, reproduce
from bot.rehearsal.doubts import doubts_of_baseline
from bot.rehearsal.inquests import Inquest
from bot.rehearsal.probes import probe
from bot.rehearsal.recollections import Recollection
from bot.rehearsal.scenes import Clock
from bot.rehearsal.stagings import Staging
from bot.rehearsal.trials import Trial
from bot.rehearsal.watches import AT_ONCE
from bot.rehearsal.waves import Phase


def run(trial: Trial, stage: Stage, clock: Clock, recollection: Recollection) -> list[CheckResult]:
    """The rows of the verdict, not yet redacted."""
    trial = trial.in_gits_terms()
    staging = Staging(trial, stage, clock)
    if trial.broken is not None and staging.before.parts == staging.after.parts:
        unseen = accounts.rehearsal("not run", "The copy is the same with this change as without it.")
        return [unseen, *accounts.limits(staging.doubts)]
    staging.baseline = _broken_revision(staging, recollection)
    shown = accounts.reproduction(staging.baseline, trial.symptoms, renders=trial.broken is not None)
    results = _candidate(staging)
    return [shown, *results, *accounts.limits(staging.doubts if results[0].outcome != "failed" else ())]


def deploy(trial: Trial, stage: Stage, clock: Clock) -> str | None:
    """Only the candidate, with nothing before it. If it does not come up, says why, redacted."""
    staging = Staging(trial, stage, clock)
    troubles = staging.sync(staging.after).until_steady(AT_ONCE)
    return trial.redactor.text(accounts.listed(map(accounts.told, troubles))) or None


def _broken_revision(staging: Staging, recollection: Recollection) -> Baseline:
    trial, operation = staging.trial, staging.trial.production.app.operation
    if trial.broken is None or not trial.symptoms:
        return Baseline(missed=list(trial.symptoms), instead=staging.sync(staging.before).until_steady(AT_ONCE))
    # A sync that did not get through has left production with parts of the revision before it.
    is_midway = Ailment.SYNC_FAILED in trial.ailments or (operation is not None and operation.phase != "Succeeded")
    if is_midway and trial.healthy is not None:
        staging.sync(staging.copy(trial.healthy)).until_steady(AT_ONCE)
    watch, known = staging.sync(staging.before), recollection.baseline(trial)
    waves = {part.wave for part in staging.before.parts if Phase.SURROUNDINGS < part.wave.phase < Phase.TEST}
    if known and len(waves) == 1:
        watch.look()  # It is still applied, so that the candidate meets what Kubernetes will not change.
        if staging.scene.is_applied:
            return known
    baseline = reproduce(watch, trial, staging.before)
    recollection.keep(trial, baseline)
    return baseline


def _candidate(staging: Staging) -> list[CheckResult]:
    trial, baseline = staging.trial, staging.baseline
    watch, dials, checks = staging.sync(staging.after, tests=True), staging.dials, staging.checks(staging.after)
    troubles = watch.until_steady(AT_ONCE)
    failures = [] if troubles else probe(watch, dials, checks)
    if not (troubles or failures):
        # What only a probe can see counts as cured from when that passed, and must pass once more at the end.
        troubles = watch.until_steady(staging.hold + (watch.calm_for if baseline.failures else AT_ONCE))
        failures = probe(watch, dials, checks) if baseline.failures and not troubles else []
    if troubles or failures:
        return [Inquest(staging, watch, troubles, failures).result()]
    staging.doubts += doubts_of_baseline(trial, baseline, watch)
    cure = accounts.cure(baseline, watch.held, staging.after)
    return [
        accounts.rehearsal("passed", cure, proves=baseline.shows_fault),
        *accounts.checks(len(trial.checks), len(checks) - len(trial.checks), len(dials)),
    ]
