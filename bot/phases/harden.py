"""After a repair, has checks written for an application that lacks them, and invariants for what was assumed.

It takes minutes and nobody waits for it, so it runs beside the loop, for one application at a time.
"""

import logging
from datetime import datetime, timedelta
from threading import Lock, Thread
from typing import Literal

from pydantic import Field

from bot.agents.checker import Commission, write_checks
from bot.agents.loop import Run
from bot.agents.records import Records, transcript
from bot.domain.checks import Check, Invariant
from bot.domain.conversation import Cost
from bot.domain.errors import PermanentError, SdoError
from bot.domain.incidents import Incident
from bot.domain.values import Value
from bot.knowledge.checks import paths_of, with_checks
from bot.phases import commands, understand
from bot.phases.harden_courtesy import Courtesy, GaveWayError
from bot.phases.home import Home, state_path
from bot.phases.knowledge import propose_knowledge
from bot.phases.services import Services
from bot.phases.turn import Turn
from bot.rehearsal import wishes
from bot.rehearsal.checks_proofs import Proofs, ProvingGround
from bot.rehearsal.trials import Trial
from bot.reports.templating import count, spend

log = logging.getLogger(__name__)
AGENDA = "hardening/agenda.json"
MOST_TRIES, BETWEEN_TRIES = 3, timedelta(minutes=10)
REMEMBERED_OFFERS = 100


class Job(Value):
    incident: str
    tries: int = 0
    tried_at: datetime | None = None


class Agenda(Value):
    format: Literal[1] = 1
    jobs: dict[str, Job] = Field(default_factory=dict, description="By application.")


class Ledger(Value):
    """Of one application."""

    format: Literal[1] = 1
    examined: bool = Field(False, description="The agent has been through it once.")
    offered: tuple[Invariant | Check, ...] = Field((), description="Never offered again, whatever people did.")
    cost: Cost = Field(default_factory=Cost)


def request(turn: Turn, incident: Incident) -> None:
    """Puts it on the agenda, unless there is nothing new for a model to see."""
    services, key = turn.services, turn.situation.app.key
    if not (services.model and services.pool and turn.situation.limits.attempts) or services.dry_run:
        return
    said = (remark.body.strip() for remark in commands.remarks(services.forge, incident))
    if incident.needed_the_agent or not _ledger(turn).examined or any(said):
        _schedule(turn.home, str(key), Job(incident=incident.id))


class Hardener:
    def __init__(self, services: Services) -> None:
        self.courtesy, self._busy = Courtesy(services), Lock()

    def tend(self, turn: Turn, *, wait: bool) -> None:
        """Starts the application's job, if it has one and is well."""
        situation = turn.situation
        if situation.incident or not situation.wellbeing.settled or turn.services.dry_run:
            return
        job = (turn.home.read(AGENDA, Agenda) or Agenda()).jobs.get(str(situation.app.key))
        is_due = job and not (job.tried_at and situation.now - job.tried_at < BETWEEN_TRIES)
        if is_due and turn.services.model and turn.services.pool and self._busy.acquire(blocking=False):
            worker = Thread(target=self._work, args=(turn, job), name="harden", daemon=True)
            worker.start()
            worker.join(None if wait else 0)

    def _work(self, turn: Turn, job: Job) -> None:
        key = turn.situation.app.key
        try:
            # Counted before it is paid for, so that no failure after the model can repeat it for ever.
            again = job.but(tries=job.tries + 1, tried_at=turn.situation.now)
            _schedule(turn.home, str(key), again if again.tries < MOST_TRIES else None, replacing=job)
            try:
                self._harden(turn, turn.home.incident(job.incident))
            except PermanentError as error:
                log.warning("%s: no checks are written: %s", key.name, error)
            _schedule(turn.home, str(key), None, replacing=again)
        except SdoError as error:
            log.info("%s: writing checks is put off: %s", key.name, error)
        finally:
            self._busy.release()

    def _harden(self, turn: Turn, incident: Incident) -> None:
        key = turn.situation.app.key
        proofs, run = draft(turn, incident, self.courtesy)
        for name, reason in proofs.dropped.items():
            log.info("%s: dropped the check '%s'. %s", key.name, name, reason)
        invariants = sum(isinstance(check, Invariant) for check in proofs.kept)
        numbers = {"end-to-end check": len(proofs.kept) - invariants, "invariant": invariants}
        what = " and ".join(count(number, noun) for noun, number in numbers.items() if number)
        log.info("%s: proved %s, with %s. %s", key.name, what or "no check", spend(run.cost), run.note)
        if proofs.kept:
            path = turn.home.checks_path(key) or paths_of(key)[0]
            propose_knowledge(turn, path, lambda old: with_checks(old, proofs.kept, path), f"Add {what}")
        ledger = _ledger(turn)
        examined, offered = ledger.examined or run.ending != "unavailable", (*ledger.offered, *proofs.kept)
        _keep(turn, ledger.but(examined=examined, offered=offered[-REMEMBERED_OFFERS:]))


def draft(turn: Turn, incident: Incident | None, courtesy: Courtesy) -> tuple[Proofs, Run]:
    """The copy is deployed first: no model is paid for an application that cannot run in a rehearsal."""
    services, home, app = turn.services, turn.home, turn.situation.app
    merged, offered = home.checks(app.key), _ledger(turn).offered
    log.info("%s: writing checks on a copy", app.key.name)
    with services.sources(app) as sources, courtesy.stage() as stage:
        rendering = sources.render(sources.deployed)
        redactor = services.redactor.knowing([*(pod.manifest for pod in turn.view.pods), *rendering.values()])
        wished = wishes.of(home.policies, app.key)
        trial = Trial(production=turn.view, redactor=redactor, candidate=rendering, broken=rendering, wishes=wished)
        workspace = sources.workspace()
        commission = Commission(
            name=app.key.name,
            rendering=rendering,
            files=workspace,
            redactor=redactor,
            ground=ProvingGround(stage, trial, courtesy.clock),
            wants_checks=home.checks_path(app.key) is None and not offered,
            summary=understand.merged_summary(turn, sources, workspace, rendering, redactor),
            known=list({check.name: check for check in (*offered, *merged)}.values()),
            incident=incident,
            remarks=[r for r in commands.remarks(services.forge, incident) if r.body.strip()] if incident else (),
        )
        proofs, run = write_checks(commission, courtesy.model(services.model), turn.situation.limits)
        _keep(turn, _ledger(turn).but(cost=_ledger(turn).cost + run.cost))
        records = Records(services.records / (incident.id if incident else app.key.name) / "checker")
        records.write(1, redactor.text(transcript(run.messages)))
        if run.ending == "unavailable" and courtesy.gave_way:
            raise GaveWayError
    return proofs.but(dropped={name: redactor.text(why) for name, why in proofs.dropped.items()}), run


def _schedule(home: Home, application: str, job: Job | None, replacing: Job | None = None) -> None:
    def changed() -> dict[str, Agenda]:
        jobs = dict((home.read(AGENDA, Agenda) or Agenda()).jobs)
        if replacing is None or jobs.get(application) == replacing:  # A later incident may have brought a new one.
            jobs.pop(application, None)
            jobs |= {application: job} if job else {}
        return {AGENDA: Agenda(jobs=jobs)}

    home.update(changed, f"{application}: {'plan' if job else 'finish'} writing checks")


def _ledger(turn: Turn) -> Ledger:
    return turn.home.read(_ledger_path(turn), Ledger) or Ledger()


def _keep(turn: Turn, ledger: Ledger) -> None:
    turn.home.update(lambda: {_ledger_path(turn): ledger}, f"{turn.situation.app.key}: note the work on its checks")


def _ledger_path(turn: Turn) -> str:
    return state_path("hardening", turn.situation.app.key)
