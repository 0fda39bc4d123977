"""Sees the incident's own failure in the broken revision, and not merely one that looks like it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import SequenceMatcher

from bot.diagnosis.logs import TROUBLE
from bot.diagnosis.pod_symptoms import CRASH_PATIENCE, PASSING_TROUBLE, WRONG_PROBE
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.rehearsal.copies import Copy
from bot.rehearsal.dials import POD_SECONDS, Dial, dials
from bot.rehearsal.excuses import of_the_stage
from bot.rehearsal.probes import Failure, concerning, probe, probe_once
from bot.rehearsal.scenes import FAILED_RUN, Look, is_refusal
from bot.rehearsal.trials import Trial
from bot.rehearsal.watches import AT_ONCE, LEAST_PATIENCE, POLL_SECONDS, Watch

# Argo CD calls these Healthy, and no pod's status shows them.
SILENT = (Ailment.BROKEN_REFERENCE, Ailment.NO_ENDPOINTS, Ailment.CHECK_FAILED)
UNREADY_FOR = timedelta(seconds=12)
WELL_FOR = timedelta(seconds=10)
DESPITE_OTHER_TROUBLE = timedelta(seconds=20)
SLOWEST_FAILURE = timedelta(minutes=3)
LIKENESS = 0.75
PROBE_PATIENCE_SECONDS = 3  # A Service reaches a pod a moment after the pod is ready.
_NEIGHBOURS = re.compile(r"(?i)connect|refused|time.?out|timed out|resol|reach|unavailable|lookup|dial|not known|wait")


@dataclass
class Baseline:
    """What the broken revision did here."""

    seen: list[Symptom] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    missed: list[Symptom] = field(default_factory=list)  # Of the incident.
    instead: list[Symptom] = field(default_factory=list)
    unready_for: timedelta | None = None  # Where only a wait told a broken pod from a slow one.
    took: timedelta = timedelta(0)

    @property
    def shows_fault(self) -> bool:
        return bool(self.seen or self.failures)


def telling(symptoms: Sequence[Symptom]) -> list[Symptom]:
    return [symptom for symptom in symptoms if not (symptom.is_vague or symptom.is_drift)] or list(symptoms)


def reproduce(watch: Watch, trial: Trial, copy: Copy) -> Baseline:
    baseline, all_dials = _watch_it_fail(watch, trial, copy), dials(copy.rendering, trial.home)
    failing = {symptom.resource for symptom in baseline.seen}

    def is_explained(symptom: Symptom) -> bool:
        """A broken reference may well be why the workload that holds it fails."""
        readers = (dial.callers for dial in all_dials if dial.source == symptom.resource)
        return symptom.resource in failing or any(failing & callers for callers in readers)

    rest = [symptom for symptom in telling(trial.symptoms) if not is_explained(symptom)]
    if silent := [symptom for symptom in rest if symptom.ailment in SILENT]:
        _probe_it(watch, trial, baseline, silent, all_dials)
    if not watch.has_looked:  # Nothing here can show the incident, but the candidate must still be an upgrade.
        baseline.instead = watch.until_steady(AT_ONCE)
    baseline.missed = [symptom for symptom in rest if not any(_shows(each, symptom) for each in baseline.failures)]
    return baseline


def _probe_it(watch: Watch, trial: Trial, baseline: Baseline, silent: list[Symptom], all_dials: list[Dial]) -> None:
    """Only once the pods that should answer are ready: before, anything fails."""
    failing = {symptom.resource for symptom in (*baseline.seen, *baseline.instead)}
    suspects = [symptom.resource for symptom in silent if symptom.ailment is not Ailment.CHECK_FAILED]
    healthy = set(dials(trial.healthy or {}, trial.home))
    unused = {dial for dial in healthy if not dial.servers}
    wanted = [d for d in concerning(all_dials, suspects) if d.servers.isdisjoint(failing) and d not in unused]
    checks = [c for c in trial.checks if not failing and any(s.name == c.name for s in silent)]
    if not (wanted or checks):
        return
    watch.look()
    watch.scene.stage.run_python("", "", POD_SECONDS)  # Its pod may as well start beside the others.
    altered, as_ever = ([dial for dial in wanted if (dial in healthy) is known] for known in (False, True))
    # A caller may wait for ever on the very address that is in question. Only a check needs it to be up.
    excused = set() if checks else {caller for dial in altered for caller in dial.callers} - _servers(altered)
    troubles = [] if failing else watch.until_steady(AT_ONCE, lambda r: r.kind != "Service" and r not in excused)
    baseline.instead += troubles
    # With no old pods to serve it, a caller may well crash here on the address that production only fails to use.
    baseline.failures += probe_once(watch.scene, _once_up(watch, altered), (), PROBE_PATIENCE_SECONDS)
    # An address that is as it was in health may only be warming up, so it is asked last, and for longer.
    if not all(any(_shows(failure, symptom) for failure in baseline.failures) for symptom in silent):
        baseline.failures += probe(watch, _once_up(watch, as_ever), ())
    if not troubles:
        # A ready pod may still be warming up, and the candidate would then get the credit for the time that passed.
        baseline.failures += probe(watch, (), checks, UNREADY_FOR.total_seconds())


def _once_up(watch: Watch, wanted: list[Dial]) -> list[Dial]:
    """None of them, if their servers do not come up."""
    is_up = wanted and not watch.timed_out and not watch.until_steady(AT_ONCE, _servers(wanted).__contains__)
    return wanted if is_up and watch.scene.is_applied else []


def _servers(wanted: list[Dial]) -> set[ResourceId]:
    return {server for dial in wanted for server in dial.servers}


def _shows(failure: Failure, symptom: Symptom) -> bool:
    if symptom.ailment is Ailment.CHECK_FAILED:
        # The step and the complaint, without the words of the reply.
        return symptom.name == failure.key and symptom.message.split(": ")[:2] == failure.reason.split(": ")[:2]
    return symptom.ailment in SILENT and symptom.resource in failure.concerns


def _watch_it_fail(watch: Watch, trial: Trial, copy: Copy) -> Baseline:
    """Until each workload of the incident has failed as it did in production, or evidently will not."""
    copied = {part.origin for part in copy.parts}
    wanted = [s for s in telling(trial.symptoms) if s.ailment not in (*SILENT, Ailment.ALERT) and s.resource in copied]
    baseline = Baseline(took=max((symptom.ran_for for symptom in wanted), default=timedelta(0)))
    expected = min(baseline.took, SLOWEST_FAILURE)
    deadline = trial.start_limit + 3 * expected
    troubled_at = timedelta(0)
    while wanted and watch.elapsed < deadline:
        look = watch.look()
        for symptom in look.symptoms:
            if any(_is_the_same(symptom, each, watch, trial) for each in wanted) and not of_the_stage(symptom, copy):
                _note(baseline, symptom, watch)
                wanted = [original for original in wanted if original.resource != symptom.resource]
        baseline.instead = _others(look, watch, {symptom.resource for symptom in baseline.seen})
        if any(other.resource == original.resource for other in baseline.instead for original in wanted):
            break
        if baseline.instead:
            deadline = min(deadline, watch.elapsed + DESPITE_OTHER_TROUBLE + 3 * expected)
        if look.symptoms or look.unfinished:
            troubled_at = watch.elapsed
        elif watch.elapsed - troubled_at >= max(WELL_FOR, 2 * expected):
            break
        if wanted:
            watch.scene.clock.sleep(POLL_SECONDS)
    return baseline


def _others(look: Look, watch: Watch, explained: set[ResourceId]) -> list[Symptom]:
    return [s for s in look.symptoms if s.resource not in explained and s.ailment not in SILENT and watch.is_sure(s)]


def _note(baseline: Baseline, symptom: Symptom, watch: Watch) -> None:
    baseline.seen.append(symptom)
    baseline.took = max(baseline.took, symptom.ran_for)
    if symptom.ailment is Ailment.NEVER_READY and not WRONG_PROBE.search(symptom.message):
        baseline.unready_for = watch.age(symptom)
    if symptom.ailment is Ailment.NEVER_READY and symptom.resource in watch.were_well:
        baseline.took = max(baseline.took, watch.elapsed - watch.age(symptom))


def _is_the_same(symptom: Symptom, original: Symptom, watch: Watch, trial: Trial) -> bool:
    has_ended = symptom.message.startswith(FAILED_RUN)
    if (symptom.but(container=None) if has_ended else symptom).fingerprint != original.fingerprint:
        return False
    if has_ended:
        return _tells_the_same(watch.scene.log(symptom, trial.redactor), original, trial)
    if is_refusal(symptom):
        return ("immutable" in symptom.message) == (
            "immutable" in original.message
        ) and "is invalid" in original.message
    if symptom.tried_at:
        return _ends_alike(symptom, original, watch, trial)
    is_unexplained = symptom.ailment is Ailment.NEVER_READY and not WRONG_PROBE.search(symptom.message)
    may_pass = symptom.ailment is Ailment.IMAGE_PULL and PASSING_TROUBLE.search(symptom.message)
    wait = UNREADY_FOR if is_unexplained or may_pass else LEAST_PATIENCE
    return watch.age(symptom) >= wait and alike(symptom.message, original.message)


def _ends_alike(symptom: Symptom, original: Symptom, watch: Watch, trial: Trial) -> bool:
    if symptom.message.split(", ")[:2] != original.message.split(", ")[:2]:  # The reason and the exit code.
        return False
    if symptom.ailment is Ailment.OUT_OF_MEMORY:
        return True
    log = watch.scene.log(symptom, trial.redactor)
    # In a first deployment, a pod may crash only because its neighbours are not up yet.
    if symptom.patience > CRASH_PATIENCE and (not log or _NEIGHBOURS.search(log)):
        return False
    if "probe" in symptom.message + original.message:  # It was killed, and its log ends anywhere.
        return "probe" in symptom.message and "probe" in original.message
    return _tells_the_same(log, original, trial)


def _tells_the_same(log: str, original: Symptom, trial: Trial) -> bool:
    """Whether it has the last error that production logged, if there is one."""
    own = (e for e in trial.logs if e.resource == original.resource and original.container in (None, e.container))
    lines = next((excerpt.text.splitlines() for excerpt in own), [])
    cause = next((line for line in reversed(lines) if TROUBLE.search(line)), None)
    return cause is None or any(alike(line, cause) for line in log.splitlines())


def alike(one: str, other: str) -> bool:
    """But for times, addresses and the names of pods."""
    ours, theirs = ([w for w in re.findall(r"\w+", text) if not re.search(r"\d", w)] for text in (one, other))
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    shared = sum(block.size for block in matcher.get_matching_blocks())
    return shared >= LIKENESS * max(len(ours), len(theirs))
