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
from bot.domain.fleet import Outline
from bot.domain.forge import Thread, ThreadRef
from bot.domain.incidents import AppRecord, Healthy, Incident
from bot.domain.resources import ResourceId
from bot.domain.steps import Situation, Step, Wellbeing
from bot.domain.symptoms import Ailment, Symptom
from bot.policy.policies import Policies
from bot.server import dispatcher, failures, pacing
from bot.server.dispatcher import REPAIR, ROUTINE, URGENT, WORKERS, Dispatcher
from bot.server.pacing import Round, look_again_in
from bot.server.queue import KeyedQueue

NOW = datetime(2026, 1, 2, tzinfo=UTC)
LONG_AGO = NOW - timedelta(hours=1)
SHOP, BANK = (
    Application(key=AppKey("argocd", name), sources=(), namespace=name, health="Healthy", sync="Synced")
    for name in ("shop", "bank")
)
CRASH = Symptom(ailment=Ailment.CRASH_LOOP, resource=ResourceId("apps", "Deployment", "shop", "cart"), message="")
QUIET = Situation(NOW, SHOP, Wellbeing(), AppRecord(), None, Policies({}.get).limits, has_model=False)


class HastyQueue(KeyedQueue):
    """Notes what is asked of it, and skips the delays."""

    def __init__(self):
        super().__init__(WORKERS)
        self.puts, self.finished, self._progress = [], Counter(), Condition()

    def put(self, key, lane, delay=0):
        self.puts.append((key.name, lane, delay))
        super().put(key, lane)

    def done(self, key):
        super().done(key)
        with self._progress:
            self.finished[key.name] += 1
            self._progress.notify_all()

    def wait_for(self, **times):
        with self._progress:
            assert self._progress.wait_for(lambda: self.finished >= Counter(times), 30)


class Scene:
    """The operator and the fleet. Each application's turns are scripted: a situation, an error, or a function."""

    def __init__(self):
        self.apps, self.turns, self.stores = {}, {}, []
        self.events, self.crashes, self.queue = SimpleQueue(), SimpleQueue(), HastyQueue()
        self.changes = {"applications": lambda: map(self._play, iter(self.events.get, None))}
        self.alarms = {"Pods": lambda: iter(self.crashes.get, None)}
        self.services, self.caps = SimpleNamespace(now=lambda: NOW), Mock(**{"waiting.return_value": []})
        self.checks = None
        self.dispatcher = Dispatcher(self, self, self.queue)

    def running(self, *apps, **turns):
        self.apps, self.turns = {app.key: app for app in apps}, turns
        return self.dispatcher.running()

    def outlines(self):
        return list(map(Outline.of, self.apps.values()))

    def outline(self, key):
        return Outline.of(self.apps[key]) if key in self.apps else None

    def homes(self):
        return self.stores

    def home(self, app):
        return Mock(**{"read.return_value": None, "checks_path.return_value": self.checks})

    def reconcile(self, key, may_take):
        turns = self.turns.get(key.name)
        outcome = self._play(turns.pop(0)) if turns else None
        return outcome(may_take) if callable(outcome) else outcome

    def _play(self, outcome):
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@pytest.fixture
def scene():
    scene = Scene()
    yield scene
    scene.events.put(None)
    scene.crashes.put(None)


def test_applications_that_fail_stop_no_other(scene, monkeypatch):
    monkeypatch.setitem(WORKERS, ROUTINE, 1)
    with scene.running(SHOP, BANK, shop=[ZeroDivisionError("a bug")]):
        scene.queue.wait_for(shop=2, bank=1)


def test_failures_back_off_up_to_a_limit_until_one_turn_succeeds(scene, caplog):
    down, stirring = TemporaryError("forge is down"), replace(QUIET, wellbeing=Wellbeing(seen=(CRASH,)))
    with scene.running(SHOP, shop=[*[down] * 10, stirring, down]):
        scene.queue.wait_for(shop=13)
    assert [delay for *_, delay in scene.queue.puts] == [0, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 1.5, 2]
    assert caplog.messages == ["argocd/shop: forge is down"] * 2


@pytest.mark.parametrize(
    ("changes", "lane"),
    [
        ({}, ROUTINE),
        ({"health_since": LONG_AGO}, ROUTINE),
        ({"health_since": NOW}, URGENT),
        ({"health": "Progressing"}, URGENT),
        ({"sync": "Unknown"}, URGENT),
    ],
)
def test_what_is_stirring_goes_before_what_is_quiet(scene, changes, lane):
    with scene.running(SHOP.but(**changes)):
        scene.queue.wait_for(shop=1)
    assert scene.queue.puts == [("shop", lane, 0)]


def test_a_crash_is_looked_at_while_every_repairer_is_busy(scene, monkeypatch):
    monkeypatch.setitem(WORKERS, REPAIR, 1)
    monkeypatch.setitem(WORKERS, URGENT, 1)
    repairing, finish, allowed = Event(), Event(), []

    def turn(may_take):
        allowed.append((may_take(Step.OPEN_INCIDENT), may_take(Step.TRY_AGENT)))
        if allowed[-1][1]:
            repairing.set()
            finish.wait(30)

    with scene.running(SHOP.but(health="Degraded"), BANK, shop=[turn, turn]):
        assert repairing.wait(30)
        scene.queue.wait_for(bank=1)
        scene.crashes.put(BANK.key)
        scene.queue.wait_for(bank=2)
        assert scene.queue.working(REPAIR) == [SHOP.key]
        finish.set()
    assert allowed == [(True, False), (True, True)]


def test_an_incident_that_a_cap_holds_is_woken_once_it_is_free(scene, monkeypatch):
    monkeypatch.setattr(dispatcher, "GATHER_SECONDS", 0.01)
    monkeypatch.setattr(dispatcher, "look_again_in", lambda _: None)
    held = replace(QUIET, hold=Mock())
    scene.caps.waiting.return_value = [(Mock(application=BANK.key), held.hold)]
    with scene.running(SHOP, BANK, shop=[held], bank=[held]):
        scene.queue.wait_for(shop=2, bank=1)
    assert scene.queue.puts[2:] == [("shop", URGENT, 0)]


def test_a_watch_that_worked_before_it_was_cut_is_not_a_repeated_failure(scene, monkeypatch, caplog):
    monkeypatch.setattr(dispatcher, "REWATCH_SECONDS", 0)
    monkeypatch.setattr(failures, "LONGEST_BACKOFF_SECONDS", 0)
    with scene.running(SHOP, BANK):
        scene.queue.wait_for(bank=1)
        for event in (SHOP.key, None, TemporaryError("cut"), SHOP.key, TemporaryError("cut"), BANK.key):
            scene.events.put(event)
        scene.queue.wait_for(bank=2)
    assert caplog.messages == ["the watch on applications: cut"] * 2


def test_an_application_that_has_gone_gets_a_last_look(scene):
    with scene.running(SHOP, shop=[QUIET]):
        scene.queue.wait_for(shop=1)
        scene.apps.clear()
        scene.events.put(SHOP.key)
        scene.queue.wait_for(shop=2)
    assert scene.dispatcher.sightings == {}


@pytest.mark.parametrize(("checks", "later"), [(None, []), ("kb/apps/shop/checks.yaml", [("shop", ROUTINE, 60)])])
def test_a_quiet_application_is_looked_at_each_minute_only_if_it_has_live_checks(scene, checks, later):
    scene.checks = checks
    with scene.running(SHOP, shop=[QUIET]):
        scene.queue.wait_for(shop=1)
    assert scene.queue.puts[1:] == later


def test_the_sweep_comes_back_to_quiet_applications_but_not_to_ignored_ones(scene, monkeypatch):
    monkeypatch.setattr(dispatcher, "TURN_SECONDS", 0.001)
    monkeypatch.setattr(pacing, "MINUTE", 0.02)
    with scene.running(SHOP, BANK, shop=[QUIET] * 5):
        scene.queue.wait_for(shop=5, bank=1)
    assert scene.queue.finished["bank"] == 1


def test_webhooks_wake_only_the_applications_that_they_concern(scene):
    ref = ThreadRef(repository="Team/Shop", kind="pull", number=1)
    waiting = replace(QUIET, thread=Thread(ref=ref, url="", title="", body="", state="open"))
    with scene.running(SHOP, BANK, shop=[waiting] * 3):
        scene.queue.wait_for(shop=1, bank=1)
        scene.queue.puts.clear()
        scene.dispatcher.repository_changed("team/other")
        scene.dispatcher.application_changed("argocd", "unknown")
        scene.dispatcher.application_changed("elsewhere", "bank")
        scene.dispatcher.repository_changed("team/shop")
        scene.dispatcher.application_changed(None, "bank")
    assert [name for name, *_ in scene.queue.puts] == ["shop", "bank"]


def test_stopping_saves_every_home_even_if_one_fails(scene):
    broken, sound = Mock(head="", **{"flush.side_effect": TemporaryError("down")}), Mock(head="")
    with scene.running():
        scene.stores = [broken, sound]
    sound.flush.assert_called()


def test_a_round_lasts_a_minute_but_one_that_is_hurried_comes_next():
    turns = Round()
    for name in "abc":
        turns.visit(name)
    assert turns.next() is None
    turns.hurry("b")
    turns.hurry("unknown")
    assert [turns.next(), turns.next()] == ["b", None]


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
        ({"wellbeing": Wellbeing(seen=(CRASH,), confirmed=(CRASH,))}, 60),
        ({"wellbeing": Wellbeing(seen=(CRASH,)), "record": AppRecord(dismissed=(CRASH.resource,))}, 60),
        ({"incident": incident("waiting", NOW)}, 10),
        ({"incident": incident("merged", NOW)}, 3),
        ({"incident": incident("waiting", LONG_AGO)}, 60),
    ],
)
def test_sdo_looks_again_soon_only_while_something_may_be_about_to_change(changes, seconds):
    assert look_again_in(replace(QUIET, **changes)) == seconds
