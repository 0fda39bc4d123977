from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom

FIXED = datetime(2027, 1, 1, tzinfo=UTC)
BEFORE, AFTER = FIXED - timedelta(minutes=1), FIXED + timedelta(seconds=1)


@pytest.mark.parametrize(
    ("ailment", "times", "tells"),
    [
        (Ailment.CRASH_LOOP, {"since": BEFORE, "tried_at": BEFORE}, False),
        (Ailment.CRASH_LOOP, {"since": BEFORE, "tried_at": AFTER}, True),
        (Ailment.CANNOT_START, {"since": BEFORE}, False),
        (Ailment.CANNOT_START, {"since": AFTER}, True),
        (Ailment.NO_ENDPOINTS, {"since": BEFORE}, True),
    ],
)
def test_what_kubernetes_has_not_tried_again_says_nothing_of_a_fix(ailment, times, tells):
    symptom = Symptom(ailment=ailment, resource=ResourceId("", "Pod", "shop", "web"), message="", **times)
    assert symptom.was_tried_after(FIXED) == tells
