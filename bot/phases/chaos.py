"""`sdo chaos`: plays faults on copies of an application, and proposes what they teach for kb/."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from bot.agents import saboteur
from bot.agents.saboteur import Commission, Tryout
from bot.chaos.exposure import Exposure, deploy_healthy, expose
from bot.chaos.faults import Drill, Fault, Grade, State
from bot.chaos.references import breaks, front_page
from bot.diagnosis.case import Case
from bot.diagnosis.model_free import set_fields
from bot.domain.applications import Application
from bot.domain.conversation import Cost, Reply, Request
from bot.domain.errors import PermanentError, RenderError, SdoError
from bot.domain.ports import Model
from bot.domain.resources import FieldChange, Rendering
from bot.domain.stages import NoRehearsalError
from bot.domain.steps import Situation, Wellbeing
from bot.knowledge.chronicle import Account
from bot.knowledge.remedies import steps
from bot.manifests.trace import NotEditableError
from bot.manifests.workspace import FileError
from bot.phases import understand
from bot.phases.chaos_lessons import Notebook, cures
from bot.phases.chaos_sandbox import Sandbox, offered
from bot.phases.gate import Gate, refuse_if_paused
from bot.phases.home import Home
from bot.phases.knowledge import Courier
from bot.phases.references import as_symptom
from bot.phases.rehearse import NO_POOL, trial_of
from bot.phases.repair import editable_workspace
from bot.phases.services import Services
from bot.phases.turn import Turn
from bot.policy.differences import Change
from bot.policy.objections import objections
from bot.policy.rules import rules_for
from bot.rehearsal.scenes import Clock
from bot.rehearsal.stagings import Staging
from bot.reports.templating import count, show_beside


@dataclass(frozen=True)
class Plan:
    faults: int  # By the agent.
    references: int
    seed: int
    tokens: int
    minutes: int


@dataclass(frozen=True)
class Audience:
    doing: Callable[[str], None]
    played: Callable[[Drill], None]


@dataclass
class Result:
    drills: list[Drill] = field(default_factory=list)
    cost: Cost = field(default_factory=Cost)
    stopped: str = ""  # Why it ended early.
    pull_request: str | None = None


class OverBudgetError(PermanentError):
    pass


class Budget:
    """The model of every role in the run."""

    def __init__(self, model: Model | None, plan: Plan) -> None:
        self._model, self._plan, self.cost = model, plan, Cost()
        self._deadline = time.monotonic() + 60 * plan.minutes

    def require(self) -> None:
        if self.cost.tokens >= self._plan.tokens:
            raise OverBudgetError(f"the run has spent its {count(self._plan.tokens, 'token')}")
        if time.monotonic() >= self._deadline:
            raise OverBudgetError(f"the run has had its {count(self._plan.minutes, 'minute')}")

    def reply(self, request: Request) -> Reply:
        assert self._model is not None
        self.require()
        reply = self._model.reply(request)
        self.cost += reply.cost
        return reply


def chaos(services: Services, home: Home, app: Application, plan: Plan, audience: Audience, clock: Clock) -> Result:
    """What was learned before a failure is still proposed. If no fault was played at all, the failure is raised."""
    home.refresh(max_age=0)
    refuse_if_paused(home.policies)
    budget, gate, result = Budget(services.model, plan), Gate(services), Result()
    services = replace(services, model=budget if services.model else None)
    limits = home.policies.limits_of(app.key)
    situation = Situation(services.now(), app, Wellbeing(), home.record(app.key), None, limits, bool(services.model))
    turn = Turn(services, gate, home, services.view(app), situation)
    with services.sources(app) as sources:
        case = Case(turn.view, sources, (), None, services.redactor, services.applications.all, may_guess=False)
        try:
            for drill in _Run(turn, case, plan, budget, audience.doing, clock).drills():
                result.drills.append(drill)
                audience.played(drill)
        except SdoError as error:
            if not (result.drills or isinstance(error, OverBudgetError)):
                raise PermanentError(f"no fault could be played on {app.key.name}: {error}") from error
            result.stopped = case.redactor.text(str(error))
    courier, pages = Courier(home, gate, services), {drill.page for drill in result.drills}
    for batch in courier.outbox.batches:
        if any(entry.path in pages for entry in batch.entries) and (pull := courier.deliver(batch)):
            result.pull_request = pull.url
    result.cost = budget.cost
    return result


class _Run:
    def __init__(
        self, turn: Turn, case: Case, plan: Plan, budget: Budget, doing: Callable[[str], None], clock: Clock
    ) -> None:
        self._turn, self._case, self._plan, self._budget = turn, case, plan, budget
        self._doing, self._clock, self._sources = doing, clock, case.sources
        self._workspace = editable_workspace(case, {})
        self._healthy = self._workspace.render()
        self._notebook = Notebook(turn, case.sources)

    def drills(self) -> Iterator[Drill]:
        """References first: they cost nothing, show that the copy works, and find gaps for the agent to close."""
        earlier: list[Drill] = []
        # What a repair with no model does with these is known, so none is paid to look at them.
        without_model = replace(self._turn.services, model=None)
        for fault in self._of_references():
            earlier.append(self._played(fault, self._exposed(fault), Account(), without_model))
            yield earlier[-1]
        if self._turn.services.model and self._plan.faults:
            kept, note = self._by_agent(earlier)
            for tryout in kept:
                yield self._played(tryout.fault, tryout.exposure, tryout.account, self._turn.services)
            if note:
                raise PermanentError(note)

    def _of_references(self) -> Iterator[Fault]:
        shelf, left = self._turn.home.shelf(self._sources.app.key), self._plan.references
        remedies = (change for lesson in shelf.lessons.of(shelf.folder) for change in lesson.source.facts.remedy)
        learned = {(change.resource, steps(change.field)) for change in remedies}
        for each in breaks(self._case.masked(self._healthy), self._plan.seed, learned) if left else ():
            workspace = self._sources.workspace()
            with suppress(NotEditableError, FileError, RenderError):
                set_fields(self._case, workspace, [each.change])
                message = f"Update {each.change.resource.name}"
                broken, mended = State.of(workspace), State(None, self._healthy)
                if broken.patch:
                    left -= 1
                    check = front_page(self._healthy, each.change.resource) if each.change.new is None else None
                    yield Fault(message, self._healthy, broken, mended, each.fix, check=check, wish=each.wish)
            if not left:
                return

    def _by_agent(self, earlier: list[Drill]) -> tuple[list[Tryout], str]:
        turn, case = self._turn, self._case
        assert turn.services.model is not None
        if not earlier:  # No model is paid until the copy is known to work.
            with self._staging(self._healthy, self._healthy, "deploying a healthy copy") as staging:
                deploy_healthy(staging, self._healthy)
        self._doing("the chaos agent is reading")
        commission = Commission(
            case=case,
            healthy=self._healthy,
            summary=understand.merged_summary(turn, self._sources, self._workspace, self._healthy, case.redactor),
            shelf=turn.home.shelf(self._sources.app.key),
            checks=turn.home.checks(self._sources.app.key),
            earlier=earlier,
            wanted=self._plan.faults,
            seed=self._plan.seed,
            expose=self._exposed,
            is_free=self._is_free,
            objections=self._objections,
        )
        # Its tools wait for deployments, which an attempt's time limit does not allow for.
        limits = turn.situation.limits.but(seconds=60 * self._plan.minutes)
        kept, run = saboteur.write_faults(commission, turn.services.model, limits)
        return kept, run.note

    @contextmanager
    def _staging(self, broken: Rendering, mended: Rendering, doing: str) -> Iterator[Staging]:
        self._budget.require()
        if (pool := self._turn.services.pool) is None:
            raise NoRehearsalError(NO_POOL)
        self._doing(doing)
        trial = replace(trial_of(self._case, mended, self._turn.home), healthy=self._healthy, broken=broken)
        with pool.stage() as stage:
            yield Staging(trial, stage, self._clock)

    def _exposed(self, fault: Fault) -> Exposure:
        broken, old = fault.broken.rendering, {each.fingerprint for each in self._case.findings_in(self._healthy)}
        new = (f for f in self._case.findings_in(broken) if f.severity == "error" and f.fingerprint not in old)
        doing = f"breaking a copy: {self._told(fault.changes[0])}"
        with self._staging(broken, fault.mended.rendering, doing) as staging:
            return expose(fault, staging, [as_symptom(finding) for finding in new])

    def _is_free(self, fault: Fault, exposure: Exposure) -> bool:
        """Whether SDO, with no model, would come to the known fix and be sure of it."""
        sandbox = self._sandbox(fault, exposure, replace(self._turn.services, model=None, pool=None))
        attempt = offered(sandbox.repair())
        if attempt is None or attempt.judged[0].is_doubtful(exposure.symptoms):
            return False
        return fault.grade(sandbox.rendering_after(attempt)) == "same"

    def _objections(self, fault: Fault) -> list[str]:
        change = Change(fault.broken.rendering, fault.mended.rendering, fault.healthy)
        return list(map(str, objections(*rules_for(self._turn.home.policies, self._sources.app.key), change)))

    def _played(self, fault: Fault, exposure: Exposure, account: Account, services: Services) -> Drill:
        redactor = self._case.redactor
        drill = Drill(
            commit=fault.message.partition("\n")[0],
            written_by="agent" if fault.by_agent else "references",
            changes=tuple(map(self._told, fault.changes)),
            known_fix=fault.fix,
            outcome="unproven",
            seen=exposure.harm,
        )
        if not exposure.symptoms and (fault.by_agent or not exposure.remark):
            check = exposure.check and exposure.check.but(proof=f"Fails after a made-up commit: {drill.label}")
            gap = redactor.value(drill.but(outcome="gap", check=check, note=fault.wish))
            return self._notebook.note_gap(gap, account)
        if not exposure.harm:
            return redactor.value(drill.but(note=exposure.remark or "No pod was seen to suffer from it."))
        self._doing(f"repairing: {exposure.symptoms[0].headline}")
        sandbox = self._sandbox(fault, exposure, services)
        incident = sandbox.repair()
        cure = offered(incident) if cures(offered(incident)) else None
        grade: Grade = fault.grade(sandbox.rendering_after(cure)) if cure else "unrepaired"
        if grade in ("mitigated", "unrepaired") and services.model:
            self._budget.require()  # A repair that was cut short has not failed.
        origin = cure.origin if cure else None
        drill = drill.but(outcome=grade, seen=exposure.symptoms[0].headline, repaired_by=origin, cost=incident.cost)
        return redactor.value(self._notebook.learn(redactor.value(drill), fault, account, sandbox, grade))

    def _sandbox(self, fault: Fault, exposure: Exposure, services: Services) -> Sandbox:
        return Sandbox(services, self._turn.home.name, self._sources, fault, exposure)

    def _told(self, change: FieldChange) -> str:
        if not change.path:
            return f"{change.resource} {'added' if change.old is None else 'removed'}"
        new = "left out" if change.new is None else f"set to {show_beside(change.new, change.old, 60)}"
        return self._case.redactor.text(f"{change.short_field} of {change.resource} {new}")
