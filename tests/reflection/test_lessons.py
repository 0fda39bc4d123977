import json

import pytest

from bot.knowledge.outbox import keep_from_argocd
from bot.phases.lint import lint
from bot.reflection.lessons import MOST_ACTIVE, PATH, Lessons, Note, up_for_review
from tests.reflection.records import day, proposed


def on(number):
    return day(number).date()


def note(source, text="Undos of memory limits get rejected.", **more):
    return Note(lesson=text, differently=f"Mind {source}.", sources=(source,), **more)


@pytest.fixture
def book():
    return Lessons(format=1).tended([note("a")], [], on(0))


def test_a_repeat_updates_the_entry_and_does_not_put_off_its_review(book):
    (lesson,) = book.tended([note("b"), note("c", "In other words.", repeats="L1")], [], on(80)).lessons
    assert (lesson.sources, lesson.differently, lesson.recurrences) == (("a", "b", "c"), "Mind c.", 2)
    assert lesson.review_on == on(90)


def test_the_same_evidence_is_no_recurrence(book):
    assert book.tended([note("a")], [], on(30)) == book


def test_past_its_date_a_lesson_is_not_loaded_even_if_nobody_merges_that(book):
    assert (len(book.active(on(89))), book.active(on(90))) == (1, [])
    assert book.tended([], [], on(90)).lessons[0].status == "archived"


@pytest.mark.parametrize(
    ("answer", "status"), [("open", "in review"), ("rejected", "archived"), ("accepted", "active")]
)
def test_a_reinforced_lesson_is_put_up_for_review(book, answer, status):
    book = book.tended([note("b")], [], on(89))
    (idea,) = up_for_review(book, on(90))
    reviewed = book.tended([], [proposed(answer, on=95, subject=idea.subject)], on(96))
    assert [lesson.status for lesson in reviewed.lessons] == [status]
    assert reviewed.active(on(185)) == []


def test_a_problem_that_returns_revives_its_archived_lesson(book):
    (lesson,) = book.tended([], [], on(90)).tended([note("b")], [], on(200)).active(on(200))
    assert (lesson.id, lesson.recurred) == ("L1", (on(200),))


def test_years_of_lessons_keep_the_active_set_and_the_file_small(book):
    for number in range(1, 200):
        book = book.tended([note("a", f"About {number:06}")], [], on(3 * number))
        assert sum(lesson.status == "active" for lesson in book.lessons) == min(number + 1, MOST_ACTIVE)
    assert (len(book.lessons), book.lessons[-1].id) == (62, "L200")


def test_the_file_survives_an_editor_and_argo_cd(book):
    book = book.tended([note("b", "A page said 🚀 \x9b\u2028 “this”.")], [], on(1))
    assert Lessons.parse(book.text().encode()) == book
    keep_from_argocd(PATH, book.text().encode())
    saved = json.dumps(json.loads(book.text()), indent="\t").replace("\n", "\r\n").encode("utf-8-sig")
    assert b"\\ud83d" in saved
    assert Lessons.parse(saved) == book


@pytest.mark.parametrize("date", ["04/05/2026", "86400"])
def test_lint_names_the_line_of_a_date_that_could_be_misread(book, date):
    (problem,) = lint({PATH: book.text().replace(str(on(90)), date).encode()})
    assert (problem.line, problem.message) == (12, "lessons.review_on: should be a date, such as 2027-03-31")
