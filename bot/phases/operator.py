"""The loop for one application: observe, choose the next step, take it, until there is only waiting left."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from threading import Lock

from bot.diagnosis.drift import hand_edits, tugs_of_war
from bot.domain.applications import AppKey, Application
from bot.domain.errors import PermanentError, TemporaryError
from bot.domain.steps import Situation, Step, next_step
from bot.phases import (
    answers,
    code_pulls,
    code_release,
    confirm,
    knowledge,
    learn,
    merging,
    publish,
    repair,
    revert,
    standing_by,
)
from bot.phases.alerts import Alerts
from bot.phases.consent import Consent
from bot.phases.forge_news import with_forge
from bot.phases.gate import Gate
from bot.phases.harden import Hardener
from bot.phases.home import Home
from bot.phases.live_checks import LiveChecks
from bot.phases.monitor import Monitor
from bot.phases.quiet import Quiet
from bot.phases.references import References
from bot.phases.services import Services
from bot.phases.smoke_checks import SmokeChecks
from bot.phases.turn import Turn

ACTIONS: dict[Step, Callable[[Turn], None]] = {
    Step.RECORD_HEALTHY: learn.record_healthy,
    Step.OPEN_INCIDENT: repair.open_incident,
    Step.TRY_WITHOUT_MODEL: repair.try_without_model,
    Step.TRY_AGENT: repair.try_agent,
    Step.TRY_REVERT: revert.try_revert,
    Step.PROPOSE: publish.propose,
    Step.ESCALATE: publish.escalate,
    Step.START_ROUND: publish.start_round,
    Step.REJUDGE: publish.rejudge,
    Step.NOTE_CI: publish.note_ci,
    Step.DISMISS: publish.dismiss,
    Step.WITHDRAW: publish.withdraw,
    Step.NOTE_MERGE: confirm.note_merge,
    Step.CHASE_DEPLOYMENT: confirm.chase_deployment,
    Step.NOTE_DEPLOYMENT: confirm.note_deployment,
    Step.FAIL_REMEDY: confirm.fail_remedy,
    Step.GIVE_UP_CONFIRMING: confirm.give_up_confirming,
    Step.CONFIRM: confirm.confirm,
    Step.LEARN: learn.learn,
    Step.STAND_BY: standing_by.stand_by,
    Step.STEP_UP: standing_by.step_up,
    Step.NOTE_FOLLOWERS: standing_by.note_followers,
    Step.ANSWER: answers.answer,
    Step.RECONSIDER: merging.reconsider,
    Step.SHOW_VERDICT: merging.show,
    Step.MERGE: merging.merge,
    Step.PROPOSE_CODE: code_pulls.propose,
    Step.REJUDGE_CODE: code_pulls.rejudge,
    Step.SHOW_CODE: code_pulls.show,
    Step.DROP_CODE: code_pulls.drop,
    Step.NOTE_CODE_MERGE: code_pulls.note_merge,
    Step.CHASE_IMAGE: code_release.chase,
    Step.RELEASE: code_release.release,
    Step.NOTE_CODE_DEPLOYMENT: code_release.note_deployment,
    Step.CONFIRM_CODE: code_release.confirm,
    Step.FAIL_CODE: code_release.fail,
    Step.END_STOPGAP: code_release.end_stopgap,
    Step.SET_ASIDE: code_release.set_aside,
    Step.RESUME: code_release.resume,
}
MOST_STEPS = 50
RELAPSE_SETTLING = timedelta(days=1)
# How old a copy of the home repository may be: for an application at rest, one that is well, and one that is not.
RESTING_AGE, QUIET_AGE, TROUBLED_AGE = 600, 60, 5


class Operator:
    """Different applications may be reconciled side by side, but each by one thread at a time."""

    def __init__(self, services: Services) -> None:
        self._hardener = Hardener(services)
        self.services = replace(services, pool=self._hardener.courtesy.for_repairs)
        self._gate, self._monitor, self._references = Gate(services), Monitor(), References(services)
        self.alerts, self._checks = Alerts(services), LiveChecks(services)
        self._smoke = SmokeChecks(services, self._hardener.courtesy.another())
        self._homes: dict[str, Home] = {}
        self._homes_lock = Lock()
        self._consent = Consent(services, self._gate)
        self._quiet = Quiet(self.services, self._gate, self.home)
        self.caps = self._quiet.steward
        self._previewed: set[AppKey] = set()

    def reconcile(
        self, key: AppKey, *, asked: bool = False, may_take: Callable[[Step], bool] = lambda _: True
    ) -> Situation | None:
        """None if the application is gone or not opted in. `asked` is a person's consent to repair it.

        It stops before a step that `may_take` refuses.
        """
        for _ in range(MOST_STEPS):
            turn = self.observe(key, asked=asked)
            if turn is None:
                for memory in (self._monitor, self._references, self._checks, self._smoke, self.alerts, self._quiet):
                    memory.forget(key)
                return None
            step = next_step(turn.situation)
            if self._consent.holds_back(turn, step, asked=asked):
                return turn.situation
            if hold := self._quiet.admit(turn, step, asked=asked):
                return replace(turn.situation, hold=hold)
            if step is Step.WAIT:
                self._hardener.tend(turn, wait=asked)
                knowledge.deliver(turn, partial(self._quiet.kb_places.grant, asked=asked))
                return turn.situation
            if not may_take(step):
                return turn.situation
            if step is Step.TRIAGE:
                self._quiet.triage.examine(turn, asked=asked)
            else:
                ACTIONS[step](turn)
        raise TemporaryError(f"{key} took {MOST_STEPS} steps without coming to rest")

    def home(self, app: Application) -> Home:
        name = self.services.home or next((s.repository for s in app.sources if s.repository), None)
        if name is None:
            raise PermanentError(f"{app.key} has no Git source. Set SDO_HOME to a repository for its issues.")
        with self._homes_lock:
            if (key := name.lower()) not in self._homes:  # Forges ignore case.
                self._homes[key] = Home(name, self.services, self._gate)
            return self._homes[key]

    def homes(self) -> list[Home]:
        with self._homes_lock:
            return list(self._homes.values())

    def observe(self, key: AppKey, *, asked: bool) -> Turn | None:
        services = self.services
        app = services.applications.get(key)
        if app is None:
            return None
        home = self.home(app)
        home.refresh(_tolerable_age(home, app))
        if not asked and self._consent.mode(home, key) == "ignore":
            return None
        record, healthy, limits = home.record(key), home.healthy(key), home.policies.limits_of(key)
        if services.dry_run and key not in self._previewed:
            # A dry run shows what SDO makes of the application now, not where an open incident stands.
            self._previewed.add(key)
            home.save(key, record.but(incident=None, unlearned=()), None, "dry run")
            record = home.record(key)
        incident = home.incident(record.incident) if record.incident else None
        # A crash that takes a while to come has not been cured until it is overdue.
        overdue = [2 * symptom.ran_for for symptom in incident.symptoms] if incident else []
        # What comes and goes with no change keeps one thread, until it has stayed away for long.
        if incident and incident.relapse and incident.synced_at == app.synced_at:
            overdue.append(RELAPSE_SETTLING)
        settle = max([timedelta(seconds=limits.settle_seconds), *overdue])
        view = services.view(app)
        further = [
            *self._references.symptoms(app, healthy, incident, asked=asked),
            *self._checks.symptoms(view, home, incident, asked=asked),
            *self._smoke.symptoms(view, home, healthy, incident, asked=asked),
            *self.alerts.symptoms(app, incident),
            *hand_edits(view, services.now(), incident.symptoms if incident else ()),
            # Many an application has never been in sync, and is lived with.
            *(tugs_of_war(app, services.now()) if healthy or asked else ()),
        ]
        now = services.now()
        wellbeing = self._monitor.examine(view, record, healthy, now=now, settle=settle, asked=asked, further=further)
        if self._checks.pending(key) or self._smoke.pending(key):
            wellbeing = replace(wellbeing, settled=None)
        situation = Situation(now, app, wellbeing, record, healthy, limits, services.model is not None, incident)
        turn = code_pulls.observed(with_forge(Turn(services, self._gate, home, view, situation)))
        return self._quiet.observed(turn, asked=asked)


def _tolerable_age(home: Home, app: Application) -> float:
    """The server fetches every home in turn anyway, so a look at what has not stirred need not."""
    if (app.health, app.sync) != ("Healthy", "Synced"):
        return TROUBLED_AGE
    healthy = home.healthy(app.key) if home.head else None
    resting = healthy and healthy.synced_at == app.synced_at and home.record(app.key).incident is None
    return RESTING_AGE if resting else QUIET_AGE
