"""A remembered remedy is a hypothesis. Here it is tested against the present; the judge still decides."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from propcache import cached_property

from bot.diagnosis.case import Case
from bot.diagnosis.pieces import altered
from bot.diagnosis.suspects import POSSIBLE, leaves
from bot.diagnosis.topology import findings
from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.domain.symptoms import Symptom
from bot.knowledge.aiming import Aim
from bot.knowledge.grounds import Present
from bot.knowledge.lessons import Lesson, Lessons
from bot.knowledge.postmortems import Postmortem, app_folder
from bot.knowledge.remedies import Change, Component, steps
from bot.knowledge.signs import Sign, sign_of, steady
from bot.manifests.diff import holds, value_at
from bot.manifests.fields import applied
from bot.manifests.generated import with_hashes

MOST_TRIED = 20
# These say nothing of which setting is meant.
_COMMON = {"value", "name", "port", "path", "image", "memory", "error", "true", "false", "args", "command"}


@dataclass(frozen=True)
class Recollection:
    lesson: Lesson
    symptom: Symptom
    changes: tuple[FieldChange, ...]
    title: str
    borrowed: bool


def is_named(sign: Sign, remedy: Iterable[Change]) -> bool:
    """Whether the error itself speaks of what the remedy changes. If not, it could have any cause."""
    for change in remedy:
        name = next((step for step in reversed(steps(change.field)) if step != "value"), "").strip("[]")
        # Of arguments or a file, only the part that it changes counts.
        for word in map(steady, altered(change.old, change.new) or (name, *leaves(change.old))):
            telling = len(re.findall("[A-Za-z]", word)) > 2 and word not in (*_COMMON, sign.name)
            if telling and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", sign.words):
                return True
    return False


class Recall:
    def __init__(self, lessons: Lessons, case: Case, rendering: Rendering) -> None:
        """`rendering` is what a fix would be made on."""
        self._lessons, self._case, self._rendering = lessons, case, rendering
        self._name, self._folder = case.sources.app.key.name, app_folder(case.sources.app.key)

    def remedies(self, tried: Sequence[Sequence[FieldChange]]) -> list[Recollection]:
        """The best for each symptom, unless another fault would remain."""
        found: list[Recollection] = []
        for symptom in self._case.symptoms:
            fitting = (each for each in self._fitting(symptom) if not any(_within(each.changes, t) for t in tried))
            if not any(each.symptom.resource == symptom.resource for each in found) and (best := next(fitting, None)):
                found.append(best)
        return found if found and not self._leaves_a_fault(found) else []

    @cached_property
    def _present(self) -> Present:
        return Present(self._rendering, {})

    def _fixed(self, changes: Sequence[FieldChange]) -> Rendering:
        return with_hashes(applied(self._rendering, changes), like=self._rendering)

    def _fitting(self, symptom: Symptom) -> Iterator[Recollection]:
        fingerprints = sign_of(symptom, self._case.evidence).fingerprints(self._name)

        def nearness(lesson: Lesson) -> tuple[object, ...]:
            page = lesson.source
            own, same = page.folder == self._folder, page.sign.resource == str(symptom.resource)
            return not lesson.is_only_manufactured, own, lesson.by_a_person, same, lesson.last_seen

        offered = (lesson for lesson in self._lessons.remedies_for(fingerprints) if self._is_offered(lesson, symptom))
        for lesson in sorted(offered, key=nearness, reverse=True)[:MOST_TRIED]:
            page = lesson.source
            for literal in (False, True):
                aim = Aim(page, symptom, self._name, self._rendering, literal=literal)
                changes = self._still_to_make(aim, page)
                if changes and self._preconditions_hold(aim, page, symptom, changes):
                    if not self._has_failed(lesson, symptom, changes, fingerprints):
                        yield Recollection(
                            lesson, symptom, changes, aim.words(page.facts.fix), page.folder != self._folder
                        )
                    break

    def _is_offered(self, lesson: Lesson, symptom: Symptom) -> bool:
        if lesson.source.folder == self._folder:
            return True
        component, image = lesson.source.facts.component, self._present.image_of(symptom)
        here = (Component.of_image(image) if image else None, self._present.chart_of(symptom.resource))
        return component is not None and any(map(component.fits, filter(None, here)))

    def _still_to_make(self, aim: Aim, page: Postmortem) -> tuple[FieldChange, ...]:
        """Nothing, if a field has neither its old value nor its new one."""
        changes, comparison = [], self._case.comparison
        healthy = comparison.rendering if comparison and comparison.baseline.seen_healthy else None
        for remembered in page.facts.remedy:
            if (change := aim.change(remembered)) is None:
                return ()
            if holds(self._rendering, [change]):
                continue
            # Going back means back to what worked last, which may no longer be what worked then.
            outdated = remembered.restores and healthy is not None and not holds(healthy, [change])
            if change.old is None and is_named(page.sign, [remembered]):
                # What the error asks for by name may be needed here for the first time.
                outdated = outdated and value_at(healthy or {}, change.resource, change.path) is not None
            if outdated or not holds(self._rendering, [change.reversed]):
                return ()
            changes.append(change)
        return tuple(changes)

    def _preconditions_hold(self, aim: Aim, page: Postmortem, symptom: Symptom, changes: Sequence[FieldChange]) -> bool:
        facts, borrowed = page.facts, page.folder != self._folder
        if self._present.objection(map(aim.fact, facts.when)):
            return False
        elsewhere = borrowed or page.sign.resource != str(symptom.resource)
        if elsewhere and not {change.resource for change in changes} <= self._connected(symptom.resource):
            return False
        if not is_named(page.sign, facts.remedy) and not self._has_the_same_cause(aim, page, symptom, changes):
            return False
        fixed = self._fixed(changes)
        if not all(_has_its_container(self._rendering, change) for change in changes):
            return False
        if Present.of(self._case.sources, fixed).objection(map(aim.fact, facts.rests_on)):
            return False
        # A warning may be met from outside the manifests, but what the lender has there, a borrower may lack.
        known = {finding.fingerprint for finding in findings(self._rendering)}
        return not any(f.fingerprint not in known and (borrowed or f.severity == "error") for f in findings(fixed))

    def _has_the_same_cause(self, aim: Aim, page: Postmortem, symptom: Symptom, changes: Sequence[FieldChange]) -> bool:
        """For an error that names nothing: the same program, brought down in the same way, and no better suspect."""
        then, now = page.sign.image, self._present.image_of(symptom)
        if then and now and not Component.of_image(then).is_kin(Component.of_image(now)):
            return False
        anchored = page.facts.when or any(change.old is not None for change in changes)
        if not anchored and page.sign.name != symptom.resource.name:
            return False
        triggers = {(fact.resource, steps(fact.field)) for fact in map(aim.fact, page.facts.when)}
        explained = triggers | {(str(change.resource), change.path) for change in changes}
        suspects = self._case.comparison.implicated if self._case.comparison else []
        rivals = (s.change for s in suspects if s.symptom == symptom and s.weight > POSSIBLE)
        # The fault may have come in with a whole block, of which the remedy alters only a part.
        within = {(resource, path[:end]) for resource, path in explained for end in range(len(path) + 1)}
        return all((str(change.resource), change.path) in within for change in rivals)

    def _connected(self, start: ResourceId) -> set[ResourceId]:
        """What it depends on, however indirectly, and what refers to it."""
        edges = [(each.source, each.target) for each in self._present.topology.references if each.target]
        reached = {start}
        while further := {target for source, target in edges if source in reached} - reached:
            reached |= further
        return reached | {source for source, target in edges if target == start}

    def _has_failed(
        self, lesson: Lesson, symptom: Symptom, changes: Sequence[FieldChange], fingerprints: Sequence[str]
    ) -> bool:
        """Here or for its teacher, since it last worked. Failing one workload does not count against another's cure."""
        here = self._folder, str(symptom.resource)
        has_worked_here = any((page.folder, page.sign.resource) == here for page in lesson.incidents)
        pages = [p for p in self._lessons.failures_with(fingerprints) if p.folder in (here[0], lesson.source.folder)]
        for page in pages[:MOST_TRIED]:
            since = (each for each in lesson.incidents if each.facts.opened > page.facts.opened)
            outdated = any((each.folder, each.sign.resource) == (page.folder, page.sign.resource) for each in since)
            if outdated or (has_worked_here and (page.folder, page.sign.resource) != here):
                continue
            aim = Aim(page, symptom, self._name, self._rendering)
            failures = (list(filter(None, map(aim.change, failure.remedy))) for failure in page.facts.failed)
            if any(_within(changes, failure) and _within(failure, changes) for failure in failures):
                return True
        return False

    def _leaves_a_fault(self, found: Sequence[Recollection]) -> bool:
        changes = [change for each in found for change in each.changes]
        cured = {each.symptom.resource for each in found} | {change.resource for change in changes}
        suspects = self._case.comparison.implicated if self._case.comparison else []
        if any(s.weight > POSSIBLE and not {s.symptom.resource, s.change.resource} & cured for s in suspects):
            return True
        bearing = {finding.fingerprint for finding in self._case.findings}
        return bool(bearing) and any(f.fingerprint in bearing for f in findings(self._fixed(changes)))


def _within(changes: Sequence[FieldChange], others: Sequence[FieldChange]) -> bool:
    made = [(other.resource, other.path, other.new) for other in others]
    return all((change.resource, change.path, change.new) in made for change in changes)


def _has_its_container(rendering: Rendering, change: FieldChange) -> bool:
    """Setting a field of a container that is not there would make half a container."""
    inside = [index + 2 for index, step in enumerate(change.path[:-2]) if step in ("containers", "initContainers")]
    return all(value_at(rendering, change.resource, change.path[:end]) is not None for end in inside)
