"""Remembers the memory limits that SDO has raised, so that a leak is not fed twice.

A raise is noted when it is proposed, and counts only while the limit still has the value that it proposed.
So one that was never merged, or that a person has since changed, needs no forgetting.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from bot.domain.applications import AppKey
from bot.domain.candidates import Candidate
from bot.domain.resources import FieldChange
from bot.domain.symptoms import Ailment, Symptom
from bot.domain.values import Value
from bot.manifests.quantities import quantity
from bot.phases.home import Home, state_path
from bot.phases.turn import Turn

REMEMBERED = 50
# A container that is killed for its memory shows as either, depending on when SDO looks.
DYING = {Ailment.OUT_OF_MEMORY, Ailment.CRASH_LOOP}


class Raise(Value):
    change: FieldChange
    ailments: tuple[Ailment, ...]


class Raises(Value):
    format: Literal[1] = 1
    raises: tuple[Raise, ...] = ()


def made_for(home: Home, key: AppKey, symptoms: Sequence[Symptom]) -> list[FieldChange]:
    return [each.change for each in _read(home, key) if set(each.ailments) & _ailments(symptoms, each.change)]


def note(turn: Turn, candidate: Candidate) -> None:
    home, key, evidence = turn.home, turn.situation.app.key, turn.incident.evidence
    undone = [change.reversed for change in evidence.changes] if evidence else []
    made = [
        Raise(change=change, ailments=tuple(sorted(_ailments(turn.symptoms, change))))
        for change in candidate.changes
        if _raises_memory(change) and change not in undone
    ]
    if new := [each for each in made if each not in _read(home, key)]:
        home.update(
            lambda: {state_path("raises", key): Raises(raises=(*_read(home, key), *new)[-REMEMBERED:])},
            f"{key}: a higher memory limit is proposed",
        )


def _read(home: Home, key: AppKey) -> tuple[Raise, ...]:
    return (home.read(state_path("raises", key), Raises) or Raises()).raises


def _ailments(symptoms: Sequence[Symptom], change: FieldChange) -> set[Ailment]:
    own = {symptom.ailment for symptom in symptoms if symptom.resource == change.resource}
    return own | DYING if own & DYING else own


def _raises_memory(change: FieldChange) -> bool:
    with suppress(ValueError):
        return change.path[-2:] == ("limits", "memory") and quantity(change.new) > quantity(change.old)
    return False
