"""A candidate has stayed broken. Is it to blame, or another fault, or the copy?"""

from collections.abc import Collection, Sequence
from datetime import timedelta

from bot.domain.candidates import CheckResult
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.manifests.diff import changes
from bot.rehearsal.accounts import listed, rehearsal, told
from bot.rehearsal.copies import Copy
from bot.rehearsal.dials import dials
from bot.rehearsal.excuses import Needs, of_the_stage
from bot.rehearsal.probes import Failure, probe, probe_once
from bot.rehearsal.scenes import is_refusal
from bot.rehearsal.stagings import Staging
from bot.rehearsal.watches import AT_ONCE, Watch
from bot.reports.templating import duration

LEAST_CONTROL_HOLD = timedelta(seconds=5)
NEVER_RAN = (Ailment.IMAGE_PULL, Ailment.CANNOT_START, Ailment.UNSCHEDULABLE, Ailment.POD_REFUSED)


class Inquest:
    def __init__(self, staging: Staging, watch: Watch, troubles: list[Symptom], failures: list[Failure]) -> None:
        self._staging, self._trial, self._watch = staging, staging.trial, watch
        self._troubles, self._failures = troubles, failures
        self._log = next(filter(None, (staging.scene.log(each, self._trial.redactor) for each in troubles)), "")

    def result(self) -> CheckResult:
        wrong = listed([*map(told, self._troubles), *map(str, self._failures)])
        if cured := self._cured_in_part():
            return rehearsal("inconclusive", f"A partial fix. {cured} But as without it, {wrong}.", log=self._log)
        detail = f"After the upgrade to this commit, {wrong}."
        if limit := next(filter(None, (of_the_stage(each, self._staging.after) for each in self._troubles)), None):
            return rehearsal("inconclusive", f"{detail} That says nothing of production: {limit}.", log=self._log)
        if self._troubles and all(map(is_refusal, self._troubles)):
            unlike = "But the copy may not have stood as production does."
            return (
                rehearsal("inconclusive", f"{detail} {unlike}") if self._stood_apart() else rehearsal("failed", detail)
            )
        if excuse := self._excuse():
            return rehearsal("inconclusive", f"{detail} {excuse}", log=self._log)
        control = "The last healthy revision" if self._trial.symptoms else "The revision before it"
        return rehearsal("failed", f"{detail} {control} works in the same place.", log=self._log)

    def _stood_apart(self) -> bool:
        """Whether it took what production refused, or refused what production took."""
        baseline, refused = self._staging.baseline, {symptom.resource for symptom in self._troubles}
        never_applied = (Ailment.SYNC_FAILED, Ailment.ERROR_CONDITION)
        took = self._trial.broken is not None and any(s.ailment in never_applied for s in baseline.missed)
        return took or any(is_refusal(symptom) and symptom.resource in refused for symptom in baseline.instead)

    def _cured_in_part(self) -> str | None:
        """If what is left is another fault, which the change does not touch, and the rest stays cured."""
        staging, trial = self._staging, self._trial
        edited, faulty = trial.edited, {symptom.resource for symptom in trial.symptoms}
        faulty |= {change.resource for change in changes(trial.healthy or trial.before, trial.before)}
        left = [self._with_servers({symptom.resource}) for symptom in self._troubles]
        left += [failure.concerns or self._with_servers(failure.services) for failure in self._failures]
        if not all(each & faulty and not each & edited for each in left):
            return None
        workloads = {symptom.resource for symptom in staging.baseline.seen}.difference(*left)
        mended = {failure.key for failure in staging.baseline.failures if failure.concerns & edited}
        wanted = [dial for dial in staging.dials if dial.key in mended]
        heeded, watch = workloads.union(*(dial.servers for dial in wanted)), self._watch
        if not heeded or watch.until_steady(staging.hold, heeded.__contains__):
            return None
        if probe(watch, wanted, ()):
            return None
        cures = [*(f"{each} stayed ready" for each in sorted(workloads)), *(f"{dial} answered" for dial in wanted)]
        return f"For {duration(watch.held)} after the upgrade to this commit, {listed(cures)}."

    def _with_servers(self, resources: Collection[ResourceId]) -> frozenset[ResourceId]:
        found = dials(self._trial.candidate, self._trial.home)
        return frozenset(resources).union(*(dial.servers for dial in found if dial.service in resources))

    def _excuse(self) -> str | None:
        """Why it may be right all the same."""
        staging, trial = self._staging, self._trial
        if any(doubt.excuses for doubt in staging.doubts):
            return "That may be for want of what the copy leaves out."
        needs, blamed = Needs(staging.after, trial), [symptom.resource for symptom in self._troubles]
        earlier = trial.healthy if trial.symptoms else trial.before
        if earlier is None:
            return f"No healthy revision is known, to show whether it can run here at all.{_lacks(needs.of(blamed))}"
        control = staging.copy(earlier)
        if self._troubles and all(symptom.ailment in NEVER_RAN for symptom in self._troubles):
            is_news = not any(symptom.message == each.message for symptom in self._troubles for each in trial.symptoms)
            lacking = needs.unknown(blamed) if is_news else []
        else:  # What fails may only be calling what lacks something.
            lacking = needs.beyond(Needs(control, trial), self._log)
        if lacking:
            return f"That may be the copy's doing.{_lacks(lacking)}"
        return self._control(control)

    def _control(self, control: Copy) -> str | None:
        staging, trial = self._staging, self._trial
        ran_for = max((symptom.ran_for for symptom in self._troubles), default=AT_ONCE)
        watch = staging.sync(control, tests=True, force=True)
        troubles = watch.until_steady(max(LEAST_CONTROL_HOLD, 2 * ran_for) if self._troubles else AT_ONCE)
        wrong = list(map(told, troubles)) or self._fails_too(control, watch)
        if wrong:
            lacking = Needs(control, trial).of([symptom.resource for symptom in troubles])
            return f"The last healthy revision cannot run here either: {listed(wrong)}.{_lacks(lacking)}"
        limit = trial.start_limit
        is_slow = self._is_busy() or self._had_a_head_start() or (watch.settled_after or AT_ONCE) > limit / 4
        if self._watch.timed_out and is_slow:
            return f"It may only be slow: a rehearsal gives pods {duration(limit)} to start."
        return None

    def _fails_too(self, control: Copy, watch: Watch) -> list[str]:
        """A port or an address that only the candidate has must answer on its own account."""
        keys = {failure.key for failure in self._failures}
        wanted = [dial for dial in dials(control.rendering, self._trial.home) if dial.key in keys]
        checks = [check for check in self._staging.checks(control) if check.name in keys]
        servers = self._with_servers([service for failure in self._failures for service in failure.services])
        if any(change.resource in servers for change in changes(self._trial.candidate, control.rendering)):
            return list(map(str, probe(watch, wanted, checks)))
        # Its servers are the candidate's own, which have had their time to warm up.
        return list(map(str, probe_once(watch.scene, wanted, checks, watch.probe_patience)))

    def _had_a_head_start(self) -> bool:
        """Whether only bystanders were late. Their pods went on starting while the control was applied."""
        involved = self._trial.edited | self._watch.were_well | {symptom.resource for symptom in self._trial.symptoms}
        return involved.isdisjoint(symptom.resource for symptom in self._troubles)

    def _is_busy(self) -> bool:
        """No container is running and failing: an image is still on its way, say, or a Job is still at work."""
        return not any(symptom.container for symptom in self._troubles)


def _lacks(needs: Sequence[str]) -> str:
    return f" It needs {listed(needs)}." if needs else ""
