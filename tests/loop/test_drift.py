"""Drift that self-healing does not end: a variable that kubectl adds, and replicas that an autoscaler sets."""

from datetime import timedelta

import pytest

from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment

ADDED = {'k:{"name":"QUEUE"}': {".": {}, "f:name": {}, "f:value": {}}}


def edit(world, manager="kubectl-set", fields=None, *, ago=0, self_heal=True, shared_with=None):
    world.wait(3600)
    world.change_app(auto_sync=True, self_heal=self_heal)
    frame = world.cluster.frame
    pod = {"f:spec": {"f:containers": {'k:{"name":"cart"}': fields or {"f:env": ADDED}}}}
    at = (frame.at - timedelta(seconds=ago)).isoformat()
    managers = filter(None, (manager, shared_with))
    entries = [{"manager": each, "time": at, "fieldsV1": {"f:spec": {"f:template": pod}}} for each in managers]
    objects = [
        each | {"metadata": each["metadata"] | {"managedFields": entries}}
        if (each["kind"], each["metadata"]["name"]) == ("Deployment", "cart")
        else each
        for each in frame.objects
    ]
    world.cluster.frame = frame.but(objects=objects)
    assert not world.reconcile().wellbeing.confirmed
    world.wait(31)
    return world.reconcile()


def test_it_gets_an_issue_and_no_model_until_it_is_taken_out(world, model):
    assert edit(world).incident
    (issue,) = world.threads
    assert "Deployment/cart was changed by hand" in issue.title
    assert "kubectl-set added containers[cart].env[QUEUE]" in issue.body
    assert world.incident.cost.model_calls == 0
    world.wait(3600)
    assert world.reconcile().wellbeing.confirmed
    assert edit(world, manager=None).incident is None


@pytest.mark.parametrize(
    "how",
    [
        {"self_heal": False},
        {"manager": "an-operator"},
        {"shared_with": "argocd-controller"},
        {"fields": {"f:image": {}}},
        {"ago": 1800},
    ],
)
def test_what_may_be_meant_or_has_been_lived_with_is_left_alone(world, how):
    assert edit(world, **how).wellbeing.settled


def test_its_issue_does_not_keep_a_later_fault_of_that_workload_from_being_repaired(world):
    edit(world)
    world.mistype_redis()
    world.reconcile()
    assert world.diff(world.threads[-1]) == ["- value: reddis:6379", "+ value: redis:6379"]


def test_it_does_not_hide_that_the_application_is_degraded(world):
    edit(world)
    world.change_app(health="Degraded")
    world.reconcile()
    world.wait(60)
    world.reconcile()
    assert Ailment.DEGRADED in {symptom.ailment for symptom in world.incident.symptoms}


AUTOSCALER = """\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: cart}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: cart}
  minReplicas: 2
  maxReplicas: 4
"""


def heal(world, times, *, sync="OutOfSync", seconds=11):
    app = world.cluster.frame.application
    cart = ResourceId("apps", "Deployment", app.namespace, "cart")
    operation = app.operation.but(heals=times, only=(cart,), finished_at=world.cluster.frame.at)
    world.change_app(auto_sync=True, self_heal=True, sync=sync, operation=operation)
    world.reconcile()
    world.wait(seconds)
    return world.reconcile()


def add_an_autoscaler(world):
    world.commit("Scale the cart with its load", files={"manifests/autoscaler.yaml": AUTOSCALER})
    world.show("healthy")


def test_replicas_that_an_autoscaler_contests_leave_git_and_the_autoscaler_stays(world):
    add_an_autoscaler(world)
    heal(world, 3)
    (pull,) = world.threads
    assert "Deployment/cart drifts again after each sync" in pull.body
    assert world.diff(pull) == ["- replicas: 1"]
    world.forge.merge(pull.ref)
    world.settle()
    assert world.incident.outcome == "repaired"


def test_the_lull_after_a_heal_is_not_a_recovery(world):
    add_an_autoscaler(world)
    heal(world, 3)
    assert heal(world, 4, sync="Synced", seconds=40).incident


def test_drift_that_is_healed_for_good_is_no_incident(world):
    assert not heal(world, 2).incident
    assert not heal(world, 9, sync="Synced", seconds=61).incident
    world.wait(31)
    assert world.reconcile().wellbeing.settled


def test_an_old_heal_is_not_blamed_for_what_is_out_of_sync_now(world):
    heal(world, 3, sync="Synced", seconds=3600)
    world.change_app(sync="OutOfSync")
    assert not world.reconcile().wellbeing.seen


def test_an_application_that_was_never_in_sync_is_left_alone(new_world):
    assert not heal(new_world, 9).incident
