"""A pod with no probe is ready at once, and may listen much later."""

import json

import pytest

from bot.diagnosis.topology import findings
from bot.phases.references import as_symptom
from tests.rehearsal.theatre import Outcome, Theatre, incident
from tests.topology.builders import rendered, served

CRASH = {"CRASH": "KeyError: 'CURRENCY'"}


class Cold(Theatre):
    """The cart listens only from a given second on."""

    def __init__(self, listens_at):
        super().__init__()
        self.listens_at = listens_at

    def run_python(self, source, argument, seconds, pod=None):
        plan = json.loads(argument or "{}")
        assert plan.get("patience", 0) < seconds
        if "cart" in argument:
            self.sleep(min(plan["patience"], max(0, self.listens_at - self.seconds)))
        return super().run_python(source, argument, seconds, pod)

    def _answers(self, host, port):
        return [] if host == "cart" and self.seconds < self.listens_at else super()._answers(host, port)


def shop(**variables):
    return rendered(served("web", env={"CART_URL": "http://cart", **variables}), served("cart"))


@pytest.mark.parametrize(("listens_at", "level"), [(22, "verified"), (60, "verified"), (100, "unverified")])
def test_a_fix_waits_for_a_server_that_has_no_probe(listens_at, level):
    outcome = Outcome(incident(shop(**CRASH), shop(), shop()), Cold(listens_at))
    assert outcome.level == level, outcome


def test_a_server_that_is_not_yet_listening_does_not_show_a_broken_reference():
    broken = shop(LEVEL="$(LEVLE)", LEVLE="info")
    trial = incident(broken, shop(LEVEL="info"), shop(), symptoms=list(map(as_symptom, findings(broken))))
    assert Outcome(trial, Cold(8)).level == "unverified"
