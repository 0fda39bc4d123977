import json

import pytest

from bot.cli import scan
from bot.domain.applications import AppKey
from tests.loop.world import CART


@pytest.fixture
def run(world, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def report(**options):
        refs = world.git("for-each-ref")
        status = scan.report(world.services, **options)
        assert (world.git("for-each-ref"), world.threads) == (refs, [])
        return status, capsys.readouterr().out

    return report


def test_a_well_fleet_is_one_line(run):
    status, shown = run(as_json=False)
    assert (status, shown.split(":")[0], " 0 unwell" in shown) == (0, "1 application", True)


def test_it_says_what_is_wrong_where_and_what_it_would_propose(world, run):
    world.mistype_redis()
    status, shown = run(as_json=True)
    (shop,) = json.loads(shown)["applications"]
    assert status == 1
    assert [symptom["ailment"] for symptom in shop["symptoms"]] == ["crash-loop"]
    assert [(f["severity"], f["file"], f["line"]) for f in shop["findings"]] == [("error", CART, 44)]
    assert shop["proposal"] == "Restore env[REDIS_ADDR] of Deployment/cart"


def test_an_application_that_it_cannot_handle_does_not_spoil_the_others(world, run):
    world.mistype_redis()
    shop = world.cluster.frame.application
    odd = [{"plugin": {"name": "sops"}}, {"path": "nowhere"}, {"target_revision": "gone"}]
    others = [
        shop.but(key=AppKey("argocd", f"odd-{n}"), resources=(), revisions=(), sources=(shop.sources[0].but(**source),))
        for n, source in enumerate(odd)
    ]
    world.cluster.all = lambda: [*others, shop]
    _, shown = run(as_json=False)
    assert "would propose Restore env[REDIS_ADDR]" in shown
    assert "3 that SDO cannot handle" in shown
    for cause in ("plugin", "nowhere", "called gone"):
        assert cause in " ".join(shown.split())
