"""What the agents are told when a pod finds no place."""

import copy

import pytest

from tests.loop.test_agent import GOOD

ELSEWHERE = {"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "values": ["west"]}]}]}}


def volume(name, phase, **spec):
    return "PersistentVolume", name, {"capacity": {"storage": "1Gi"}, "storageClassName": "disk", **spec}, phase


@pytest.mark.parametrize(
    ("complaint", "of_storage"), [("didn't match PersistentVolume's node affinity", True), ("Insufficient cpu", False)]
)
def test_both_see_the_nodes_and_if_need_be_the_storage_but_not_another_tenants(world, model, complaint, of_storage):
    world.show("broken")
    frame = world.cluster.frame
    objects, namespace = copy.deepcopy(frame.objects), frame.application.namespace
    pod = next(each for each in objects if each["metadata"]["name"] == "cart-5795f7f887-2xnd4")
    del pod["spec"]["nodeName"]
    unplaced = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": complaint}
    pod["status"] = {"phase": "Pending", "conditions": [unplaced]}
    around = [
        ("Node", "worker", {}, None),
        volume("far", "Bound", nodeAffinity=ELSEWHERE, claimRef={"namespace": namespace}),
        volume("theirs", "Bound", claimRef={"namespace": "payroll"}),
        *(volume(f"spare-{number}", "Available") for number in range(40)),
    ]
    for kind, name, spec, phase in around:
        metadata = {"name": name, "namespace": namespace}  # The recording finds objects only by their namespace.
        objects += [{"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec, "status": {"phase": phase}}]
    world.cluster.frame, model.script = frame.but(objects=objects), [GOOD]
    for _ in range(3):
        world.reconcile()
        world.wait(120)
    for brief in (model.briefs[0], model.roles["judge"].briefs[0]):
        assert ("Node worker: " in brief, "theirs" in brief) == (True, False)
        assert ("'west'" in brief, "spare-0 and 39 more: Available" in brief) == (of_storage, of_storage)
