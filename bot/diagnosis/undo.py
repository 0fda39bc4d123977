"""The smallest undo: put back only the fields that the evidence implicates, and keep the rest of the commit."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress

from bot.diagnosis.case import Case, Comparison
from bot.diagnosis.suspects import Suspect
from bot.domain.applications import Revisions
from bot.domain.candidates import Candidate
from bot.domain.errors import RenderError
from bot.domain.forge import Commit
from bot.domain.resources import FieldChange
from bot.manifests.diff import holds
from bot.manifests.restore import restore
from bot.manifests.workspace import FileError, Workspace, text_at

LONGEST_HISTORY = 500
LISTED = 3


def smallest_undo(case: Case, workspace: Workspace) -> Candidate | str:
    """Or the reason why there is none."""
    comparison = case.comparison
    if comparison is None:
        return "There is no earlier revision to compare with."
    if case.broken is None:
        return _undo_render_error(case, comparison, workspace)
    if not comparison.changes:
        return "The rendered manifests have not changed, so there is nothing to undo."
    if not comparison.implicated:
        fields = _listed([suspect.change for suspect in comparison.suspects])
        doubt = f"Any of {fields} could be the cause, and the evidence singles none out."
        return doubt if fields else "The evidence points at none of the fields that changed."
    return _undo_fields(case, comparison, workspace)


def _undo_fields(case: Case, comparison: Comparison, workspace: Workspace) -> Candidate | str:
    try:
        current = workspace.render()
    except RenderError as error:
        return f"The branch has moved on and does not render: {error}"
    standing = [suspect for suspect in comparison.implicated if holds(current, [suspect.change])]
    suspects = list({(s.change.resource, s.change.path): s for s in standing}.values())
    if not suspects:
        return "The fields that the evidence points at have already been changed again."
    faulty = [suspect.change for suspect in suspects]
    if not _restore(case, comparison, workspace, [c.but(old=c.new, new=c.old) for c in faulty]):
        return f"The evidence points at {_listed(faulty)}, but no part of the change to the files undoes that."
    culprit = _first_commit(case, comparison, workspace, lambda r: holds(case.sources.render(r), faulty[:1]))
    return Candidate(
        title=f"Restore {_subject(faulty)}",
        cause=" ".join(dict.fromkeys(map(_explained, suspects[:LISTED]))),
        fix=f"Put {_listed(faulty)} back as {_as_it_was(comparison)}.",
        culprit=culprit,
        mitigation=True,
        patches=workspace.patches(),
    )


def _undo_render_error(case: Case, comparison: Comparison, workspace: Workspace) -> Candidate | str:
    if not isinstance(case.render_error, RenderError):
        return str(case.render_error)
    with suppress(RenderError):
        workspace.render()
        return "A later commit already renders."
    if not _restore(case, comparison, workspace, None):
        return "Undoing the change to the files does not make them render."
    return Candidate(
        title="Restore the lines that stop the manifests from rendering",
        cause=f"The manifests do not render: `{case.render_error}`",
        fix=f"Put just those lines back as {_as_it_was(comparison)}.",
        culprit=_first_commit(case, comparison, workspace, lambda r: case.sources.render(r) is None),
        mitigation=True,
        patches=workspace.patches(),
    )


def _restore(case: Case, comparison: Comparison, workspace: Workspace, wanted: list[FieldChange] | None) -> bool:
    current: dict[str, str | None] = {}
    earlier: dict[str, str | None] = {}
    for checkout in (c for c in case.sources.checkouts if c.branch):
        before = checkout.commit_in(comparison.baseline.revisions)
        for path in checkout.repository.changed_files(before, checkout.commit_in(workspace.revisions)):
            with suppress(FileError):  # Not text, and so not a manifest.
                name = checkout.prefix + path
                current[name], earlier[name] = (
                    workspace.read(name),
                    text_at(checkout.repository, before, path),
                )
    for path, text in (restore(current, earlier, workspace.render, wanted) or {}).items():
        workspace.write(path, text)
    return bool(workspace.patches())


def _first_commit(
    case: Case, comparison: Comparison, workspace: Workspace, is_faulty: Callable[[Revisions], bool]
) -> Commit | None:
    """Bisects, by rendering, the commits that touched the restored files."""
    patch = workspace.patches()[0]
    checkout = case.sources.checkout(patch.repository)
    commits = checkout.repository.log(
        checkout.commit_in(case.revisions),
        since=checkout.commit_in(comparison.baseline.revisions),
        paths=[edit.path for edit in patch.edits],
        limit=LONGEST_HISTORY,
    )[::-1]

    def faulty(commit: Commit) -> bool:
        try:
            return is_faulty(checkout.moved(case.revisions, commit.sha))
        except RenderError:
            return case.broken is None

    return commits[bisect_left(commits, True, hi=len(commits) - 1, key=faulty)] if commits else None


def _explained(suspect: Suspect) -> str:
    change = suspect.change
    verb = "was added" if change.old is None else "was removed" if change.new is None else "changed"
    return f"{_named(change)} {verb}, and {suspect.reason}."


def _as_it_was(comparison: Comparison) -> str:
    revision = ", ".join(f"`{revision[:10]}`" for revision in comparison.baseline.revisions)
    known = "the last healthy revision" if comparison.baseline.seen_healthy else "an earlier revision"
    return f"in {revision}, {known}"


def _subject(faulty: Sequence[FieldChange]) -> str:
    resources = {change.resource for change in faulty}
    if len(faulty) == 1:
        return _named(faulty[0]).replace("`", "")
    return f"{len(faulty)} fields of {resources.pop() if len(resources) == 1 else f'{len(resources)} resources'}"


def _named(change: FieldChange) -> str:
    return f"`{change.short_field}` of {change.resource}" if change.path else str(change.resource)


def _listed(fields: Sequence[FieldChange]) -> str:
    names = list(dict.fromkeys(map(_named, fields)))
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more
