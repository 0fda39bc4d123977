from datetime import timedelta

import pytest

from bot.domain.alerts import Notification
from bot.domain.applications import AppKey
from bot.domain.resources import ResourceId
from bot.phases import alerts
from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose

HOUR = 3600
SLOW_CART = {"alertname": "SlowCart", "namespace": "shop", "deployment": "cart", "severity": "critical"}


def payload(*labels, status="firing", starts="2026-01-01T00:00:00.123456789Z", group="{}:{}", **more):
    """As Alertmanager sends it."""
    fields = {"status": status, "startsAt": starts, "endsAt": "0001-01-01T00:00:00Z", "fingerprint": "c6eadffa33fcdf37"}
    listed = [{"labels": each, "annotations": {"summary": "Carts take 9 s."}, **fields} for each in labels]
    return {"version": "4", "groupKey": group, "status": status, "receiver": "sdo", "alerts": listed, **more}


def send(world, *labels, **options):
    return world.operator.alerts.receive(Notification.model_validate(payload(*labels, **options)))


def later(world, seconds):
    """Two looks, since health takes a settling period."""
    for wait in (seconds, 31):
        world.wait(wait)
        situation = world.reconcile()
    return situation


def subjects(world):
    return [str(s.resource) for s in world.operator.alerts.symptoms(world.cluster.frame.application, None)]


def test_a_firing_alert_opens_an_incident_and_its_resolution_ends_it(world):
    assert send(world, SLOW_CART) == {world.key}
    (symptom,) = world.reconcile().incident.symptoms
    assert symptom.headline == "Deployment/cart has the alert “SlowCart”"
    assert "Carts take 9 s." in world.threads[0].body
    assert later(world, HOUR).incident
    send(world, SLOW_CART, status="resolved")
    send(world, SLOW_CART)  # A second Alertmanager, late.
    assert later(world, 0).incident is None
    assert world.threads[0].state == "closed"


def test_an_alert_that_is_not_repeated_expires(world):
    send(world, SLOW_CART)
    assert later(world, 4 * HOUR).incident
    send(world, SLOW_CART)
    assert later(world, 4 * HOUR).incident
    assert later(world, HOUR).incident is None


def test_an_alert_that_its_group_no_longer_lists_is_over(world):
    other = SLOW_CART | {"deployment": "catalog"}
    send(world, SLOW_CART, other)
    send(world, other, truncatedAlerts=1)
    send(world, other, group="another")
    assert subjects(world) == ["Deployment/cart", "Deployment/catalog"]
    send(world, other)
    assert subjects(world) == ["Deployment/catalog"]


@pytest.mark.parametrize("ending", ["resolved", "expired"])
def test_a_restart_closes_nothing(world, ending):
    send(world, SLOW_CART)
    world.reconcile()
    world.wait(1)
    world.restart()
    assert later(world, HOUR).incident
    if ending == "resolved":
        send(world, SLOW_CART, status="resolved")
    assert later(world, 0 if ending == "resolved" else 4 * HOUR).incident is None


def test_a_merged_fix_is_condemned_only_by_an_alert_that_is_repeated_well_after_it(world, model):
    model.script = [calls(edit(CART, '"900"', '"600"'), propose()), calls(escalate())]
    send(world, SLOW_CART)
    world.reconcile()
    world.git("merge", "--ff-only", world.branches[0])
    world.show("healthy")
    world.reconcile()
    world.wait(60)
    send(world, SLOW_CART)
    assert later(world, HOUR).incident.stage == "merged"
    send(world, SLOW_CART)
    assert world.reconcile().incident.proposals[0].outcome == "failed"


@pytest.mark.parametrize(
    ("labels", "subject"),
    [
        ({"namespace": "shop", "pod": "cart-6d4b75cb6d-x7k2p"}, "Deployment/cart"),
        ({"namespace": "shop", "deployment": "cart", "pod": "kube-state-metrics-0"}, "Deployment/cart"),
        ({"namespace": "monitoring", "exported_namespace": "shop", "service": "frontend"}, "Service/frontend"),
        ({"namespace": "shop"}, "Application/shop"),
        ({"sdo_application": "shop"}, "Application/shop"),
        ({"sdo_application": "argocd/shop", "deployment": "cart"}, "Deployment/cart"),
        ({"namespace": "shop", "pod": "cart-admin-6d4b75cb6d-x7k2p"}, None),
        ({"namespace": "shop", "deployment": "cart", "sdo_application": "bank"}, None),
        ({"namespace": "bank", "deployment": "cart"}, None),
        ({"namespace": "shop", "severity": "info"}, None),
        ({"alertname": "Watchdog"}, None),
    ],
)
def test_labels_say_whose_alert_it_is(new_world, labels, subject):
    send(new_world, labels)
    assert subjects(new_world) == [subject] * bool(subject)


def test_a_namespace_alone_names_no_application_if_several_share_it(new_world):
    shop = new_world.cluster.frame.application
    bank = shop.but(key=AppKey("argocd", "bank"), resources=(ResourceId("apps", "Deployment", "shop", "bank"),))
    new_world.cluster.all = lambda: [shop, bank]
    send(new_world, {"namespace": "shop"})
    assert subjects(new_world) == []


def test_only_so_many_alerts_are_held_until_they_expire(new_world, monkeypatch):
    monkeypatch.setattr(alerts, "MOST_ALERTS", 2)
    send(new_world, *({"namespace": "elsewhere", "n": str(n)} for n in range(5)))
    send(new_world, SLOW_CART, group="another")
    assert subjects(new_world) == []
    new_world.wait((alerts.EXPIRY + timedelta(seconds=1)).total_seconds())
    send(new_world, SLOW_CART)
    assert subjects(new_world) == ["Deployment/cart"]
