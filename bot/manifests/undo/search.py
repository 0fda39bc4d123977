"""Finds a small set of undos that does the job, in few renders.

The likeliest are taken, twice as many each time, until the job is done. Then all that can be spared is
dropped, in ever smaller chunks. One undo among n costs one render if it was guessed, else about 2 log n.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from itertools import combinations

from bot.manifests.undo.parts import Undo

MAX_RENDERS_PER_PLAN = 80
_MAX_ENTANGLED = 8

Step = tuple[Undo, ...]
"""Undos that are taken or dropped together."""


class Failure(Enum):
    BROKEN = auto()
    INSUFFICIENT = auto()


Outcome = int | Failure
"""On success, the number of changes to the rendering that nobody asked for."""


class Search:
    def __init__(self, attempt: Callable[[frozenset[Undo]], Outcome]) -> None:
        self._attempt = attempt
        self._outcomes: dict[frozenset[Undo], Outcome] = {}

    def best(self, undos: Sequence[Undo]) -> tuple[int, frozenset[Undo]] | None:
        """With its side effects. When the renders run out, the best so far."""
        groups: dict[object, Step] = {}
        for undo in undos:
            groups[undo.group or undo] = (*groups.get(undo.group or undo, ()), undo)
        steps = list(groups.values())
        if (first := self._minimal(steps)) is None:
            return None
        best = self._refined(first)
        # Two undos may each do the job, such as a shared default and one service's own setting.
        for suspect in first:
            if not self._side_effects(best):
                break
            others = [step for step in steps if step is not suspect]
            if self._works(others) and (other := self._minimal(others)):
                best = min(best, self._refined(other), key=self._side_effects)
        return self._side_effects(best), _taken(best)

    def _minimal(self, steps: list[Step]) -> list[Step] | None:
        too_few, enough = 0, 1
        while not self._works(steps[:enough]):
            if enough >= len(steps):
                return None
            too_few, enough = enough, enough * 2
        enough = min(enough, len(steps))
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (too_few, middle) if self._works(steps[:middle]) else (middle, enough)
        return self._disentangled(self._thinned(steps[:enough]))

    def _thinned(self, steps: list[Step]) -> list[Step]:
        size = len(steps) - 1
        while size:
            for start in reversed(range(0, len(steps), size)):
                if self._works(fewer := steps[:start] + steps[start + size :]):
                    steps = fewer
            size //= 2
        return steps

    def _disentangled(self, steps: list[Step]) -> list[Step]:
        """An `if` and its `end`, or a file and its mention, can only be dropped together."""
        entangled = [step for step in steps if self._outcome(_without(steps, [step])) is Failure.BROKEN]
        for count in (2, 3):
            for dropped in combinations(entangled[-_MAX_ENTANGLED:], count):
                if self._works(fewer := _without(steps, dropped)):
                    return self._disentangled(self._thinned(fewer))
        return steps

    def _refined(self, steps: list[Step]) -> list[Step]:
        if not self._side_effects(steps):
            return steps
        finer = self._disentangled(self._thinned([(undo,) for step in steps for undo in step]))
        return min(steps, finer, key=self._side_effects)

    def _works(self, steps: Sequence[Step]) -> bool:
        return isinstance(self._outcome(steps), int)

    def _side_effects(self, steps: Sequence[Step]) -> int:
        outcome = self._outcome(steps)
        assert isinstance(outcome, int), "only sets that work are compared"
        return outcome

    def _outcome(self, steps: Sequence[Step]) -> Outcome:
        taken = _taken(steps)
        if taken and taken not in self._outcomes and len(self._outcomes) < MAX_RENDERS_PER_PLAN:
            self._outcomes[taken] = self._attempt(taken)
        return self._outcomes.get(taken, Failure.INSUFFICIENT)


def _taken(steps: Iterable[Step]) -> frozenset[Undo]:
    return frozenset(undo for step in steps for undo in step)


def _without(steps: Sequence[Step], dropped: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step not in dropped]
