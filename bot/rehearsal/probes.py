"""What is asked of running pods from outside them: the checks, and the addresses that bear on the change."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from bot.domain.checks import Check
from bot.domain.resources import ResourceId
from bot.rehearsal import dials
from bot.rehearsal.checks import read_on_stage
from bot.rehearsal.dials import Dial
from bot.rehearsal.scenes import Scene
from bot.rehearsal.watches import AT_ONCE, Watch

WARM_UP = timedelta(seconds=60)


class Failure(NamedTuple):
    key: object
    """The check's name, or the dial's key."""
    title: str
    reason: str
    concerns: frozenset[ResourceId]
    """All that may be to blame; empty if that may be anything."""
    services: frozenset[ResourceId] = frozenset()
    """The one that gave no answer at all."""

    def __str__(self) -> str:
        return f"{self.title} fails with `{self.reason}`"


def probe(watch: Watch, wanted: Sequence[Dial], checks: Sequence[Check], patience: float = 0) -> list[Failure]:
    """A pod with no probe is ready before it listens, so silence from one says nothing for a while."""
    failures = probe_once(watch.scene, wanted, checks, max(patience, watch.probe_patience))
    rest = WARM_UP - watch.calm_for
    if failures and rest > AT_ONCE and all(failure.services & watch.scene.unprobed for failure in failures):
        return probe_once(watch.scene, wanted, checks, rest.total_seconds())
    return failures


def probe_once(scene: Scene, wanted: Sequence[Dial], checks: Sequence[Check], patience: float) -> list[Failure]:
    """Checks run only if every address answers: they would say the same again, later."""
    failures = [
        Failure(dial.key, f"a connection to {dial}", reason, dial.concerns, frozenset({dial.service}))
        for dial, reason in dials.failing(scene.stage, wanted, patience).items()
    ]
    return failures or list(_of_checks(scene, checks, patience))


def _of_checks(scene: Scene, checks: Sequence[Check], patience: float) -> Iterator[Failure]:
    for reading in read_on_stage(scene.stage, checks, patience=patience) if checks else ():
        if not reading.passed:
            title, service = f'the check "{reading.check}"', ResourceId("", "Service", scene.home, reading.service)
            unreached = frozenset(() if reading.answered else {service})
            yield Failure(reading.check, title, scene.at_home(reading.detail), frozenset(), unreached)


def concerning(all_dials: Sequence[Dial], resources: Collection[ResourceId]) -> list[Dial]:
    return [dial for dial in all_dials if not dial.concerns.isdisjoint(resources)]
