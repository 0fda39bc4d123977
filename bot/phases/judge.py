"""The judge. It works from the commit that would be pushed, not from the repairer's checkout or its word."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256

from bot.agents import intent
from bot.diagnosis.case import Case
from bot.diagnosis.owners import keep_it_out
from bot.domain.candidates import Attempt, Candidate, CheckResult, Verdict
from bot.domain.conversation import Cost
from bot.domain.edits import FileEdit
from bot.domain.errors import RenderError
from bot.domain.ports import Repository
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import changes, holds, unified
from bot.manifests.schema import Schemas
from bot.manifests.workspace import Checkout, FileError, combine, text_at
from bot.phases import checks, commands
from bot.phases.harms import harm
from bot.phases.turn import Turn
from bot.reports.templating import clip, count
from bot.reports.threads import commit_message

STORED_CHANGES = 50
STORED_DIFF = 12_000
JUDGED_BY_AN_AGENT = ("agent", "person")  # The other origins only put back or point at what is known to be meant.
UNASKED = CheckResult(
    check="Rehearsal",
    outcome="not run",
    detail="It comes from a fork or from someone who may not write here. Read it, then use `sdo judge --trust`.",
)
NO_REHEARSAL = CheckResult(
    check="Rehearsal", outcome="not run", detail="SDO does not yet deploy a fix to try it before the merge."
)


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

    def __init__(self, turn: Turn, case: Case, *, trusted: bool = True) -> None:
        """What is not `trusted` comes from a fork or a stranger. It is read, but never run or shown to a model."""
        self._turn, self._case, self._sources, self._trusted = turn, case, case.sources, trusted

    def attempt(self, attempt: Attempt, candidate: Candidate) -> Attempt:
        """A candidate of SDO's own."""
        patch = candidate.patches[0]
        checkout = self._sources.checkout(patch.repository)
        commit = commit_of(checkout.repository, self._sources.app.key.name, candidate, attempt.at)
        leaks = (checks.secrets(edit, old, self._case.redactor) for edit, old in _edits(checkout.repository, candidate))
        scope = checks.scope(candidate) or next(filter(None, leaks), None) or self._idle(checkout, commit, candidate)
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

    def _judged(
        self,
        attempt: Attempt,
        candidate: Candidate,
        checkout: Checkout,
        commit: str,
        results: list[CheckResult],
    ) -> Attempt:
        """Cheapest first: an agent and a rehearsal are spent only on what nothing has failed yet."""

        def failed() -> bool:
            return any(result.outcome == "failed" for result in results)

        try:
            merged = combine(checkout.repository, (commit, checkout.head))
            after = self._render(checkout, merged)
        except (RenderError, FileError) as error:
            results.append(checks.result("Rendering", str(error), ""))
            return attempt.but(candidate=candidate, verdict=Verdict(commit=commit, results=tuple(results)))
        before = self._before()
        candidate = self._described(candidate, checkout, merged, before, after)
        results += self._on_manifests(candidate, before, after)
        if self._case.siblings.applications:
            effects = self._case.siblings.affected(checkout, commit)
            own = changes(before, after) if before is not None else None
            results.append(checks.others(effects, own, claimed=candidate.for_others_too or attempt.origin == "person"))
        if not failed() and attempt.origin in JUDGED_BY_AN_AGENT and self._trusted:
            ruling, cost = self._intent(checkout, merged, candidate)
            attempt = attempt.but(cost=attempt.cost + cost)
            results += ruling
        if not failed():
            results += self._rehearsal(candidate, before, after) if self._trusted else [UNASKED]
        return attempt.but(candidate=candidate, verdict=Verdict(commit=commit, results=tuple(results)))

    def _intent(self, checkout: Checkout, merged: str, candidate: Candidate) -> tuple[list[CheckResult], Cost]:
        services, situation = self._turn.services, self._turn.situation
        if services.model is None or not self._case.symptoms:
            return [], Cost()
        hearing = intent.Hearing(
            case=self._case,
            workspace=self._sources.workspace({checkout.name: merged}),
            edited=[checkout.prefix + path for path in checkout.repository.changed_files(checkout.head, merged)],
            diff=candidate.rendered_diff,
            remarks=commands.remarks(services.forge, situation.incident) if situation.incident else (),
        )
        ruling, run = intent.weigh(hearing, services.model, situation.limits)
        return [ruling], run.cost

    def _rehearsal(self, candidate: Candidate, before: Rendering | None, after: Rendering) -> list[CheckResult]:
        return [NO_REHEARSAL]

    def _on_manifests(self, candidate: Candidate, before: Rendering | None, after: Rendering) -> Iterator[CheckResult]:
        comparison = self._case.comparison
        healthy = comparison.rendering if comparison else None
        reference = before if before is not None else healthy or {}
        changed = changes(reference, after)
        idle = "The manifests render exactly as they do without it." if before is not None and not changed else None
        effect = f"{count(len(changed), 'field')} changed" if before is not None else "they did not render before"
        yield checks.result("Rendering", idle, f"{count(len(after), 'resource')}; {effect}.")
        yield checks.schema(Schemas(self._turn.services.environment), reference, after)
        yield checks.references(self._case.findings_in(reference), self._case.findings_in(after), self._case.symptoms)
        yield checks.result(
            "Safeguards", harm(changed, healthy), "It removes no resource, probe or limit, and adds no privilege."
        )
        if candidate.signature in self._refused():
            yield checks.result("History", "People rejected this very change, or it was merged and did not last.", "")

    def _before(self) -> Rendering | None:
        with suppress(RenderError):
            return self._sources.render(self._sources.heads)
        return None

    def _described(
        self, candidate: Candidate, checkout: Checkout, merged: str, before: Rendering | None, after: Rendering
    ) -> Candidate:
        masked, comparison = self._case.masked, self._case.comparison
        reference = masked(before if before is not None else comparison.rendering if comparison else {})
        shown = masked(after)
        changed = changes(reference, shown)
        # Where nothing rendered before, the edit itself is what a reviewer needs to see.
        diff = unified(reference, shown) if before is not None else self._source_diff(checkout, merged)
        described = candidate.but(
            changes=tuple(changed[:STORED_CHANGES]),
            rendered_diff=clip(diff, STORED_DIFF),
            signature=_signature(changed) if before is not None else "",
            kept=tuple(self._kept(candidate, checkout, shown)[:STORED_CHANGES]),
        )
        return described.but(advice=tuple(keep_it_out(self._case, described)))

    def _source_diff(self, checkout: Checkout, merged: str) -> str:
        repository, diffs = checkout.repository, []
        for path in repository.changed_files(checkout.head, merged)[: checks.MOST_FILES]:
            with suppress(FileError):
                sides = [text_at(repository, side, path) for side in (checkout.head, merged)]
                diffs.append(self._case.file_diff(path, *sides))
        return "\n".join(diffs)

    def _kept(self, candidate: Candidate, checkout: Checkout, after: Rendering) -> list[FieldChange]:
        parent = checkout.repository.resolve(f"{candidate.culprit.sha}^") if candidate.culprit else None
        if candidate.culprit and parent:
            with suppress(RenderError):
                ends = (self._case.masked(self._render(checkout, sha)) for sha in (parent, candidate.culprit.sha))
                return [change for change in changes(*ends) if holds(after, [change])]
        return []

    def _idle(self, checkout: Checkout, commit: str, candidate: Candidate) -> str | None:
        """A file that makes no difference to the manifests is none of SDO's business: CI may well run it."""
        repository, edits = checkout.repository, candidate.patches[0].edits
        with suppress(RenderError):
            after = self._render(checkout, commit)
            for edit in edits:
                original = text_at(repository, checkout.head, edit.path)
                if original == text_at(repository, commit, edit.path):
                    continue  # It takes back an earlier edit of the pull request.
                without = repository.commit(commit, {edit.path: original}, "Trial", self._turn.situation.now)
                with suppress(RenderError):
                    if not changes(self._render(checkout, without), after):
                        return f"The edit to `{edit.path}` changes nothing in this application's manifests."
        return None

    def _render(self, checkout: Checkout, commit: str) -> Rendering:
        return self._sources.render(checkout.moved(self._sources.heads, commit))

    def _refused(self) -> set[str]:
        incident = self._turn.situation.incident
        merged = [incident.candidate_of(p).signature for p in incident.proposals if p.merge_commit] if incident else []
        return {*self._turn.situation.record.rejected, *merged} - {""}


def _signature(changed: list[FieldChange]) -> str:
    text = json.dumps(sorted([c.resource, c.path, json.dumps([c.old, c.new], sort_keys=True)] for c in changed))
    untagged = checks.MARKS.sub("", text)  # Tags differ from one process to the next.
    return sha256(untagged.encode()).hexdigest()[:16]
