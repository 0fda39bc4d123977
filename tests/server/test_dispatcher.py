from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue
from threading import Condition, Event
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from bot.domain.applications import AppKey, Application
from bot.domain.errors import TemporaryError
from bot.domain.forge import Thread, ThreadRef
from bot.domain.incidents import AppRecord, Healthy, Incident
from bot.domain.resources import ResourceId
from bot.domain.steps import Situation, Wellbeing
from bot.domain.symptoms import Ailment, Symptom
from bot.policy.policies import load_policies
from bot.server import dispatcher
from bot.server.dispatcher import Dispatcher, look_again_in
from bot.server.queue import KeyedQueue

NOW = datetime(2026, 1, 2, tzinfo=UTC)
LONG_AGO = NOW - timedelta(hours=1)
SHOP, BANK = (Application(key=AppKey("argocd", name), sources=(), namespace=name) for name in ("shop", "bank"))
CRASH = Symptom(ailment=Ailment.CRASH_LOOP, resource=ResourceId("apps", "Deployment", "shop", "cart"), message="")
QUIET = Situation(NOW, SHOP, Wellbeing(), AppRecord(), None, load_policies({}.get).limits, has_model=False)


class HastyQueue(KeyedQueue):
    """Notes what is asked of it, and skips the delays."""

    def __init__(self):
        super().__init__()
        self.puts, self.finished, self._progress = [], Counter(), Condition()

    def put(self, key, delay=0):
        self.puts.append((key.name, delay))
        super().put(key)

    def done(self, key):
        super().done(key)
        with self._progress:
            self.finished[key.name] += 1
            self._progress.notify_all()

    def wait_for(self, **times):
        with self._progress:
            assert self._progress.wait_for(lambda: self.finished >= Counter(times), 30)


class FakeOperator:
    """Each application's turns are scripted: a situation to give, or an error to raise."""

    def __init__(self):
        self.apps, self.turns, self.events, self.stores = [], {}, SimpleQueue(), []
        self.services = SimpleNamespace(applications=self)

    def all(self):
        return self.apps

    def watch(self):
        return map(self._play, iter(self.events.get, None))

    def homes(self):
        return self.stores

    def reconcile(self, key):
        turns = self.turns.get(key.name)
        return self._play(turns.pop(0)) if turns else None

    def _play(self, outcome):
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@pytest.fixture
def operator():
    operator = FakeOperator()
    yield operator
    operator.events.put(None)


@pytest.fixture
def queue():
    return HastyQueue()


def test_applications_that_fail_stop_no_other(operator, queue, monkeypatch):
    monkeypatch.setattr(dispatcher, "WORKERS", 1)
    operator.apps, operator.turns = [SHOP, BANK], {"shop": [ZeroDivisionError("a bug")]}
    with Dispatcher(operator, queue).running():
        queue.wait_for(shop=2, bank=1)


def test_failures_back_off_up_to_a_limit_until_one_turn_succeeds(operator, queue, caplog):
    down, stirring = TemporaryError("forge is down"), replace(QUIET, wellbeing=Wellbeing(seen=(CRASH,)))
    operator.apps, operator.turns = [SHOP], {"shop": [*[down] * 10, stirring, down]}
    with Dispatcher(operator, queue).running():
        queue.wait_for(shop=13)
    assert [delay for _, delay in queue.puts] == [0, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 1.5, 2]
    assert caplog.messages == ["argocd/shop: forge is down"] * 2


def test_a_watch_that_ends_starts_again_and_passes_on_only_changes(operator, queue, monkeypatch):
    monkeypatch.setattr(dispatcher, "REWATCH_SECONDS", 0)
    reread = Event()
    operator.all = lambda: reread.set() or []
    with Dispatcher(operator, queue).running():
        assert reread.wait(30)
        for event in (SHOP, None, SHOP, SHOP.but(health="Degraded"), BANK):
            operator.events.put(event)
        queue.wait_for(bank=1)
    assert queue.puts == [("shop", 0), ("shop", 0), ("bank", 0)]


def test_a_watch_that_worked_before_it_was_cut_is_not_a_repeated_failure(operator, queue, monkeypatch, caplog):
    monkeypatch.setattr(dispatcher, "REWATCH_SECONDS", 0)
    monkeypatch.setattr(dispatcher, "LONGEST_BACKOFF_SECONDS", 0)
    for event in (SHOP, TemporaryError("cut"), SHOP, TemporaryError("cut"), BANK):
        operator.events.put(event)
    with Dispatcher(operator, queue).running():
        queue.wait_for(bank=1)
    assert caplog.messages == ["watch: cut"] * 2


def test_an_application_that_has_gone_gets_a_last_look(operator, queue, monkeypatch):
    monkeypatch.setattr(dispatcher, "REREAD_SECONDS", 0.01)
    listings = SimpleQueue()
    operator.all = listings.get
    with Dispatcher(operator, queue).running():
        listings.put([SHOP])
        queue.wait_for(shop=1)
        listings.put([])
        queue.wait_for(shop=2)
    listings.put([])


def test_webhooks_wake_only_the_applications_that_they_concern(operator, queue):
    ref = ThreadRef(repository="Team/Shop", kind="pull", number=1)
    waiting = replace(QUIET, thread=Thread(ref=ref, url="", title="", body="", state="open"))
    operator.apps, operator.turns = [SHOP, BANK], {"shop": [waiting] * 3}
    listener = Dispatcher(operator, queue)
    with listener.running():
        queue.wait_for(shop=1, bank=1)
        queue.puts.clear()
        listener.repository_changed("team/other")
        listener.application_changed("argocd", "unknown")
        listener.application_changed("elsewhere", "bank")
        listener.repository_changed("team/shop")
        listener.application_changed(None, "bank")
    assert queue.puts == [("shop", 0), ("bank", 0)]


def test_stopping_saves_every_home_even_if_one_fails(operator, queue):
    broken, sound = Mock(**{"flush.side_effect": TemporaryError("down")}), Mock()
    with Dispatcher(operator, queue).running():
        operator.stores = [broken, sound]
    sound.flush.assert_called()


def incident(stage, changed_at):
    return Incident(id="a", applications=(), opened_at=LONG_AGO, changed_at=changed_at, symptoms=(), stage=stage)


@pytest.mark.parametrize(
    ("changes", "seconds"),
    [
        ({}, None),
        ({"wellbeing": Wellbeing(calm=True, settled=Healthy(revisions=(), serving=()))}, None),
        ({"wellbeing": Wellbeing(calm=True)}, 5),
        ({"app": SHOP.but(health_since=NOW)}, 5),
        ({"app": SHOP.but(health_since=LONG_AGO)}, None),
        ({"wellbeing": Wellbeing(seen=(CRASH,))}, 1.5),
        ({"wellbeing": Wellbeing(seen=(CRASH,)), "record": AppRecord(dismissed=(CRASH.resource,))}, None),
        ({"incident": incident("waiting", NOW)}, 10),
        ({"incident": incident("merged", NOW)}, 3),
        ({"incident": incident("waiting", LONG_AGO)}, None),
    ],
)
def test_sdo_looks_again_soon_only_while_something_may_be_about_to_change(changes, seconds):
    assert look_again_in(replace(QUIET, **changes)) == seconds
