"""What merging one commit would do to an application's manifests, and how to show that to a reviewer."""

import json
from contextlib import suppress
from hashlib import sha256

from bot.diagnosis.case import Case
from bot.diagnosis.owners import keep_it_out
from bot.diagnosis.suspects import words_in
from bot.domain.candidates import Candidate
from bot.domain.errors import RenderError
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import changes, holds, unified, value_at
from bot.manifests.workspace import Checkout, combine, texts_between
from bot.phases import checks
from bot.phases.follow_ups import follow_ups
from bot.reports.templating import clip

STORED_CHANGES = 50
STORED_DIFF = 12_000


class Effect:
    def __init__(self, case: Case, checkout: Checkout, commit: str) -> None:
        """Raises FileError if the commit does not merge, and RenderError if the result does not render."""
        self._case, self.checkout = case, checkout
        self.merged = combine(checkout.repository, (commit, checkout.head))
        self.edited = checkout.repository.changed_files(checkout.head, self.merged)
        self.after = render_at(case, checkout, self.merged)
        self.before: Rendering | None = None
        with suppress(RenderError):
            self.before = case.sources.render(case.sources.heads)

    @property
    def reference(self) -> Rendering:
        """What to compare with: the branch as it is or, if that does not render, the baseline."""
        comparison = self._case.comparison
        return self.before if self.before is not None else comparison.rendering if comparison else {}

    def described(self, candidate: Candidate) -> Candidate:
        reference, shown = self._case.masked(self.reference), self._case.masked(self.after)
        changed, rendered = changes(reference, shown), self.before is not None
        described = candidate.but(
            changes=tuple(changed[:STORED_CHANGES]),
            # Where nothing rendered before, the edit itself is what a reviewer needs to see.
            rendered_diff=clip(unified(reference, shown) if rendered else self._source_diff(), STORED_DIFF),
            signature=_signature(changed) if rendered else "",
            kept=tuple(self._kept(candidate, shown)[:STORED_CHANGES]),
        )
        advice = (*keep_it_out(self._case, described), *follow_ups(self._case, described, self.after))
        return described.but(advice=advice)

    def _source_diff(self) -> str:
        paths = self.edited[: checks.MOST_FILES]
        texts = texts_between(self.checkout.repository, self.checkout.head, self.merged, paths)
        return "\n".join(self._case.file_diff(*each) for each in texts)

    def _kept(self, candidate: Candidate, after: Rendering) -> list[FieldChange]:
        case, culprit = self._case, candidate.culprit
        if culprit and (parent := self.checkout.repository.resolve(f"{culprit.sha}^")):
            with suppress(RenderError):
                if candidate.mitigation and self.before is None:  # What it was for shows only in what is left of it.
                    return changes(case.masked(render_at(case, self.checkout, parent)), after)
                ends = (case.masked(render_at(case, self.checkout, sha)) for sha in (parent, culprit.sha))
                made = [_left_of(change, after) if candidate.narrowed else change for change in changes(*ends)]
                return [change for change in made if holds(after, [change])]
        return []


def _left_of(change: FieldChange, after: Rendering) -> FieldChange:
    """With the field's present value, if that keeps some of the change."""
    now, old = value_at(after, change.resource, change.path), words_in(change.old)
    return change.but(new=now) if (words_in(now) ^ old) & (words_in(change.new) ^ old) else change


def render_at(case: Case, checkout: Checkout, commit: str) -> Rendering:
    return case.sources.render(checkout.moved(case.sources.heads, commit))


def _signature(changed: list[FieldChange]) -> str:
    text = json.dumps(sorted([c.resource, c.path, json.dumps([c.old, c.new], sort_keys=True)] for c in changed))
    untagged = checks.MARKS.sub("", text)  # Tags differ from one process to the next.
    return sha256(untagged.encode()).hexdigest()[:16]
