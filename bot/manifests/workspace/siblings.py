"""The other applications that a merge into this one's branches would also reach."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial

from bot.domain.applications import AppKey, Application, Revisions
from bot.domain.errors import PermanentError, RenderError
from bot.domain.resources import FieldChange, Rendering
from bot.manifests.diff import changes
from bot.manifests.workspace.checkouts import Checkout
from bot.manifests.workspace.reach import Survey
from bot.manifests.workspace.scratch import combine
from bot.manifests.workspace.sources import Sources


class Siblings:
    def __init__(self, sources: Sources, applications: Iterable[Application]) -> None:
        self._sources, self._trees = sources, sources.trees
        self._survey = cache(Survey)
        others = [app for app in applications if app.key != sources.app.key]
        self._followers = {
            checkout: [app for app in others if any(self._trees.follows(source, checkout) for source in app.sources)]
            for checkout in sources.checkouts
            if checkout.branch
        }
        self._children = {app.parent.key: app for app in sources.app.lineage if app.parent}

    @property
    def applications(self) -> list[Application]:
        return list({app.key: app for followers in self._followers.values() for app in followers}.values())

    def shared(self, path: str) -> bool:
        """Whether another application renders from this file, named as in a workspace. Its own parents do not count."""
        return any(
            self._reads(app, checkout, checkout.head, [path.removeprefix(checkout.prefix)])
            for checkout, followers in self._followers.items()
            if path.startswith(checkout.prefix)
            for app in followers
            if app.key not in self._children
        )

    def affected(self, checkout: Checkout, commit: str) -> dict[AppKey, list[FieldChange] | PermanentError]:
        """Those that would render differently once `commit` is merged, and how.

        A RenderError means that the commit breaks that application; any other error, that SDO cannot tell.
        """
        merged = combine(checkout.repository, (commit, checkout.head))
        edited = checkout.repository.changed_files(checkout.head, merged)

        @cache
        def touched(key: AppKey) -> bool:
            return any(self._reads(family[key], checkout, end, edited) for end in (checkout.head, merged))

        followers = self._followers[checkout]
        family = {relative.key: relative for app in followers for relative in app.lineage}
        effects: dict[AppKey, list[FieldChange] | PermanentError] = {}
        for app in followers:
            if any(touched(relative.key) for relative in app.lineage):
                try:
                    effects[app.key] = self._effect(self._sources.of(app), checkout, merged, touched(app.key))
                except PermanentError as error:
                    effects[app.key] = error
        return {key: effect for key, effect in effects.items() if effect}

    def render(self, key: AppKey, checkout: Checkout, commit: str) -> Rendering:
        sibling = self._sources.of(next(app for app in self._followers[checkout] if app.key == key))
        return sibling.render(self._moved(sibling, checkout, commit))

    def _moved(self, sibling: Sources, checkout: Checkout, commit: str) -> Revisions:
        return tuple(
            commit if self._trees.follows(source, checkout) else head
            for source, head in zip(sibling.app.sources, sibling.heads, strict=True)
        )

    def _reads(self, app: Application, checkout: Checkout, commit: str, paths: list[str]) -> bool:
        survey = self._survey(self._trees.export(checkout.name, commit))
        reach = survey.reach(app, partial(self._trees.follows, checkout=checkout))
        return any(path in reach for path in paths)

    def _effect(self, sibling: Sources, checkout: Checkout, commit: str, touched: bool) -> list[FieldChange]:
        heads, moved = sibling.heads, self._moved(sibling, checkout, commit)
        with suppress(RenderError):
            if not touched and sibling.declared(heads) == sibling.declared(moved):
                return []
        before: Rendering | None = None
        with suppress(RenderError):
            before = sibling.render(heads)
        try:
            after = sibling.render(moved)
        except RenderError:
            if before is None:
                return []
            raise
        return [change for change in changes(before or {}, after) if not self._is_the_fix(sibling, change)]

    def _is_the_fix(self, sibling: Sources, change: FieldChange) -> bool:
        """A parent renders its child's sources; what a change to them does shows in the child's own rendering."""
        child = self._children.get(sibling.app.key)
        if child is None or change.resource != child.declared_in:
            return False
        return change.field.startswith(("spec.source", "spec.template.spec.source", "spec.generators"))
