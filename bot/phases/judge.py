"""The judge. It works from the commit that would be pushed, not from the repairer's checkout or its word."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from bot.agents import intent
from bot.diagnosis.case import Case
from bot.diagnosis.claims import unchangeable
from bot.diagnosis.strays import strays
from bot.domain.candidates import Attempt, Candidate, CheckResult, Patch, Verdict
from bot.domain.conversation import Cost
from bot.domain.edits import FileEdit
from bot.domain.errors import RenderError
from bot.domain.ports import Repository
from bot.manifests.diff import changes
from bot.manifests.schema import Schemas
from bot.manifests.workspace import Checkout, FileError, combine, text_at, texts_between
from bot.phases import checks, commands, safeguards
from bot.phases.effect import Effect, render_at
from bot.phases.rehearse import rehearse_case
from bot.phases.turn import Turn
from bot.reports.templating import count
from bot.reports.threads import commit_message

JUDGED_BY_AN_AGENT = ("agent", "person")  # The other origins only put back or point at what is known to be meant.


def commit_of(repository: Repository, application: str, candidate: Candidate, at: datetime) -> str:
    """The same commit each time, so that the one pushed is the one judged, even after a restart."""
    parent = combine(repository, candidate.patches[0].onto)
    files = {edit.path: edit.applied_to(old) for edit, old in _edits(repository, candidate)}
    return repository.commit(parent, files, commit_message(application, candidate), at)


def _edits(repository: Repository, candidate: Candidate) -> list[tuple[FileEdit, str | None]]:
    """Each with the text that it applies to."""
    parent = combine(repository, candidate.patches[0].onto)
    return [(edit, text_at(repository, parent, edit.path)) for edit in candidate.patches[0].edits]


class Judge:
    """For a person's own pull request the turn may have no incident, and the case no symptom."""

    def __init__(self, turn: Turn, case: Case, *, withheld: str | None = None) -> None:
        """`withheld` is the reason why the change may only be read: neither run, nor shown to a model."""
        self._turn, self._case, self._sources, self._withheld = turn, case, case.sources, withheld

    def attempt(self, attempt: Attempt, candidate: Candidate) -> Attempt:
        """A candidate of SDO's own."""
        patch = candidate.patches[0]
        checkout = self._sources.checkout(patch.repository)
        commit = commit_of(checkout.repository, self._sources.app.key.name, candidate, attempt.at)
        leaks = (checks.secrets(edit, old, self._case.redactor) for edit, old in _edits(checkout.repository, candidate))
        scope = self._scope(candidate) or next(filter(None, leaks), None) or self._idle(checkout, commit, candidate)
        edited = ", ".join(f"`{edit.path}`" for edit in patch.edits[:5])
        results = [checks.result("Scope", scope, f"Edits only what the application renders from: {edited}.")]
        judged = self._judged(attempt, candidate, checkout, commit, results)
        # Edits are stored as they are, to be pushed. Those that failed may hold anything, and are not.
        return judged if judged.passed else judged.but(candidate=judged.judged[0].but(patches=()))

    def branch(self, attempt: Attempt, candidate: Candidate, repository: str, head: str) -> Attempt:
        """A pull request as people have left it. What they may edit is not for SDO to say."""
        judged = self._judged(attempt, candidate, self._sources.checkout(repository), head, [])
        now, _ = judged.judged
        return judged if now.signature == candidate.signature else judged.but(candidate=now.amended())

    def again(self, attempt: Attempt, repository: str, head: str) -> Attempt:
        """The same commits, on a base that has moved."""
        candidate, verdict = attempt.judged
        scope = [result for result in verdict.results if result.check == "Scope"]
        return self._judged(attempt, candidate, self._sources.checkout(repository), head, scope)

    def pull(self, attempt: Attempt, checkout: Checkout, head: str) -> Attempt:
        """A person's own pull request. It is held to a repair's scope only if there is something to repair."""
        repository, merged = checkout.repository, combine(checkout.repository, (head, checkout.head))
        edits, objections = [], []
        paths = repository.changed_files(checkout.head, merged)
        for path, old, new in texts_between(repository, checkout.head, merged, paths):
            edits.append(FileEdit.between(path, old, new))
            objections.append(checks.secrets(edits[-1], old, self._case.redactor))
        patch = Patch(repository=checkout.name, base=checkout.branch or "", onto=(checkout.head,), edits=tuple(edits))
        candidate = Candidate(title="", cause="", fix="", patches=(patch,))
        objection = (self._scope(candidate) if self._case.symptoms else None) or next(filter(None, objections), None)
        scope = checks.result("Scope", objection, f"{count(len(edits), 'file')} edited; no secret written.")
        return self._judged(attempt, candidate, checkout, head, [scope])

    def _judged(
        self, attempt: Attempt, candidate: Candidate, checkout: Checkout, commit: str, results: list[CheckResult]
    ) -> Attempt:
        """Cheapest first: an agent and a rehearsal are spent only on what nothing has failed yet."""

        def failed() -> bool:
            return any(result.outcome == "failed" for result in results)

        try:
            effect = Effect(self._case, checkout, commit)
        except (RenderError, FileError) as error:
            results.append(checks.result("Rendering", str(error), ""))
            return attempt.but(candidate=candidate, verdict=self._verdict(commit, results))
        candidate = effect.described(candidate)
        results += self._on_manifests(candidate, effect)
        effects = self._case.siblings.affected(checkout, commit) if self._case.siblings.applications else {}
        candidate = candidate.but(reaches=tuple(effects))
        results.append(safeguards.of_effect(self._turn, self._case, effect, effects))
        if self._case.siblings.applications:
            own = changes(effect.before, effect.after) if effect.before is not None else None
            results.append(checks.others(effects, own, claimed=candidate.for_others_too or attempt.origin == "person"))
        if not failed() and attempt.origin in JUDGED_BY_AN_AGENT and not self._withheld:
            ruling, cost = self._intent(candidate, effect, patient=attempt.origin == "agent")
            attempt = attempt.but(cost=attempt.cost + cost)
            results += ruling
        if self._withheld:
            results.append(CheckResult(check="Rehearsal", outcome="not run", detail=self._withheld))
        elif not failed():
            results += self._rehearsal(candidate, effect)
        return attempt.but(candidate=candidate, verdict=self._verdict(commit, results))

    def _verdict(self, commit: str, results: list[CheckResult]) -> Verdict:
        return Verdict(commit=commit, results=tuple(results), base=self._sources.heads)

    def _intent(self, candidate: Candidate, effect: Effect, *, patient: bool) -> tuple[list[CheckResult], Cost]:
        """`patient` waits out an outage of the model: what an agent wrote is not offered unheard for that."""
        services, situation = self._turn.services, self._turn.situation
        if not self._case.symptoms:
            return [], Cost()
        if services.model is None:
            unexplained = strays(self._case, changes(effect.before, effect.after)) if effect.before is not None else []
            return [intent.unheard(unexplained[0])] if unexplained else [], Cost()
        hearing = intent.Hearing(
            case=self._case,
            workspace=self._sources.workspace({effect.checkout.name: effect.merged}),
            edited=[effect.checkout.prefix + path for path in effect.edited],
            changed={change.resource for change in candidate.changes},
            diff=candidate.rendered_diff,
            remarks=commands.remarks(services.forge, situation.incident) if situation.incident else (),
            registry=services.registry,
        )
        ruling, run = intent.weigh(hearing, services.model, situation.limits)
        if run.outage and patient:
            raise run.outage
        return [ruling], run.cost

    def _rehearsal(self, candidate: Candidate, effect: Effect) -> list[CheckResult]:
        turn = self._turn
        return rehearse_case(self._case, effect.after, turn.services, turn.home, undo=candidate.mitigation)

    def _on_manifests(self, candidate: Candidate, effect: Effect) -> Iterator[CheckResult]:
        before, reference, after = effect.before, effect.reference, effect.after
        changed = changes(reference, after)
        idle = "The manifests render exactly as they do without it." if before is not None and not changed else None
        extent = f"{count(len(changed), 'field')} changed" if before is not None else "they did not render before"
        yield checks.result("Rendering", idle, f"{count(len(after), 'resource')}; {extent}.")
        view = self._turn.view
        yield checks.schema(Schemas(view.environment), reference, after, list(unchangeable(view, reference, after)))
        yield checks.references(self._case, reference, after)
        if candidate.signature in self._refused():
            yield checks.result("History", "People rejected this very change, or it was merged and did not last.", "")

    def _scope(self, candidate: Candidate) -> str | None:
        return checks.scope(candidate, self._turn.home.policies, self._sources.app.key)

    def _idle(self, checkout: Checkout, commit: str, candidate: Candidate) -> str | None:
        """A file that makes no difference to the manifests is none of SDO's business: CI may well run it."""
        repository, edits = checkout.repository, candidate.patches[0].edits
        with suppress(RenderError):
            after = render_at(self._case, checkout, commit)
            for edit in edits:
                original = text_at(repository, checkout.head, edit.path)
                if original == text_at(repository, commit, edit.path):
                    continue  # It takes back an earlier edit of the pull request.
                without = repository.commit(commit, {edit.path: original}, "Trial", self._turn.situation.now)
                with suppress(RenderError):
                    if not changes(render_at(self._case, checkout, without), after):
                        return f"The edit to `{edit.path}` changes nothing in this application's manifests."
        return None

    def _refused(self) -> set[str]:
        incident = self._turn.situation.incident
        merged = [incident.candidate_of(p).signature for p in incident.proposals if p.merge_commit] if incident else []
        return {*self._turn.situation.record.rejected, *merged} - {""}
