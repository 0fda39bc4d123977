from datetime import date

import pytest

from bot.domain.forge import Comment
from bot.phases.commands import spoken
from bot.reflection.answers import UnclearError, commands_in, understood
from tests.reflection.records import day, proposed


def decisions(body, state="open"):
    comment = Comment(id=1, author="dev", own=False, body=body, at=day(0))
    made = (understood(command, comment, {"P1": proposed(state)})[1] for command in commands_in(spoken(body)))
    return [(decision.state, decision.until, decision.why) for decision in made]


@pytest.mark.parametrize(
    ("body", "decision"),
    [
        ("/sdo accept P1", ("accepted", None, "")),
        ("Thanks!\r\n/SDO\xa0Reject p1: too slow\r\nfor us\r\n> quoted mail", ("rejected", None, "too slow for us")),
        ("/sdo reject P1 P2 covers it", ("rejected", None, "P2 covers it")),
        ("/sdo defer P1 busy", ("deferred", date(2026, 2, 4), "busy")),
        ("/sdo watch P1 until 2026-06-01, Argo CD 4", ("watched", date(2026, 6, 1), "Argo CD 4")),
    ],
)
def test_an_answer_is_read_as_people_type_it(body, decision):
    assert decisions(body) == [decision]


@pytest.mark.parametrize("body", ["> /sdo accept P1", "```\n/sdo accept P1\n```", "Shall I /sdo accept P1?"])
def test_talk_about_a_command_decides_nothing(body):
    assert decisions(body) == []


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("approve P1", "one of accept, reject"),
        ("accept P9", "no proposal P9"),
        ("accept P1, P2", "a line of its own"),
        ("reject P1", "Say why"),
        ("watch P1 2026-06-01", "a date and a reason"),
        ("watch P1 for Argo CD", "a date and a reason"),
        ("defer P1 01/02/2026", "YYYY-MM-DD"),
        ("defer P1 until March 3", "YYYY-MM-DD"),
        ("defer P1 2025-12-01", "not in the future"),
        ("trial P1", "no advice to try"),
    ],
)
def test_an_unclear_answer_is_never_guessed_at(command, complaint):
    with pytest.raises(UnclearError, match=complaint):
        decisions(f"/sdo {command}")
