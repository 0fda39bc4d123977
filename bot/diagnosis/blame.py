"""The commit at fault, found by rendering: the line that sets a field may be in any file."""

from bisect import bisect_left

from bot.diagnosis.case import Case
from bot.diagnosis.suspects import words_in
from bot.domain.applications import Revisions
from bot.domain.errors import RenderError
from bot.domain.forge import Commit
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import holds, value_at

LONGEST_HISTORY = 500


def culprit(case: Case, change: FieldChange | None, *, partly: bool = False) -> Commit | None:
    """The one since the baseline that made this change or, given None, that stopped the sources rendering.

    `partly`: the change is to one setting of its field, and other commits may have changed the rest.
    """
    if case.comparison is None:
        return None

    def faulty(revisions: Revisions) -> bool:
        try:
            rendering = case.sources.render(revisions)
        except RenderError:
            return change is None
        return change is not None and (holds(rendering, [change]) or (partly and _has_its_words(rendering, change)))

    for checkout in case.sources.checkouts:
        start = checkout.commit_in(case.comparison.baseline.revisions)
        if faulty(checkout.moved(case.revisions, start)):
            continue
        folders, head = case.sources.folders(checkout), checkout.commit_in(case.revisions)
        commits = checkout.repository.log(head, since=start, paths=folders, limit=LONGEST_HISTORY)[::-1]
        steps = [checkout.moved(case.revisions, commit.sha) for commit in commits]
        if commits:
            return commits[bisect_left(steps, True, hi=len(steps) - 1, key=faulty)]
    return None


def _has_its_words(rendering: Rendering, change: FieldChange) -> bool:
    present = words_in(value_at(rendering, change.resource, change.path))
    old, new = words_in(change.old), words_in(change.new)
    return old != new and present & (old ^ new) == new - old
