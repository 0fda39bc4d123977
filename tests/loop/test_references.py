"""Faults under which Argo CD stays Healthy, and repairs that follow references instead of history."""

import pytest

from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose

FRONTEND, CHECKOUT, CONFIG = (f"manifests/{name}.yaml" for name in ("frontend", "checkout", "config"))
WANTED = (CART, '"900"', '"3600"')
WRONG_HOST = (FRONTEND, "value: http://catalog\n", "value: http://catalgo\n")


@pytest.mark.parametrize(
    "slip",
    [
        WRONG_HOST,
        (FRONTEND, "value: http://catalog\n", "value: http://catalog:8080\n"),
        (CART, "targetPort: http", "targetPort: web"),
        (CART, "selector:\n    app: cart", "selector:\n    app: carts"),
        (CART, "    - name: http\n      port: 80\n", "    - name: http\n      port: 8000\n"),
        (CONFIG, "store-name:", "store_name:"),
    ],
)
def test_a_slip_is_put_back_and_the_wanted_change_kept(world, slip):
    culprit = world.commit("Keep carts for an hour", WANTED, slip)
    world.stay_healthy()
    (pull,) = world.threads
    assert "has a broken reference" in pull.body
    assert culprit[:10] in pull.body
    world.forge.merge(pull.ref)
    assert world.git("diff", "--numstat", f"{culprit}^", "main").split() == ["1", "1", CART]
    world.settle()
    assert world.incident.outcome == "repaired"


def test_a_wrong_address_among_arguments_goes_back_alone(world):
    world.commit("Name the store", (CART, "[-m, shop.cart]", "[-m, shop.cart, --store=redis:6379, --workers=2]"))
    world.settle()
    world.commit("Add workers", (CART, "--store=redis:6379, --workers=2", "--store=redis:6380, --workers=4"))
    world.stay_healthy()
    assert world.diff(world.threads[0])[1] == "+ args: [-m, shop.cart, --store=redis:6379, --workers=4]"


def test_a_sound_change_opens_nothing(world):
    world.commit("Keep carts for an hour", WANTED)
    assert world.stay_healthy().wellbeing.calm


def test_a_rename_that_missed_one_caller_is_completed(world):
    rename = (
        "manifests/catalog.yaml",
        "kind: Service\nmetadata:\n  name: catalog",
        "kind: Service\nmetadata:\n  name: catalogue",
    )
    world.commit("Rename the Service", rename, (FRONTEND, "http://catalog\n", "http://catalogue\n"))
    world.show("healthy")
    frame = world.cluster.frame
    live = [o for o in frame.objects if (o["kind"], o["metadata"]["name"]) != ("Service", "catalog")]
    world.cluster.frame = frame.but(objects=live)
    world.reconcile()
    world.wait(6)
    world.reconcile()
    assert world.diff(world.threads[0]) == ["- value: http://catalog", "+ value: http://catalogue"]


def test_an_application_that_was_never_healthy_is_mended(new_world):
    new_world.commit("Open the shop", (CART, "value: redis:6379", "value: reddis:6379"), WRONG_HOST)
    new_world.git("reset", "--hard", new_world.git("commit-tree", "main^{tree}", "-m", "Open the shop"))
    new_world.show("broken")
    new_world.reconcile()
    (pull,) = new_world.threads
    assert {"+ value: redis:6379", "+ value: http://catalog"} < set(new_world.diff(pull))
    assert (len(new_world.diff(pull)), new_world.incident.attempts[0].origin) == (4, "reference")


def test_a_crash_and_a_broken_reference_share_one_pull_request(world):
    world.commit("Tune", WRONG_HOST, (CART, "[-m, shop.cart]", "[-m, shop.carts]"), WANTED)
    world.show("broken", log="/usr/bin/python3: No module named shop.carts")
    world.reconcile()
    added = [line for line in world.diff(world.threads[0]) if line.startswith("+")]
    assert added == ["+ args: [-m, shop.cart]", "+ value: http://catalog"]


def test_what_an_application_has_lived_with_waits_until_someone_asks(world):
    world.commit("Mistype the catalog", WRONG_HOST)
    world.stay_healthy()
    world.forge.close(world.threads[0].ref)
    world.settle()
    world.commit("Keep carts for an hour", WANTED)
    assert world.stay_healthy().incident is None
    assert world.stay_healthy(asked=True).incident is not None


def test_a_fix_that_breaks_a_reference_is_refused(world, model):
    model.script = [calls(edit(*WRONG_HOST), propose()), calls(escalate())]
    world.break_without_a_commit()
    world.reconcile()
    assert "References: It breaks one: in Deployment/frontend" in world.threads[0].body


def test_the_agent_can_trace_and_set_a_field(world, model):
    field = {"resource": "Deployment/cart", "field": "env[CART_TTL_SECONDS].value"}
    model.script = [calls(("trace", field), ("set_field", {**field, "value": "1e3"})), calls(propose())]
    world.break_without_a_commit()
    world.reconcile()
    assert model.results[0].startswith(f"{CART}:46\n")
    assert world.diff(world.threads[0]) == ['- value: "900"', '+ value: "1e3"']
