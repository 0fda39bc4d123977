"""Lessons that have stopped holding. They are unused from that moment; this is for recording it."""

from collections.abc import Iterable, Iterator

from bot.knowledge.grounds import Present
from bot.knowledge.lessons import Lesson, Lessons
from bot.knowledge.postmortems import Postmortem


def perishable(lessons: Lessons, folder: str) -> list[Lesson]:
    own = (lesson for lesson in lessons.of(folder) if lesson.source.folder == folder)
    return [lesson for lesson in own if lesson.source.facts.rests_on and not lesson.retired]


def expired(lessons: Iterable[Lesson], present: Present) -> Iterator[tuple[Postmortem, str]]:
    """The page to retire, with the reason."""
    for lesson in lessons:
        if reason := present.objection(lesson.source.facts.rests_on):
            yield lesson.source, reason
