"""The commit at fault, found by rendering: the line that sets a field may be in any file."""

from bisect import bisect_left

from bot.diagnosis.case import Case
from bot.domain.applications import Revisions
from bot.domain.errors import RenderError
from bot.domain.forge import Commit
from bot.domain.resources import FieldChange
from bot.manifests.diff import holds

LONGEST_HISTORY = 500


def culprit(case: Case, change: FieldChange | None) -> Commit | None:
    """The one since the baseline that made this change or, given None, that stopped the sources rendering."""
    if case.comparison is None:
        return None

    def faulty(revisions: Revisions) -> bool:
        try:
            rendering = case.sources.render(revisions)
        except RenderError:
            return change is None
        return change is not None and holds(rendering, [change])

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
