"""kb/reflection/lessons.json: what reflection should do differently. Few are active, and none for ever."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from bot.domain.values import Value
from bot.knowledge.outbox import SKIP
from bot.policy.user_files import load_user_file
from bot.reflection.proposals import Idea, Proposal, alike, next_id
from bot.reports.templating import count

PATH = "kb/reflection/lessons.json"
TERM = timedelta(days=90)
MOST_ACTIVE = 12
MOST_ARCHIVED = 50  # Git has the rest.
MOST_SOURCES = 8


def _in_full(value: object) -> object:
    """pydantic would take a number for seconds since 1970."""
    if isinstance(value, date) or re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
        return value
    raise ValueError("should be a date, such as 2027-03-31")


def _printable(text: str) -> str:
    """JSON can hold characters that would keep the file from being read back."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]", " ", text)


Day = Annotated[date, BeforeValidator(_in_full)]
Line = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_printable)]


class Note(Value):
    """A lesson as one run saw it."""

    lesson: Line
    differently: Line
    sources: tuple[str, ...]
    repeats: str = ""


class Lesson(Value):
    id: str = Field(pattern=r"^L\d{1,9}$")
    lesson: Line
    differently: Line
    sources: tuple[str, ...] = ()
    review_on: Day
    recurred: tuple[Day, ...] = Field((), description="The days on which the problem was seen again.")
    status: Literal["active", "in review", "archived"] = "active"

    @property
    def subject(self) -> str:
        return f"lesson {self.id} until {self.review_on}"

    @property
    def recurrences(self) -> int:
        """Since it last became active."""
        return sum(day >= self.review_on - TERM for day in self.recurred)


class Lessons(Value):
    format: Literal[1]
    argocd: str = SKIP  # An application at the top of the repository would fail on JSON without it.
    lessons: tuple[Lesson, ...] = ()

    @field_validator("lessons")
    @classmethod
    def _distinct(cls, lessons: tuple[Lesson, ...]) -> tuple[Lesson, ...]:
        ids = [lesson.id for lesson in lessons]
        if twice := sorted({each for each in ids if ids.count(each) > 1}):
            raise ValueError(f"two have the id {twice[0]}")
        return lessons

    @classmethod
    def parse(cls, content: bytes | None) -> "Lessons":
        # JSON may be indented with tabs, which the reader of YAML refuses. No JSON string holds one.
        return load_user_file(PATH, (content or b"").replace(b"\t", b" "), cls, {"format": 1}).value

    def text(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def active(self, today: date) -> list[Lesson]:
        """The dates and the cap hold whether or not anyone merges the pull request that archives the rest."""
        current = [each for each in self.lessons if each.status == "active" and each.review_on > today]
        return sorted(current, key=lambda lesson: lesson.review_on)[-MOST_ACTIVE:]

    def due(self, today: date) -> list[Lesson]:
        return [each for each in self.lessons if each.status == "active" and each.review_on <= today]

    def repeated_by(self, note: Note) -> Lesson | None:
        return next((e for e in self.lessons if e.id == note.repeats or alike(e.lesson, note.lesson)), None)

    def tended(self, notes: Iterable[Note], proposals: Iterable[Proposal], today: date) -> Self:
        reviews = {proposal.idea.subject: proposal for proposal in proposals}
        book = self.but(lessons=tuple(_aged(lesson, reviews.get(lesson.subject), today) for lesson in self.lessons))
        for note in notes:
            book = book._noting(note, today)
        active = book.active(today)
        capped = [e.but(status="archived") if e.status == "active" and e not in active else e for e in book.lessons]
        forgotten = [lesson for lesson in capped if lesson.status == "archived"][:-MOST_ARCHIVED]
        return book.but(lessons=tuple(lesson for lesson in capped if lesson not in forgotten))

    def _noting(self, note: Note, today: date) -> Self:
        old = self.repeated_by(note)
        if old is None:
            name, words = next_id("L", (each.id for each in self.lessons)), note.model_dump(exclude={"repeats"})
            return self.but(lessons=(*self.lessons, Lesson(id=name, review_on=today + TERM, **words)))
        fresh = [source for source in note.sources if source not in old.sources]
        if not fresh:
            return self
        # A repeat does not put off the review: it shows that the lesson has not worked.
        new = old.but(
            differently=note.differently,
            sources=(*old.sources, *fresh)[-MOST_SOURCES:],
            recurred=(*old.recurred, today),
        )
        new = _renewed(new, today) if old.status == "archived" else new
        return self.but(lessons=tuple(new if lesson is old else lesson for lesson in self.lessons))


def up_for_review(lessons: Lessons, today: date) -> Iterator[Idea]:
    for lesson in (each for each in lessons.due(today) if each.recurrences):
        yield Idea(
            subject=lesson.subject,
            title=f"Review lesson {lesson.id}, whose problem keeps coming back",
            found=f"“{lesson.lesson}” recurred {count(lesson.recurrences, 'time')} while the lesson was active.",
            matters="Knowing it has not been enough to stop it.",
            recommendation=f"Accept to build this into a rule or a check, and keep the lesson {TERM.days} days more; "
            f"reject to archive it. {lesson.differently}",
            missing="Whether anyone has acted on it. If so, the lesson itself may be wrong.",
            incidents=tuple(source for source in lesson.sources if "://" not in source),
        )


def _aged(lesson: Lesson, review: Proposal | None, today: date) -> Lesson:
    if lesson.status == "archived" or lesson.review_on > today:
        return lesson
    if review is None:
        return lesson.but(status="archived")
    if review.state == "accepted" and review.last.at.date() + TERM > today:
        return _renewed(lesson, review.last.at.date())
    return lesson.but(status="in review" if review.is_undecided else "archived")


def _renewed(lesson: Lesson, day: date) -> Lesson:
    return lesson.but(status="active", review_on=day + TERM)
