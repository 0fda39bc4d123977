import pytest

from bot.domain.incidents import AppRecord, Healthy
from bot.domain.resources import ResourceId
from tests.monitor.world import at, running, state, waiting

SERVICE = ResourceId("", "Service", "shop", "web")
NO_ENDPOINTS = "no-endpoints Service/web"
IMMUTABLE = {"group": "apps", "kind": "Deployment", "name": "web", "status": "SyncFailed", "message": "immutable"}


def sync(world, phase, *results, revision="new", status="OutOfSync", **fields):
    result = {"revision": revision, "resources": list(results)}
    world.status["operationState"] = {"phase": phase, "startedAt": at(0), "syncResult": result, **fields}
    world.status["sync"]["status"] = status


def service(world, name="web", app="web", port="http"):
    world.add("Service", name, spec={"selector": {"app": app}, "ports": [{"targetPort": port}]})


def endpoints(world, ports):
    labels = {"labels": {"kubernetes.io/service-name": "web"}}
    world.add("EndpointSlice", "web-x", None, labels, endpoints=[{"conditions": {"ready": True}}], ports=ports)


@pytest.fixture
def served(world):
    world.healthy = Healthy(revisions=("old",), serving=(SERVICE,))
    return world


@pytest.mark.parametrize(
    ("phase", "retries", "expected"),
    [("Running", 1, []), ("Running", 2, ["sync-failed Deployment/web"]), ("Failed", 0, ["sync-failed Deployment/web"])],
)
def test_a_failing_sync_is_confirmed_before_argo_cd_gives_up(world, phase, retries, expected):
    sync(world, phase, IMMUTABLE, retryCount=retries)

    assert world.confirmed(10) == expected


def test_a_retry_that_is_under_way_has_not_failed(world):
    sync(world, "Running", retryCount=2, message="waiting for completion of hook batch/Job/migrate")

    assert world.confirmed(40) == []


@pytest.mark.parametrize("status", ["Synced", "OutOfSync"])
def test_a_failed_sync_of_an_earlier_commit_is_history(world, status):
    sync(world, "Failed", IMMUTABLE, revision="old", status=status)
    world.status["conditions"] = [state("SyncError", message="Failed last sync attempt")]

    assert world.look(100).seen == ()


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        ("ComparisonError", "yaml: line 3: did not find expected node", (15, "error-condition Application/shop")),
        ("ComparisonError", "dial tcp: connection refused", (300, "error-condition Application/shop")),
        ("OrphanedResourceWarning", "has 1 orphaned resources", None),
    ],
)
def test_an_error_condition_is_confirmed_later_if_it_looks_like_an_outage(world, kind, message, expected):
    world.status["conditions"] = [state(kind, message=message)]

    assert world.first_confirmed() == expected


def test_a_long_sync_is_hung_after_ten_minutes(world):
    sync(world, "Running", revision="old")

    assert world.first_confirmed() == (600, "sync-hung Application/shop")


def test_a_hung_sync_is_named_beside_its_cause_only_when_it_keeps_out_a_newer_commit(world):
    world.pod(waiting("InvalidImageName"))
    sync(world, "Running")
    assert world.confirmed(700) == ["image-pull Deployment/web"]

    sync(world, "Running", revision="old")
    assert "argocd app terminate-op argocd/shop" in world.look(701).confirmed[1].message


def test_a_sync_that_waits_for_a_claim_that_waits_for_a_pod_is_hung(world):
    sync(world, "Running", message="waiting for healthy state of /PersistentVolumeClaim/data")
    claim = world.add("PersistentVolumeClaim", "data", status={"phase": "Pending"})
    world.event(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
    assert world.first_confirmed() == (20, "sync-hung PersistentVolumeClaim/data")

    world.pod(waiting("ContainerCreating"), spec={"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]})
    assert world.confirmed(60) == []


def test_an_autoscaler_is_blamed_only_once_its_pods_have_started(world):
    world.status["health"]["status"] = "Degraded"
    conditions = [state("ScalingActive", False, reason="FailedGetResourceMetric")]
    world.add("HorizontalPodAutoscaler", "web", status={"conditions": conditions})
    world.pod(running())
    assert world.confirmed(100) == []

    world.pod(running(ready=True))
    assert world.first_confirmed(start=101) == (145, "degraded HorizontalPodAutoscaler/web")


def test_a_selector_that_no_longer_matches_is_confirmed(served):
    served.pod(running(ready=True))
    service(served, app="wbe")

    assert served.first_confirmed() == (10, NO_ENDPOINTS)


def test_a_missing_named_port_is_confirmed_unless_a_new_pod_may_bring_it(served):
    served.pod(running(ready=True))
    service(served, port="web")
    endpoints(served, ports=None)
    assert served.first_confirmed() == (10, NO_ENDPOINTS)

    served.pod(running(), served.replica_set(revision=2))
    assert served.confirmed(60) == []


def test_a_service_is_not_blamed_while_its_pod_is_recreated(served):
    served.pod(running(ready=True), deletionTimestamp=at(30))
    service(served)

    assert served.first_confirmed() is None


def test_zero_replicas_are_confirmed_unless_an_autoscaler_parked_them(served):
    served.deployment(replicas=0)
    service(served)
    assert served.first_confirmed() == (10, NO_ENDPOINTS)

    served.add("HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": {"name": "web"}})
    assert served.confirmed(60) == []


def test_a_service_that_was_empty_in_health_may_stay_empty(served):
    served.pod(running(ready=True))
    service(served, "canary", "canary")

    assert served.first_confirmed(asked=True) is None


def test_without_a_record_an_empty_service_is_suspect_only_beside_pods_that_lack_one(world):
    world.pod(running(ready=True))
    service(world, "canary", "canary")
    assert world.first_confirmed() is None
    assert world.first_confirmed(start=900, asked=True) == (910, "no-endpoints Service/canary")

    service(world)
    endpoints(world, ports=[{"port": 8080}])
    assert world.look(1000, asked=True).seen == ()


def test_what_a_person_dismissed_is_confirmed_only_when_asked(world):
    world.pod(waiting("InvalidImageName"))
    world.record = AppRecord(dismissed=(ResourceId("apps", "Deployment", "shop", "web"),))

    assert (world.confirmed(5), world.confirmed(6, asked=True)) == ([], ["image-pull Deployment/web"])


def test_an_application_settles_after_its_last_trouble_and_records_what_it_serves(world):
    world.status["health"]["status"] = "Healthy"
    world.pod(running())
    world.look(20)
    world.pod(running(ready=True))
    service(world)
    endpoints(world, ports=[{"port": 8080}])

    assert (world.look(49).calm, world.look(49).settled) == (True, None)
    assert world.look(50).settled == Healthy(revisions=("new",), serving=(SERVICE,))
