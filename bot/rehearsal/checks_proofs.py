"""Proves new checks on a healthy copy: each must pass there, and fail once the copy is damaged."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from datetime import timedelta
from typing import Annotated

from pydantic import Field, StringConstraints

from bot.diagnosis.topology import Topology
from bot.domain.checks import Check, Invariant, Reading, Step
from bot.domain.errors import PermanentError
from bot.domain.resources import Rendering, ResourceId
from bot.domain.stages import NoRehearsalError, Stage
from bot.domain.symptoms import Symptom
from bot.domain.values import Json, Value, dig
from bot.manifests.generated import stable_ids
from bot.manifests.paths import with_value
from bot.rehearsal.checks import PATIENCE_SECONDS, read_on_stage
from bot.rehearsal.scenes import Clock
from bot.rehearsal.stagings import Staging
from bot.rehearsal.trials import Trial
from bot.reports.templating import clip

MOST_CUTS = 10
STEADY = timedelta(seconds=2)
RECOVERY_SECONDS = 20
CUT_POLLS, POLL_SECONDS = 20, 0.3
NO_POD = {"sdo-bot/cut": "true"}


class Slip(Value):
    """A wrong setting under which the application still runs."""

    resource: str = Field(description="`Deployment/name`, `StatefulSet/name` or `ConfigMap/name`")
    key: Annotated[str, StringConstraints(pattern=r"^[\w.-]+$")] = Field(description="A variable, or a ConfigMap's key")
    value: Annotated[str, StringConstraints(max_length=8000)]

    def __str__(self) -> str:
        value = repr(self.value) if len(self.value) < 60 else "another text"
        return f"{self.key} of {self.resource} set to {value}"


class Proofs(Value):
    kept: tuple[Check, ...] = Field((), description="Each with its `proof`.")
    dropped: dict[str, str] = Field(default_factory=dict, description="Why, by name.")


class ProvingGround:
    def __init__(self, stage: Stage, trial: Trial, clock: Clock) -> None:
        """Deploys the trial's candidate. Raises NoRehearsalError unless it turns healthy."""
        self._stage, self._trial, self._clock = stage, trial, clock
        self._staging = Staging(trial, stage, clock)
        services = (part.manifest for part in self._staging.after.parts if part.id.kind == "Service")
        self.services = {each["metadata"]["name"]: each for each in services if dig(each, "spec", "selector")}
        if not self.services:
            raise NoRehearsalError("it has no Service to check")
        if symptoms := self._deploy(trial.candidate):
            raise NoRehearsalError(f"its copy does not turn healthy: {symptoms[0].headline}")

    def read(self, checks: Sequence[Check], *, patience: float = 0, replies: bool = False) -> list[Reading]:
        self._clock.sleep(0)  # The clock's owner may want the stage back.
        return read_on_stage(self._stage, checks, patience=patience, replies=replies)

    def prove(self, checks: Sequence[Check], slips: Mapping[str, Slip]) -> Proofs:
        """`slips` are by the name of the check that each should make fail."""
        dropped = self._failures(checks, "It fails on the healthy copy", PATIENCE_SECONDS)
        dropped |= self._failures(_but(checks, dropped), "It fails when it is run again", 0)
        dropped |= {c.name: _NEEDS_A_SLIP for c in _but(checks, dropped) if c.name not in slips and _is_absence(c)}
        proofs = self._by_cuts([check for check in _but(checks, dropped) if check.name not in slips])
        for check in (check for check in _but(checks, dropped) if check.name in slips):
            try:
                proofs[check.name] = self._by_slip(check, slips[check.name])
            except UnprovenError as error:
                dropped[check.name] = str(error)
        dropped |= {c.name: "It could not be made to fail." for c in _but(checks, dropped) if c.name not in proofs}
        return Proofs(
            kept=tuple(check.but(proof=proofs[check.name]) for check in _but(checks, dropped)), dropped=dropped
        )

    def _failures(self, checks: Sequence[Check], lead: str, patience: float) -> dict[str, str]:
        return {r.check: f"{lead}: {r.detail}" for r in self.read(checks, patience=patience) if not r.passed}

    def _by_cuts(self, checks: Sequence[Check]) -> dict[str, str]:
        """Takes each Service away in turn. A failure counts only for a check that passed just before."""
        needs: dict[str, list[str]] = {}
        targets = (service for check in checks for service in check.services)
        for service in list(dict.fromkeys([*targets, *self.services]))[:MOST_CUTS] if checks else ():
            with self._without(service):
                failed = self._failures(checks, "", 0)
            for name in failed:
                needs.setdefault(name, []).append(service)
            checks = _but(checks, self._failures([c for c in checks if c.name in failed], "", RECOVERY_SECONDS))
        return {name: f"Fails without {_either(services)}." for name, services in needs.items()}

    @contextmanager
    def _without(self, name: str) -> Iterator[None]:
        """Each change takes a moment to reach the network."""
        service = self.services[name]
        knock = [Check(name=name, steps=(Step(tcp=f"{name}:{port['port']}", seconds=1),)) for port in _ports(service)]
        self._stage.apply(with_value(service, ("spec", "selector"), NO_POD))
        try:
            for _ in range(CUT_POLLS):
                if not any(reading.passed for reading in self.read(knock)):
                    break
                self._clock.sleep(POLL_SECONDS)
            yield
        finally:
            self._stage.apply(service)
        self.read(knock[:1], patience=PATIENCE_SECONDS)

    def _by_slip(self, check: Check, slip: Slip) -> str:
        damaged = _slipped(self._trial.candidate, slip)
        if not self.read([check], patience=RECOVERY_SECONDS)[0].passed:
            raise UnprovenError("It stopped passing while other checks were proved.")
        symptoms = self._deploy(damaged)
        reading = self.read([check])[0]
        self._deploy(self._trial.candidate)
        if symptoms:
            raise UnprovenError(f"With its slip, {symptoms[0].headline}. Choose one that leaves it running.")
        if reading.passed or not reading.answered:
            raise UnprovenError(f"With {slip} it {'still passes' if reading.passed else 'gets no answer at all'}.")
        return clip(f"Fails with {slip}.", 300)

    def _deploy(self, rendering: Rendering) -> list[Symptom]:
        return self._staging.sync(self._staging.copy(rendering)).until_steady(STEADY)


class UnprovenError(PermanentError):
    """Its message goes to the check's writer."""


_NEEDS_A_SLIP = "It expects only an absence, as any mistyped path would show. Give a `slip` that makes it fail."


def _is_absence(check: Check) -> bool:
    expect = check.steps[-1].expect
    refusal = expect.status and all(status >= 300 and status != 404 for status in expect.status)
    return isinstance(check, Invariant) and not (refusal or expect.contains or expect.headers or expect.fields)


def _slipped(rendering: Rendering, slip: Slip) -> Rendering:
    damaged = {resource: deepcopy(manifest) for resource, manifest in rendering.items()}
    topology, hashed = Topology(rendering), {stable: each for each, stable in stable_ids(rendering).items()}
    spelled = (each for each in topology.inventory.roots if slip.resource in (str(each), str(hashed.get(each))))
    resource = next(spelled, None)
    if resource is None or resource.kind not in ("Deployment", "StatefulSet", "DaemonSet", "ConfigMap"):
        raise UnprovenError(f"Its slip names {slip.resource}, which is no workload or ConfigMap of the application.")

    def set_variable(workload: ResourceId, name: str, value: str) -> None:
        for container in dig(damaged[workload], "spec", "template", "spec", "containers", default=[]):
            others = [each for each in container.get("env") or [] if each.get("name") != name]
            container["env"] = [{"name": name, "value": value}, *others]

    if resource.kind == "ConfigMap":
        config = damaged[hashed.get(resource, resource)]
        config["data"] = {**(config.get("data") or {}), slip.key: slip.value}
        # Pods read it as they start, so they need a reason to.
        for name in (name for name in topology.names if topology.provider(name.wanted) == resource):
            set_variable(name.field.resource, "SDO_SLIP", slip.key)
    else:
        set_variable(resource, slip.key, slip.value)
    return damaged


def _ports(service: Json) -> list[Json]:
    return [port for port in dig(service, "spec", "ports", default=[]) if port.get("protocol", "TCP") == "TCP"]


def _but(checks: Sequence[Check], names: Mapping[str, str]) -> list[Check]:
    return [check for check in checks if check.name not in names]


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
