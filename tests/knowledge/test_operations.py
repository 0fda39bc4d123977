from datetime import timedelta

import pytest

from bot.knowledge.operations import BEGIN, END, PATTERNS, summarise
from bot.knowledge.postmortems import DamagedError


def test_the_most_frequent_pattern_comes_first_with_its_newest_cure(facts):
    later = facts.but(opened=facts.opened + timedelta(days=1), fix="The newer cure")
    text = summarise("shop", {"a.md": later.but(resource="Job/rare"), "b.md": facts, "c.md": later}, None)
    first, second = text.split("\n## ")[1:]
    assert first.startswith("Deployment/auth is crash-looping")
    assert "The newer cure" in first
    assert "Seen 2 times:** [2026-01-03](incidents/c.md), [2026-01-02](incidents/b.md)" in first
    assert second.startswith("Job/rare")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_what_lies_between_the_markers_changes(facts, newline):
    before, after = f"\ufeff# Ours\n\nSDO stops at `{END}`.  \n", "  \n\nCall the café first."
    text = summarise("shop", {"a.md": facts}, f"{before}{BEGIN}\nstale\n{END}{after}".replace("\n", newline))
    assert text.startswith(before.replace("\n", newline) + BEGIN)
    assert text.endswith(END + after.replace("\n", newline))
    assert "stale" not in text
    assert text.count("\n") == text.count(newline)


@pytest.mark.parametrize("existing", ["ours", f"{BEGIN}\nours", f"ours\n{END}", f"{END}\nours\n{BEGIN}"])
def test_with_a_marker_missing_nothing_is_lost_and_the_file_grows_once(facts, existing):
    once = summarise("shop", {"a.md": facts}, existing)
    assert once.startswith(existing)
    assert summarise("shop", {"a.md": facts}, once) == once


def test_a_marker_quoted_in_a_post_mortem_does_not_make_the_file_grow(facts):
    known = {"a.md": facts.but(fields=(END,), fix=BEGIN)}
    once = summarise("shop", known, None)
    assert summarise("shop", known, once) == once


def test_the_size_is_bounded_however_much_happened(facts):
    long = tuple(f"{n}" + "x" * 2000 for n in range(20))
    wordy = facts.but(fix=long[0], fields=long, failed_fixes=long)
    text = summarise("shop", {f"{n}.md": wordy.but(resource=f"Job/{n % 50}" + long[0]) for n in range(200)}, None)
    assert text.count("\n## ") == PATTERNS
    assert "35 rarer patterns" in text
    assert len(text) < 25_000


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1)])
def test_text_that_could_not_be_decoded_is_not_written_back(facts, encoding, line):
    with pytest.raises(DamagedError, match=f"operations.md:{line} of shop is not UTF-8"):
        summarise("shop", {"a.md": facts}, "# Ours\ncafé".encode(encoding).decode(errors="replace"))
