import pytest

from bot.domain.symptoms import Ailment
from bot.reflection import review
from tests.reflection.records import incident, proposed, record


def pulls(*days):
    return [incident(each, Ailment.IMAGE_PULL) for each in days]


def test_a_class_is_raised_at_its_third_incident_in_ninety_days():
    assert review.recurring(record(100, *pulls(5, 50, 60)), []) == []
    (idea,) = review.recurring(record(100, *pulls(5, 50, 60, 70)), [])
    assert idea.incidents == tuple(each.id for each in pulls(50, 60, 70))
    assert "registry" in idea.new_information


def test_crashes_are_one_class_only_if_they_share_an_error():
    assert review.recurring(record(9, *map(incident, range(5))), []) == []
    same = [incident(n, says=f"no CURRENCY after {n} s", app=app) for n, app in enumerate(("shop", "bank", "blog"))]
    (idea,) = review.recurring(record(9, *same), [])
    assert "bank, blog, shop" in idea.found


def test_faults_that_a_reference_cured_are_one_class_however_they_showed():
    ailments = (Ailment.CRASH_LOOP, Ailment.NO_ENDPOINTS, Ailment.NEVER_READY)
    (idea,) = review.recurring(record(9, *(incident(n, a, origin="reference") for n, a in enumerate(ailments))), [])
    assert "`sdo check`" in idea.recommendation


@pytest.mark.parametrize(
    ("state", "later", "returns"),
    [
        ("open", (20, 21, 22), False),
        ("watched", (20, 21, 22), False),
        ("rejected", (20, 21), False),
        ("rejected", (20, 21, 22), True),
        ("accepted", (20, 21, 22), False),
        ("accepted", (50, 51, 52), True),
    ],
)
def test_a_decided_class_returns_only_with_new_incidents_as_its_evidence(state, later, returns):
    ideas = review.recurring(record(60, *pulls(1, 2, 3, *later)), [proposed(state, on=10, subject="image-pull")])
    new = tuple(each.id for each in pulls(*later))
    assert [(idea.follows, idea.new_evidence) for idea in ideas] == ([("P1", new)] if returns else [])


def test_costly_rejected_and_reverted_repairs_are_setbacks():
    usual = [incident(n, tokens=10_000) for n in range(4)]
    bad = [incident(5, tokens=40_000), incident(6, outcome="rejected"), incident(7, outcome="reverted")]
    found = {setback.episode.id: setback.what for setback in review.setbacks(record(9, *usual, *bad))}
    assert list(found) == [each.id for each in bad]
    assert all(word in what for word, what in zip(("40,000", "rejected", "reverted"), found.values(), strict=True))
