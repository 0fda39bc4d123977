"""What a rehearsal cannot tell about a candidate, however well it goes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.diagnosis.topology import Topology
from bot.diagnosis.topology.workloads import Workload, command_line
from bot.domain.resources import FieldChange, Rendering, ResourceId
from bot.domain.symptoms import Ailment
from bot.manifests.diff import holds
from bot.rehearsal.baselines import SLOWEST_FAILURE, Baseline
from bot.rehearsal.choices import unvouched
from bot.rehearsal.copies import Copy, Setting
from bot.rehearsal.dials import dials
from bot.rehearsal.trials import Trial
from bot.rehearsal.watches import Watch
from bot.rehearsal.waves import Phase, hooks, wave_of
from bot.reports.templating import duration

# Their containers start again by themselves, and then read their settings afresh.
_RESTARTING = (Ailment.CRASH_LOOP, Ailment.OUT_OF_MEMORY, Ailment.CANNOT_START)
_CONTAINERS = (("containers",), ("initContainers",))
_MIGRATION = re.compile(r"(?i)migrat|flyway|liquibase|alembic")
_TEST = re.compile(r"(?i)test|smoke|verif|check")


class Doubt(NamedTuple):
    text: str
    excuses: bool = False
    """Whether a right fix may stay broken here because of it."""


def doubts(trial: Trial, setting: Setting, before: Copy, after: Copy) -> list[Doubt]:
    topology = Topology(trial.candidate)
    found = (
        *_untried(trial, before, after),
        *_unread(trial, topology),
        *_silenced(trial, topology),
        *_storage(trial, topology),
        *map(Doubt, unvouched(trial, setting)),
        *_room(trial, setting, topology),
        *_migrations(trial),
        *(Doubt(f"A partial fix: in {each.resource}, still {each.message}") for each in trial.unmended),
    )
    return list({doubt.text: doubt for doubt in found}.values())


def doubts_of_baseline(trial: Trial, baseline: Baseline, watch: Watch) -> Iterator[Doubt]:
    """Once the candidate runs: whether that is the opposite of what the broken revision did."""
    if baseline.took > SLOWEST_FAILURE:
        yield Doubt(f"It took {duration(baseline.took)} to fail, and a rehearsal does not wait twice as long.")
    for symptom in baseline.seen:
        waited = baseline.unready_for
        if symptom.ailment is Ailment.NEVER_READY and waited and watch.start_up(symptom.resource) >= waited:
            yield Doubt(f"{symptom.resource} starts so slowly that its broken copy may only have been starting.")
    for resource in sorted(watch.unstuck):
        yield Doubt(
            f"{resource} took the fix only once its broken pod was deleted, as a person must do after the merge."
        )
    yield from _redirected(trial, baseline)


def _redirected(trial: Trial, baseline: Baseline) -> Iterator[Doubt]:
    """Any server takes a connection. That it is the right one takes the healthy revision's word, or a check's."""
    healthy, before, after = (
        {dial.key: dial for dial in dials(each or {}, trial.home)}
        for each in (trial.healthy, trial.before, trial.candidate)
    )
    failed = {failure.key: failure for failure in baseline.failures}
    for key, dial in before.items():
        if key in failed and key not in after:
            yield Doubt(f"It takes away the address {dial}, so there is none to dial afterwards.")
    for key, dial in after.items() if not any(check.name in failed for check in trial.checks) else ():
        old, meant = before.get(key), healthy.get(key)
        if old and not dial.ends_like(old) and (not dial.ends_like(meant) if meant else key in failed):
            servers = ", ".join(map(str, sorted(dial.servers))) or "no workload"
            yield Doubt(f"{dial} now leads to {servers}, and no healthy revision shows that to be the right end.")


def _untried(trial: Trial, before: Copy, after: Copy) -> Iterator[Doubt]:
    for change in trial.changes:
        touched = [each for each in (*before.omissions, *after.omissions) if each.touched_by(change)]
        if not change.path and change.new is None:
            yield Doubt(f"It removes {change.resource}, which happens only if Argo CD prunes.")
        # Of a whole new resource, a mere detail is no reason for doubt.
        elif touched := [each for each in touched if change.path or each.needed or not each.path]:
            text = f"It changes {_spot(change)}, and the copy has no {touched[0].what}."
            yield Doubt(text, excuses=any(each.needed for each in touched))


def _spot(change: FieldChange) -> str:
    return f"`{change.short_field}` of {change.resource}" if change.path else str(change.resource)


def _unread(trial: Trial, topology: Topology) -> Iterator[Doubt]:
    """A running pod keeps the settings that it started with."""
    renewed = {c.resource for c in trial.changes if not c.path or c.path[:2] == ("spec", "template")}
    renewed |= {symptom.resource for symptom in trial.symptoms if symptom.ailment in _RESTARTING}
    edited = {change.resource for change in trial.changes if change.path and change.resource in trial.candidate}
    for name in topology.names:
        reader = name.field.resource
        is_stale = name.type == "config" and name.wanted in edited and reader.group == "apps" and reader not in renewed
        if is_stale and _reads(trial, name.wanted, [key.text() for key in name.keys]):
            yield Doubt(f"Nothing restarts {reader}, so its pods may go on with the old {name.wanted}.", True)


def _reads(trial: Trial, source: ResourceId, keys: list[str]) -> bool:
    edits = [change.path for change in trial.changes if change.resource == source and change.path[0] != "metadata"]
    return any(len(path) < 2 or not keys or path[1] in keys for path in edits)


def _silenced(trial: Trial, topology: Topology) -> Iterator[Doubt]:
    """A workload that does nothing has no symptoms either."""
    earlier = [Topology(rendering).inventory.workloads for rendering in trial.revisions[:-1]]
    for symptom in trial.symptoms:
        if not (workload := topology.inventory.workloads.get(symptom.resource)):
            continue
        programs, known = _programs(workload), [_programs(each[workload.id]) for each in earlier if workload.id in each]
        failing = [symptom.container] if symptom.container else list(programs)
        new = [name for name in failing if all(old.get(name) != programs.get(name) for old in known)]
        if workload.is_stopped or programs.keys().isdisjoint(failing):
            yield Doubt(f"It keeps what failed in {workload.id} from running, which shows no cure.")
        elif not all(_is_watched(workload, name, topology) for name in new):
            yield Doubt(f"{workload.id} runs a new command, and no probe or Service shows that it does its work.")


def _is_watched(workload: Workload, container: str, topology: Topology) -> bool:
    is_the_server = workload.id in topology.fronts and len(workload.servers) == 1
    return any(
        s.text("name") == container and (is_the_server or s.at("readinessProbe").value) for s in workload.servers
    )


def _programs(workload: Workload) -> dict[str, list[str]]:
    return {
        each.text("name"): [re.sub(r"(:[^/]*|@.*)$", "", each.text("image")), *(w.text() for w in command_line(each))]
        for each in workload.containers
    }


def _storage(trial: Trial, topology: Topology) -> Iterator[Doubt]:
    """An empty folder stands for any claim, so it cannot tell the right one from another's."""
    claims = [name for name in topology.names if name.type == "claim"]
    earlier = {(name.field.resource, name.wanted) for name in Topology(trial.before).names}
    earlier |= {(name.field.resource, name.wanted) for name in Topology(trial.healthy or {}).names}
    for name in claims:
        is_own = name.wanted in trial.candidate and sum(other.wanted == name.wanted for other in claims) == 1
        if not is_own and (name.field.resource, name.wanted) not in earlier:
            yield Doubt(f"It gives {name.field.resource} {name.wanted}, and the copy has no storage of production's.")


def _room(trial: Trial, setting: Setting, topology: Topology) -> Iterator[Doubt]:
    if not setting.same_cluster and any(symptom.ailment is Ailment.UNSCHEDULABLE for symptom in trial.symptoms):
        yield Doubt("Whether its pods find a place depends on production's nodes, and the pool is in another cluster.")
    sizing = (
        change
        for change in trial.changes
        if change.resource in topology.inventory.workloads
        and (not change.path or {"resources", "replicas"} & set(change.path) or change.path[-2:-1] in _CONTAINERS)
        and not holds(trial.healthy or {}, [change])
    )
    if change := next(sizing, None):
        for kind in ("ResourceQuota", "LimitRange"):
            listing = trial.live.listing("", kind, trial.home) if trial.live else None
            if listing is None:
                yield Doubt(f"It changes {_spot(change)}, and SDO cannot read whether a {kind} forbids that.")
            elif listing:
                yield Doubt(f"It changes {_spot(change)}, which production's {min(listing)} may not allow.")


def _migrations(trial: Trial) -> Iterator[Doubt]:
    images = [change for change in trial.changes if change.path[-1:] == ("image",)]
    goes_back = trial.undo or any(holds(trial.healthy or {}, [change]) for change in images)
    if goes_back and (step := next(_one_way_steps(trial.before), None)):
        yield Doubt(f"It is an undo, and {step} may already have changed production's data for the newer revision.")


def _one_way_steps(rendering: Rendering) -> Iterator[ResourceId]:
    for resource, workload in Topology(rendering).inventory.workloads.items():
        wave = wave_of(workload.root.value)
        is_test = wave is None or (wave.phase >= Phase.POST_SYNC and _TEST.search(resource.name))
        words = [resource.name, *(f"{name} {program}" for name, program in _programs(workload).items())]
        if (hooks(workload.root.value) and not is_test) or _MIGRATION.search(" ".join(words)):
            yield resource
