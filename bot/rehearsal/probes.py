"""What is asked of running pods from outside them: the checks, and the addresses that bear on the change."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bot.domain.checks import Check
from bot.domain.resources import ResourceId
from bot.rehearsal import dials
from bot.rehearsal.checks import read_on_stage
from bot.rehearsal.dials import Dial
from bot.rehearsal.scenes import Scene


class Failure(NamedTuple):
    key: object
    """The check's name, or the dial's key."""
    title: str
    reason: str
    concerns: frozenset[ResourceId]
    """All that may be to blame; empty if that may be anything."""
    services: frozenset[ResourceId] = frozenset()
    """The one that gave a check no answer at all."""

    def __str__(self) -> str:
        return f"{self.title} fails with `{self.reason}`"


def probe(scene: Scene, wanted: Sequence[Dial], checks: Sequence[Check], patience: float) -> list[Failure]:
    """Checks run only if every address answers: they would say the same again, later."""
    failed = dials.failing(scene.stage, wanted, patience)
    failures = [Failure(dial.key, f"a connection to {dial}", reason, dial.concerns) for dial, reason in failed.items()]
    return failures or list(_of_checks(scene, checks, patience))


def _of_checks(scene: Scene, checks: Sequence[Check], patience: float) -> Iterator[Failure]:
    for reading in read_on_stage(scene.stage, checks, patience=patience) if checks else ():
        if not reading.passed:
            title, service = f'the check "{reading.check}"', ResourceId("", "Service", scene.home, reading.service)
            unreached = frozenset(() if reading.answered else {service})
            yield Failure(reading.check, title, scene.at_home(reading.detail), frozenset(), unreached)


def concerning(all_dials: Sequence[Dial], resources: Collection[ResourceId]) -> list[Dial]:
    return [dial for dial in all_dials if not dial.concerns.isdisjoint(resources)]
