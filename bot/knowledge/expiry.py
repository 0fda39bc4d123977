"""Lessons that have stopped holding. They are unused from that moment; this is for recording it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from pydantic import ValidationError

from bot.domain.applications import AppKey, Application, Source
from bot.domain.errors import PermanentError
from bot.knowledge.grounds import Present
from bot.knowledge.lessons import Lesson, Lessons
from bot.knowledge.postmortems import Postmortem
from bot.manifests.render import Renderer


def perishable(lessons: Lessons, folder: str) -> list[Lesson]:
    own = (lesson for lesson in lessons.of(folder) if lesson.source.folder == folder)
    return [lesson for lesson in own if lesson.source.facts.rests_on and not lesson.retired]


def expired(lessons: Iterable[Lesson], present: Present) -> Iterator[tuple[Postmortem, str]]:
    """The page to retire, with the reason."""
    for lesson in lessons:
        if reason := present.objection(lesson.source.facts.rests_on):
            yield lesson.source, reason


def all_perishable(lessons: Lessons) -> list[Lesson]:
    folders = sorted({page.folder for page in lessons.postmortems.values()})
    return [lesson for folder in folders for lesson in perishable(lessons, folder)]


def in_checkout(top: Path, lessons: Lessons, renderer: Renderer) -> tuple[dict[str, str], dict[str, str]]:
    """With no cluster: the pages to retire, and the folders that could not be checked, each with the reason."""
    retire: dict[str, str] = {}
    unchecked: dict[str, str] = {}
    for folder, own in groupby(all_perishable(lessons), lambda lesson: lesson.source.folder):
        try:
            present = _present(top, lessons.of(folder), renderer)
        except PermanentError as error:
            unchecked[folder] = str(error)
        else:
            retire |= {page.path: reason for page, reason in expired(own, present)}
    return retire, unchecked


def _present(top: Path, lessons: Iterable[Lesson], renderer: Renderer) -> Present:
    """Rendered in the way that the latest post-mortem recorded."""
    sources = (lesson.source for lesson in lessons if lesson.source.facts.source is not None)
    page = max(sources, key=lambda page: page.facts.opened, default=None)
    if page is None:
        raise PermanentError("it is not rendered from this repository alone; `sdo serve` checks it")
    try:
        source = Source.model_validate({**(page.facts.source or {}), "repo_url": top.as_uri()})
    except ValidationError as error:
        raise PermanentError(f"`source` in {page.path} is not as in an Application") from error
    app = Application(key=AppKey("argocd", page.application), sources=(source,), namespace=page.sign.namespace)
    return Present(renderer.render(app, [top]), {"": top})
