"""The smallest undo: takes back the part of a commit that broke something, and keeps the rest.

It knows nothing of Helm or Kustomize. The difference between two revisions is split into small undos, and
rendering tells which of them matter.
"""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256

from bot.domain.errors import RenderError
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import changes, holds
from bot.manifests.paths import leaves
from bot.manifests.undo.alignment import words
from bot.manifests.undo.parts import Undo
from bot.manifests.undo.plans import Files, Plan, plans
from bot.manifests.undo.ranking import clues_in, likeliest_first
from bot.manifests.undo.search import Failure, Outcome, Search

Render = Callable[[Files], Rendering]


def restore(
    current: Files, earlier: Files, render: Render, wanted: Sequence[FieldChange] | None
) -> dict[str, str | None] | None:
    """The new text of the files that must change for `wanted` to hold, or None if no undo achieves that.

    `current` and `earlier` hold the files that differ, with None for an absent one. `render` lays files over
    the current sources. With no `wanted`, the aim is to render at all, with every earlier resource.

    It takes at most 2 renders plus MAX_RENDERS_PER_PLAN for each of three plans. Where they run out, the
    result does the job but may undo more than it must.
    """
    try:
        if wanted is None:
            trials, clues = _to_render(render, {path: earlier.get(path) for path in {**current, **earlier}})
        else:
            trials, clues = _to_hold(render, wanted)
    except RenderError:
        return None
    if trials.outcome({}) == 0:
        return {}
    found = []
    for plan in plans(current, earlier):
        if best := Search(partial(trials.attempt, plan)).best(likeliest_first(plan.undos, clues)):
            side_effects, taken = best
            found.append((side_effects, plan.overlay(taken)))
            if not side_effects:
                break
    return min(found, key=lambda result: result[0])[1] if found else None


class _Trials:
    """Plans often arrive at the same text, which is then rendered only once."""

    def __init__(self, render: Render, judge: Callable[[Rendering], Outcome], untouched: Outcome) -> None:
        self._render, self._judge = render, judge
        self._outcomes = {_digest({}): untouched}

    def attempt(self, plan: Plan, taken: frozenset[Undo]) -> Outcome:
        return self.outcome(plan.overlay(taken))

    def outcome(self, overlay: Files) -> Outcome:
        if (key := _digest(overlay)) not in self._outcomes:
            try:
                self._outcomes[key] = self._judge(self._render(overlay))
            except RenderError:
                self._outcomes[key] = Failure.BROKEN
        return self._outcomes[key]


def _to_hold(render: Render, wanted: Sequence[FieldChange]) -> tuple[_Trials, frozenset[str]]:
    present = render({})
    asked = {(change.resource, change.path) for change in wanted}

    def judge(rendering: Rendering) -> Outcome:
        if not holds(rendering, wanted):
            return Failure.INSUFFICIENT
        return sum(_extent(c) for c in changes(present, rendering) if (c.resource, c.path) not in asked)

    return _Trials(render, judge, judge(present)), clues_in(wanted)


def _to_render(render: Render, earlier: Files) -> tuple[_Trials, frozenset[str]]:
    healthy = render(earlier)

    def judge(rendering: Rendering) -> Outcome:
        lost = any(not change.path and change.new is None for change in changes(healthy, rendering))
        return Failure.INSUFFICIENT if lost else 0

    try:
        return _Trials(render, judge, judge(render({}))), frozenset()
    except RenderError as error:
        return _Trials(render, judge, Failure.BROKEN), words(str(error))


def _extent(change: FieldChange) -> int:
    """Removing a resource is one change, but a greater one than altering two of its fields."""
    return max(len(list(leaves(value))) for value in (change.old, change.new))


def _digest(overlay: Files) -> bytes:
    return sha256(ascii(overlay).encode()).digest()
