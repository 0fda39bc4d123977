"""The check-writer on the recorded shop. Its copy is played by one server on loopback, which heeds what is applied."""

import json
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from bot.domain.stages import NoRehearsalError
from bot.knowledge.checks import read_checks
from bot.phases import harden, harden_courtesy
from bot.rehearsal import checks_runner
from tests.scripted_model import Role, calls

PATH = "kb/apps/shop/checks.yaml"
HOME = {"name": "The shop opens", "steps": [{"http": "GET frontend/", "expect": {"contains": "teapot"}}]}
ADMIN = {
    "name": "Admin needs a token",
    "reason": "It shows orders.",
    "origin": "dev, on pull request 1",
    "steps": [{"http": "GET frontend/admin", "expect": {"status": 401}}],
    "slip": {"resource": "Deployment/frontend", "key": "AUTH", "value": "off"},
}


class PlayedPool:
    namespace = "spare"

    def __init__(self, site, closed_port):
        self.environment, self.applied, self.taken = self, {}, 0
        self._ports, self.is_open = {True: site.server_port, False: closed_port}, False
        site.routes["/"] = lambda _: (200, "a teapot") if self._serves("catalog") else (502, "no catalog")
        site.routes["/admin"] = lambda _: (
            200 if '"off"' in json.dumps(self.applied["Deployment", "frontend"]) else 401,
            "",
        )

    @contextmanager
    def stage(self):
        if not self.is_open:
            raise NoRehearsalError("There is no pool.")
        self.taken += 1
        try:
            yield self
        finally:
            self.taken -= 1

    def apply(self, manifest):
        self.applied[manifest["kind"], manifest["metadata"]["name"]] = manifest

    def objects(self, group, kind, namespace):
        return [self._live(manifest) for key, manifest in self.applied.items() if key[0] == kind]

    def run_python(self, source, argument, seconds, pod=None):
        return json.dumps(checks_runner.run(json.loads(argument) | {"patience": 0}))

    def _serves(self, name):
        return self.applied["Service", name]["spec"]["selector"] == {"app": name}

    def _live(self, manifest):
        live = manifest | {"metadata": manifest["metadata"] | {"namespace": self.namespace, "generation": 1}}
        if manifest["kind"] == "Service":
            port = self._ports[self._serves(manifest["metadata"]["name"])]
            return live | {"spec": manifest["spec"] | {"clusterIP": "127.0.0.1", "ports": [{"port": port}]}}
        counts = ("observedGeneration", "replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
        return live | {"status": dict.fromkeys(counts, 1)}


@pytest.fixture
def pool(world, model, site, closed_port, monkeypatch):
    monkeypatch.setattr(harden_courtesy, "time", SimpleNamespace(sleep=world.wait, monotonic=time.monotonic))
    pool = PlayedPool(site, closed_port)
    world.restart(pool=pool)
    return pool


def submit(*drafts):
    return calls(("submit", {"drafts": list(drafts)}))


def repair(world, pool, remark=None):
    """Up to the moment at which the checker may have been started. The repair itself is not rehearsed."""
    pool.is_open = False
    world.mistype_redis()
    world.reconcile()
    if remark:
        world.forge.comment_as(world.threads[-1].ref, "dev", remark)
    world.git("merge", "--ff-only", world.threads[-1].head)
    pool.is_open = True
    world.settle()


def finish():
    for thread in threading.enumerate():
        if thread.name == "harden":
            thread.join()


def proposed(world):
    finish()
    world.wait(61)
    world.reconcile()
    return world.git("show", f"{world.threads[-1].head}:{PATH}") + "\n"


def test_only_drafts_that_pass_and_can_fail_join_the_pull_request(world, model, pool):
    unfit = [
        {"name": "Guessed", "steps": [{"http": "GET frontend/basket"}]},
        {"name": "Outside", "steps": [{"http": "GET billing/"}]},
        {"name": "Leaky", "steps": [{"http": "GET frontend/", "send": "postgres://app:hunter2hunter2@db/shop"}]},
        ADMIN
        | {"name": "No debug", "slip": None, "steps": [{"http": "GET frontend/debug", "expect": {"status": 404}}]},
        ADMIN | {"name": "Idle", "steps": [{"http": "GET frontend/", "expect": {"lacks": "trace"}}]},
    ]
    checker = model.roles["checker"] = Role(
        calls(("request", {"steps": HOME["steps"]})), submit(HOME, ADMIN, *unfit), submit(unfit[0])
    )
    repair(world, pool, "Whatever you do, /admin must keep asking for a token.")
    kept = read_checks(proposed(world).encode(), PATH)
    assert [(check.name, check.proof) for check in kept] == [
        ("The shop opens", "Fails without frontend or catalog."),
        ("Admin needs a token", "Fails with AUTH of Deployment/frontend set to 'off'."),
    ]
    assert "must keep asking for a token" in checker.briefs[0].partition("<maintainers>")[2]
    assert checker.results[0] == "GET frontend/ -> 200 a teapot\nPassed."
    for reason in ("answered 404", "has no Service billing", "looks like a secret", "only an absence", "still passes"):
        assert reason in checker.results[1]
    assert world.home.read("hardening/default/argocd/shop.json", harden.Ledger).cost.model_calls == 3
    assert world.home.checks(world.key) == ()
    assert (pool.taken, world.home.read(harden.AGENDA, harden.Agenda).jobs) == (0, {})


def test_a_file_that_people_wrote_only_gains_invariants(world, model, pool):
    theirs = "# Ours.\nchecks:\n- {name: Redis listens,   steps: [{tcp: redis}]}\n"
    world.commit("Add checks", files={PATH: theirs})
    model.roles["checker"] = Role(submit(HOME, ADMIN))
    repair(world, pool)
    text = proposed(world)
    assert text.startswith(theirs)
    assert [check.name for check in read_checks(text.encode(), PATH)] == ["Redis listens", "Admin needs a token"]


def test_no_model_is_paid_for_an_application_that_cannot_be_rehearsed(world, model, pool, caplog):
    def stage():
        raise NoRehearsalError("The seal does not hold.")

    pool.stage = stage
    repair(world, pool)
    finish()
    assert "no checks are written: The seal does not hold." in caplog.text
    assert model.roles["checker"].requests == []


def test_a_recalled_remedy_calls_no_checker(world, model, pool):
    repair(world, pool)  # The checker refuses, and so would be asked again after any other repair.
    finish()
    world.git("merge", "--no-edit", world.threads[-1].head)
    world.commit("Keep carts briefly", ("manifests/cart.yaml", '"3600"', '"900"'))
    world.settle()
    repair(world, pool)
    finish()
    assert world.incident.attempts[0].origin == "recall"
    assert len(model.roles["checker"].requests) == 1


def test_the_loop_goes_on_meanwhile_and_a_waiting_repair_gets_the_namespace(world, model, pool, monkeypatch):
    asked, answer = threading.Event(), threading.Event()

    def slowly():
        asked.set()
        answer.wait(30)
        return submit(HOME)

    model.roles["checker"] = Role(slowly)
    repair(world, pool)
    assert asked.wait(30)
    assert (world.reconcile().incident, pool.taken) == (None, 1)
    with monkeypatch.context() as waiting:
        waiting.setattr(harden_courtesy.WatchedPool, "is_wanted", True)
        answer.set()
        finish()
    assert pool.taken == 0
    assert PATH not in world.git("ls-tree", "-r", world.threads[-1].head)
    world.wait(601)
    world.restart(wipe=True)
    world.settle()
    assert "The shop opens" in proposed(world)


def test_a_pool_is_wanted_only_while_a_repair_waits_for_it(monkeypatch):
    monkeypatch.setattr(harden_courtesy, "WAITING_SECONDS", 0)

    @contextmanager
    def stage():
        yield watched.is_wanted

    watched = harden_courtesy.WatchedPool(SimpleNamespace(stage=stage))
    with watched.stage() as wanted_while_waiting:
        assert (wanted_while_waiting, watched.is_wanted) == (True, False)
