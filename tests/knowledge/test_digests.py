import re

import pytest

from bot.knowledge.digests import INDEX, PATTERNS, digests
from bot.knowledge.lessons import Lessons
from bot.knowledge.postmortems import Failure
from bot.knowledge.remedies import Change
from bot.knowledge.sections import BEGIN, peoples_words, rewritten
from bot.policy.user_files import UserFileError

OPERATIONS = "kb/apps/shop/operations.md"


def summary(pages, path=OPERATIONS):
    return digests(Lessons(pages), ["kb/apps/shop"], lambda _: None)[path]


def rewrite(text, **sections):
    return rewritten("page.md", text, "Title", sections)


def test_a_pattern_is_reinforced_and_the_most_frequent_comes_first(postmortem, facts):
    rare = postmortem(9, symptoms=(facts.symptoms[0].but(resource="Job/rare", says="other"),))
    repeat = postmortem(2, remedy=(), remembers=(postmortem(0).path,))
    first, second = summary([postmortem(0), postmortem(1, fix="The newer words"), repeat, rare]).split("\n## ")[1:]
    assert "The newer words" in first
    assert "Seen 3 times:** [auth, 2026-01-04](incidents/2.md)" in first
    assert second.startswith("Job/rare")


def test_a_retired_lesson_counts_again_only_when_it_is_learned_afresh(postmortem):
    retired, repeat = postmortem(0, retired="gone"), postmortem(1, remedy=(), remembers=(postmortem(0).path,))
    assert [lesson.is_usable for lesson in Lessons([retired, repeat]).all] == [False]
    assert [lesson.is_usable for lesson in Lessons([retired, postmortem(2)]).all] == [True]


def test_a_thousand_incidents_fit_the_same_pages(postmortem, facts):
    def wordy(day):
        words = f"{chr(97 + day % 26)}{chr(97 + day // 26 % 26)} " * 700
        sign = facts.symptoms[0].but(resource=f"Job/{words}", log=(words,))
        return postmortem(day, symptoms=(sign,), fix=words, failed=(Failure(fix=words, why=words),) * 5)

    pages = digests(Lessons(map(wordy, range(1000))), ["kb/apps/shop"], lambda _: None)
    assert pages[OPERATIONS].count("\n## ") == PATTERNS
    assert len(pages[OPERATIONS]) < 30_000
    assert len(pages[INDEX]) < 6_000


def test_the_index_charts_time_to_repair(postmortem):
    index = summary([postmortem(0), postmortem(1), postmortem(2, outcome="rejected")], INDEX)
    assert re.search(r'```mermaid\nxychart-beta\n +x-axis "Incident" \["1", "2"]\n.*\n +bar \[300.0, 300.0]', index)
    assert "[shop](apps/shop/operations.md)" in index


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_people_add_edit_or_delete_survives_every_rewrite(newline):
    text = rewrite(None, a="first", b="second", c="third")
    text = text.replace("# Title", "\ufeff# Ours  \n\nCall the café.").replace("second", "second, we think")
    text = (text.replace("third", "").replace(BEGIN, f"{BEGIN}\nA note.") + "Last words.").replace("\n", newline)
    for version in ("new", "newer"):
        text = rewrite(text, a=f"{version} first", b=f"{version} second", c=f"{version} third", d=version)
    assert text.startswith("\ufeff# Ours  ")
    assert peoples_words(text) == "Call the café.\n\nA note.\n\nsecond, we think\n\nLast words."
    assert re.findall(r"newer \w+", text) == ["newer first"]
    assert text.index("we think") < text.index("newer first")
    assert text.count("\n") == text.count(newline)


def test_an_edit_alone_calls_for_no_rewrite():
    text = rewrite(None, a="first", b="second").replace("second", "ours")
    assert rewrite(text, a="first", b="second") == text


@pytest.mark.parametrize("existing", ["ours", f"{BEGIN}\nours", "ours\n<!-- sdo:end a -->", f"See `{BEGIN}`."])
def test_with_a_marker_missing_nothing_is_lost_and_the_file_grows_once(existing):
    once = rewrite(existing, a="first")
    assert once.startswith(existing)
    assert rewrite(once, a="first") == once


@pytest.mark.parametrize(
    ("text", "message"),
    [("# Ours\ncaf\ufffd", "page.md:2: not text in UTF-8"), (BEGIN.replace("1", "2"), "page.md:1: format 2 needs")],
)
def test_a_page_that_cannot_be_read_is_not_written_back(text, message):
    with pytest.raises(UserFileError, match=message):
        rewrite(text, a="first")


def test_what_a_formatter_changes_is_not_taken_for_an_edit():
    body = "| A |\n|--:|\n| 1 |\n\n- a \\& b"
    formatted = rewrite(None, a=body).replace("|--:|", "| ---: |").replace("- a \\&", "* a &")
    assert peoples_words(formatted) == ""
    assert rewrite(formatted, a=body) == formatted
    assert "| 2 |" in rewrite(formatted, a=body.replace("1", "2"))


def test_a_long_value_is_shown_where_it_changes(postmortem):
    old, new = ("a: 1\n" * 80 + f"pool: {size}\n" + "b: 2\n" * 80 for size in (5, 9))
    change = Change(resource="ConfigMap/auth", field="/data/app.yaml", old=old, new=new)
    assert re.search("pool: 5.*→.*pool: 9", summary([postmortem(remedy=(change,))]))
