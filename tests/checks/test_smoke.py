"""After a sync, the checks that write are run on a copy. There, ordering fails while carts are kept for an hour."""

import json
import threading
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.domain.checks import Check, Step
from bot.domain.stages import NoRehearsalError
from bot.phases import harden_courtesy
from bot.phases.monitor import Monitor
from bot.rehearsal.smoke import regressions
from tests.checks.test_harden import PlayedPool
from tests.loop.world import CART
from tests.rehearsal.theatre import Theatre, incident
from tests.topology.builders import rendered, served

PATH = "kb/apps/shop/checks.yaml"
ORDER = Check(name="order", steps=(Step(http="POST web/"),))


@pytest.fixture
def pool(world, site, closed_port, monkeypatch):
    monkeypatch.setattr(harden_courtesy, "time", SimpleNamespace(sleep=world.wait, monotonic=time.monotonic))
    pool = PlayedPool(site, closed_port)
    site.routes["/order"] = lambda _: (500 if '"3600"' in json.dumps(pool.applied["Deployment", "cart"]) else 200, "")
    world.commit("Add checks", files={PATH: "checks: [{name: One can order, steps: [{http: POST frontend/order}]}]"})
    world.restart(pool=pool)
    return pool


def finish_runs():
    for thread in threading.enumerate():
        if thread.name == "smoke":
            thread.join()


def sync(world, pool, *, is_open=True):
    """The pool is open for the run after the sync, but not for the judge."""
    pool.is_open = is_open
    world.show("healthy")
    world.reconcile(may_take=lambda _: False)
    finish_runs()
    pool.is_open = False
    world.reconcile()
    world.wait(31)
    return world.reconcile()


def test_a_sync_that_breaks_writing_is_an_incident_until_a_copy_passes_again(world, pool):
    world.commit("Keep carts for an hour", (CART, '"900"', '"3600"'))
    (symptom,) = sync(world, pool).incident.symptoms
    assert symptom.headline == "Service/frontend fails the check “One can order” on a copy"
    assert world.diff(world.threads[0]) == ['- value: "3600"', '+ value: "900"']

    world.restart()
    assert world.reconcile().wellbeing.confirmed
    world.commit("Keep carts less long", (CART, '"3600"', '"1800"'))
    assert sync(world, pool, is_open=False).incident  # Not being able to ask is no recovery.
    assert sync(world, pool).incident is None
    assert world.incident.outcome == "recovered"


def test_a_run_that_ends_in_the_middle_of_a_look_is_still_heard(world, pool, site, monkeypatch):
    answer, examine, may_end = site.routes["/order"], Monitor.examine, threading.Event()

    def slowly(*args, **options):
        may_end.set()
        finish_runs()
        return examine(*args, **options)

    site.routes["/order"] = lambda request: may_end.wait(60) and answer(request)
    world.commit("Keep carts for an hour", (CART, '"900"', '"3600"'))
    pool.is_open = True
    world.show("healthy")
    world.reconcile()
    world.wait(31)
    monkeypatch.setattr(Monitor, "examine", slowly)
    assert not world.reconcile(may_take=lambda _: False).wellbeing.settled
    assert world.reconcile(may_take=lambda _: False).wellbeing.confirmed


@pytest.mark.parametrize(("seconds", "is_found"), [(60, True), (3600, False)])
def test_a_run_that_gives_way_to_repairs_is_made_again_for_a_while(world, pool, monkeypatch, seconds, is_found):
    until = world.cluster.now() + timedelta(seconds=60 + seconds)
    monkeypatch.setattr(harden_courtesy.WatchedPool, "is_wanted", property(lambda _: world.cluster.now() < until))
    world.commit("Keep carts for an hour", (CART, '"900"', '"3600"'))
    wellbeing = sync(world, pool).wellbeing
    assert (bool(wellbeing.confirmed), bool(wellbeing.settled)) == (is_found, not is_found)


def test_a_harmless_sync_costs_one_run_and_one_that_renders_the_same_none(world, pool, site):
    assert sync(world, pool).wellbeing.settled
    assert site.requests == []
    world.commit("Keep carts longer", (CART, '"900"', '"1000"'))
    assert sync(world, pool).wellbeing.settled
    assert (len(site.requests), world.threads) == (1, [])


def test_a_revision_that_is_synced_again_is_not_copied_again(world, pool, site):
    world.commit("Keep carts longer", (CART, '"900"', '"1000"'))
    pool.is_open = True
    for _ in range(2):
        world.show("healthy")
        world.reconcile(may_take=lambda _: False)
        finish_runs()
    assert len(site.requests) == 1


def test_an_application_that_is_only_observed_is_not_copied(world, pool):
    observed = {"policies/applications.yaml": "format: 1\nobserve: [shop]\n"}
    world.commit("Keep carts for an hour", (CART, '"900"', '"3600"'), files=observed)
    assert sync(world, pool).wellbeing.settled
    assert pool.applied == {}


def found(before, after, theatre):
    trial = incident(rendered(served("web", env=before)), rendered(served("web", env=after)), checks=[ORDER])
    return regressions(trial, theatre, theatre.clock)


def test_the_copys_log_comes_with_the_symptom():
    class Logging(Theatre):
        def logs(self, *_, previous):
            return "listening\nError: no such table in spare-1"

    (symptom,) = found({"A": "1"}, {"ERRORS": "yes"}, Logging())
    assert [(str(log.resource), log.error) for log in symptom.logs] == [
        ("Deployment/web", "Error: no such table in shop")
    ]


def test_what_the_healthy_revision_fails_too_is_not_the_syncs_doing():
    with pytest.raises(NoRehearsalError, match="cannot run here either"):
        found({"ERRORS": "always"}, {"ERRORS": "still"}, Theatre())


def test_a_failure_that_does_not_come_again_is_none():
    class Cold(Theatre):
        def _reading(self, check):
            cold = {"passed": False, "answered": True, "detail": "answered 500"} if len(self.history) <= 2 else {}
            return super()._reading(check) | cold

    theatre = Cold()
    assert found({"A": "1"}, {"A": "2"}, theatre) == []
    assert len(theatre.history) == 6
