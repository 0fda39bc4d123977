"""The facts of one incident at one moment, gathered once and shared by the undo, the agent and the judge."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from difflib import unified_diff
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice

from propcache import cached_property

from bot.diagnosis.complaints import complaints
from bot.diagnosis.logs import fold, last_error
from bot.diagnosis.redaction import Redactor
from bot.diagnosis.suspects import POSSIBLE, Inquiry, Suspect, implicated
from bot.diagnosis.topology import findings
from bot.diagnosis.topology.rules.autoscalers import CONTESTED_REPLICAS
from bot.diagnosis.view import ClusterView, Pod
from bot.domain.applications import Application, Revisions
from bot.domain.errors import RenderError, UnsupportedSourceError
from bot.domain.findings import Finding
from bot.domain.forge import Commit
from bot.domain.resources import FieldChange, Rendering
from bot.domain.symptoms import Ailment, Baseline, Evidence, LogExcerpt, Symptom
from bot.domain.values import dig
from bot.manifests.diff import changes
from bot.manifests.workspace import Siblings, Sources
from bot.manifests.workspace.checkouts import KNOWLEDGE

QUICK_FAULT = timedelta(minutes=10)
SLOW_FAULT = timedelta(hours=1)
HYPOTHESES = 6
COMMITS = 10
CHANGES = 25
EVENTS = 8
CONTAINERS = 4
LOG_LINES = 24
SEEN_FROM_OUTSIDE = (Ailment.CHECK_FAILED, Ailment.ALERT)


@dataclass(frozen=True)
class Comparison:
    """The broken revision against an earlier one."""

    baseline: Baseline
    rendering: Rendering
    changes: list[FieldChange]
    suspects: list[Suspect]
    implicated: list[Suspect]


class Case:
    def __init__(
        self,
        view: ClusterView,
        sources: Sources,
        symptoms: Sequence[Symptom],
        baseline: Baseline | None,
        redactor: Redactor,
        fleet: Callable[[], Iterable[Application]],
        *,
        may_guess: bool = True,
        recorded: Evidence | None = None,
    ) -> None:
        """With `recorded`, it is the case as it was then, whatever has been deployed since."""
        self._fleet, self._may_guess, self._recorded = fleet, may_guess, recorded
        self.view, self.sources, self.symptoms, self._baseline = view, sources, symptoms, baseline
        self.revisions = recorded.revisions if recorded else sources.deployed
        self.broken: Rendering | None = None
        self.render_error: RenderError | UnsupportedSourceError | None = None
        try:
            self.broken = sources.render(self.revisions)
        except (RenderError, UnsupportedSourceError) as error:
            self.render_error = error
        live = (pod.manifest for pod in view.pods)
        self.redactor = redactor.knowing([*live, *(self.broken or {}).values()])
        self.comparison = self._compare()
        if self.comparison:
            self.redactor = self.redactor.knowing(self.comparison.rendering.values())

    @cached_property
    def siblings(self) -> Siblings:
        return Siblings(self.sources, self._fleet())

    def findings_in(self, rendering: Rendering) -> list[Finding]:
        return findings(rendering, self.view.whole_cluster)

    @cached_property
    def findings(self) -> list[Finding]:
        """The broken references that bear on the incident: new ones, and those that a symptom points at."""
        comparison = self.comparison
        earlier = {finding.fingerprint for finding in self.findings_in(comparison.rendering)} if comparison else set()
        lived_with = earlier if comparison and comparison.baseline.seen_healthy else set()

        def bears(finding: Finding) -> bool:
            own = [s for s in self.symptoms if s.resource == finding.resource and not s.reference]
            if finding.severity == "warning":
                return any(_bears_out(symptom, finding) for symptom in own)
            pursued = any(symptom.reference == finding.fingerprint for symptom in self.symptoms)
            return pursued or finding.fingerprint not in (lived_with if own else earlier)

        return [finding for finding in self.findings_in(self.broken or {}) if bears(finding)]

    def masked(self, rendering: Rendering) -> Rendering:
        return {id_: self.redactor.manifest(manifest) for id_, manifest in rendering.items()}

    def file_diff(self, path: str, before: str | None, after: str | None, *, context: int = 3) -> str:
        """Each side is redacted whole: a hunk alone may not show that it lies within a secret."""
        old, new = (self.redactor.text(text or "").splitlines() for text in (before, after))
        return "\n".join([f"--- {path}", *islice(unified_diff(old, new, n=context, lineterm=""), 2, None)])

    def commits_since(self, revisions: Revisions | None, limit: int) -> list[Commit]:
        """Newest first. With no baseline, simply the latest."""
        commits = [
            commit
            for checkout in self.sources.checkouts
            for commit in checkout.repository.log(
                checkout.commit_in(self.revisions),
                since=checkout.commit_in(revisions) if revisions else None,
                paths=self.sources.folders(checkout),
                limit=limit,
            )
        ]
        return sorted(commits, key=lambda commit: commit.at, reverse=True)[:limit]

    def changed_files(self) -> list[str]:
        """Since the baseline, named as in a workspace."""
        if self.comparison is None:
            return []
        ends = self.comparison.baseline.revisions, self.revisions
        return [
            checkout.prefix + path
            for checkout in self.sources.checkouts
            for path in checkout.repository.changed_files(*map(checkout.commit_in, ends))
            if not any(fnmatchcase(path, glob) for glob in KNOWLEDGE)
        ]

    @cached_property
    def evidence(self) -> Evidence:
        if self._recorded:
            return self._recorded
        app, comparison = self.view.app, self.comparison
        changed = []
        if comparison and self.broken is not None:
            weights = {(s.change.resource, s.change.path): s.weight for s in reversed(comparison.suspects)}
            changed = changes(self.masked(comparison.rendering), self.masked(self.broken))
            changed.sort(key=lambda change: -weights.get((change.resource, change.path), 0))
        evidence = Evidence(
            status=f"{app.health}, {app.sync}" + (f"; last sync {app.operation.phase}" if app.operation else ""),
            revisions=self.revisions,
            events=tuple(self.events(self.view, EVENTS)),
            logs=tuple(self._logs),
            baseline=comparison.baseline if comparison else None,
            commits=tuple(self.commits_since(comparison.baseline.revisions if comparison else None, COMMITS)),
            changes=tuple(changed[:CHANGES]),
            changes_omitted=len(changed[CHANGES:]),
            findings=tuple(f"{finding.resource}: {finding.message}" for finding in self.findings[:CHANGES]),
            render_error=str(self.render_error) if self.render_error else None,
        )
        return self.redactor.value(evidence)

    def events(self, view: ClusterView, limit: int) -> list[str]:
        """Warnings about the application's resources and about pods that are still in trouble."""
        well = {pod.id for pod in view.pods if pod.ready}
        lines = [
            f"{root} {event.get('reason')}: {' '.join(event.get('message', '').split())}"
            for subject, event in view.events
            if event.get("type") == "Warning" and subject not in well and (root := view.root(subject))
        ]
        return fold(self.redactor.text("\n".join(lines)), limit).splitlines()

    def log(self, pod: Pod, container: str, *, previous: bool) -> str:
        log = self.view.environment.logs(pod.id.namespace, pod.id.name, container, previous=previous)
        return self.redactor.text(log)

    @cached_property
    def _logs(self) -> list[LogExcerpt]:
        if self._recorded:
            return list(self._recorded.logs)
        excerpts: list[LogExcerpt] = []
        for pod, container, restarted in self._troubled_containers()[:CONTAINERS]:
            runs = {was: self.log(pod, container, previous=was) for was in ([True, False] if restarted else [False])}
            # A loop prints the same each time, and the present run may have got only half-way.
            if restarted and len(_distinct(runs[True] + "\n" + runs[False])) == len(_distinct(runs[True])):
                del runs[False]
            excerpts += (
                LogExcerpt(
                    resource=pod.workload,
                    container=container,
                    previous=was,
                    text=fold(log, LOG_LINES),
                    error=last_error(log),
                )
                for was, log in runs.items()
                if log.strip()
            )
        return excerpts + list(islice(self._of_ready_pods(), CONTAINERS))

    def _of_ready_pods(self) -> Iterator[LogExcerpt]:
        yield from dict.fromkeys(log for symptom in self.symptoms for log in symptom.logs)
        if blamed := {s.resource for s in self.symptoms if s.ailment in SEEN_FROM_OUTSIDE and not s.on_copy}:
            yield from complaints(self.view, blamed, partial(self.log, previous=False))

    def _troubled_containers(self) -> list[tuple[Pod, str, bool]]:
        """One of each, those with a symptom first."""
        named = {symptom.pod for symptom in self.symptoms}
        blamed = {symptom.resource for symptom in self.symptoms}
        found: dict[object, tuple[Pod, str, bool]] = {}
        for pod in sorted(self.view.pods, key=lambda p: (p.id.name not in named, p.workload not in blamed)):
            for status in pod.containers if not pod.superseded and pod.phase != "Succeeded" else ():
                has_run = status["restartCount"] or not dig(status, "state", "waiting")
                if has_run and not status.get("ready"):
                    found.setdefault((pod.workload, status["name"]), (pod, status["name"], status["restartCount"] > 0))
        return list(found.values())

    def _compare(self) -> Comparison | None:
        """With the last healthy revision; failing that, the nearest earlier one that explains the symptoms."""
        best = None
        if self._baseline and self.sources.knows(self._baseline.revisions):
            best = self._against(self._baseline, by_elimination=self._baseline.seen_healthy)
        if not self._may_guess:
            return best
        # A fault that takes a while to show lets its own revision be recorded as healthy.
        if best and (best.changes or self.broken is None or not self._began_after_sync(SLOW_FAULT)):
            return best
        may_leak = all(symptom.ailment is Ailment.OUT_OF_MEMORY for symptom in self.symptoms)
        by_elimination = may_leak if best else self._began_after_sync(QUICK_FAULT)
        for revisions in self._hypotheses(1 if best else HYPOTHESES):
            other = self._against(Baseline(revisions=revisions, seen_healthy=False), by_elimination=by_elimination)
            if other and (best is None or _weight(other) > _weight(best)):
                best = other
            if best and (self.broken is None or _weight(best)[0] > POSSIBLE):
                break
        return best

    def _against(self, baseline: Baseline, *, by_elimination: bool) -> Comparison | None:
        try:
            earlier = self.sources.render(baseline.revisions)
        except (RenderError, UnsupportedSourceError):
            return None
        changed = changes(earlier, self.broken) if self.broken is not None else []
        inquiry = Inquiry(earlier, self.broken or {}, changed)
        by_symptom = [inquiry.suspects(symptom, self._logs) for symptom in self.symptoms if not symptom.reference]
        suspects = sorted((s for group in by_symptom for s in group), key=lambda suspect: -suspect.weight)
        return Comparison(baseline, earlier, changed, suspects, implicated(by_symptom, by_elimination=by_elimination))

    def _began_after_sync(self, within: timedelta) -> bool:
        app = self.view.app
        synced = app.operation.started_at if app.operation else None
        began = min(
            (moment for moment in (app.health_since, *(s.since for s in self.symptoms)) if moment),
            default=None,
        )
        return synced is not None and began is not None and began <= synced + within

    def _hypotheses(self, limit: int) -> Iterator[Revisions]:
        """What Argo CD deployed before, then what Git held before."""
        earlier = [entry.revisions for entry in reversed(self.view.app.history)]
        for checkout in self.sources.checkouts:
            commit = checkout.commit_in(self.revisions)
            log = checkout.repository.log(commit, paths=self.sources.folders(checkout), limit=limit + 1)
            earlier += (checkout.moved(self.revisions, older.sha) for older in log[1:])
        return islice((r for r in dict.fromkeys(earlier) if r != self.revisions and self.sources.knows(r)), limit)


def _bears_out(symptom: Symptom, warning: Finding) -> bool:
    """The cluster knows what the manifests cannot say: which Secrets there are, and which fields Argo CD ignores."""
    if symptom.ailment is Ailment.TUG_OF_WAR:
        return warning.rule == CONTESTED_REPLICAS
    return warning.fix is not None and f'"{warning.fix.old}"' in symptom.message


def _weight(comparison: Comparison) -> tuple[int, bool]:
    return max((suspect.weight for suspect in comparison.suspects), default=0), bool(comparison.changes)


def _distinct(log: str) -> list[str]:
    return fold(log, len(log) + 1).splitlines()
