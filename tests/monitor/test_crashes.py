import pytest

from tests.monitor.world import at, container, crashed, run, running, state, waiting

LOOP = "crash-loop Deployment/web"


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (crashed(2, run(1, 2)), (7, LOOP)),
        (container(run(1, 2), restarts=1, last=run(0, 0)), (7, LOOP)),
        (crashed(2, run(1, 2, 0, "Completed")), (7, LOOP)),
        (crashed(2, run(-1_798_761_600, 2, 128, "StartError")), (7, LOOP)),
        (crashed(2, run(1, 2, 137, "OOMKilled")), (7, "out-of-memory Deployment/web")),
        (crashed(3, run(1, 2)), (2, LOOP)),
    ],
)
def test_a_repeated_crash_is_confirmed_within_seconds(world, status, expected):
    world.pod(status)

    assert world.first_confirmed(start=2) == expected


@pytest.mark.parametrize("status", [crashed(1, run(0, 30)), crashed(5, run(-9000, 30))])
def test_an_isolated_crash_is_no_loop(world, status):
    world.pod(status)

    assert world.confirmed(120) == []


@pytest.mark.parametrize(
    ("policy", "code", "expected"),
    [({}, 1, [LOOP]), ({"restartPolicy": "Always"}, 0, [LOOP]), ({}, 0, [])],
)
def test_only_a_true_init_container_may_end(world, policy, code, expected):
    init = container(run(1, 2, code), restarts=1, name="setup")
    world.pod(waiting("PodInitializing"), init=init, spec={"initContainers": [{"name": "setup", **policy}]})

    assert world.confirmed(10) == expected


def test_liveness_kills_show_although_the_container_is_ready_again_at_once(world):
    pod = world.pod(running(60, restarts=2, last=run(30, 60, 137), ready=True))
    world.event(pod, "Unhealthy", "Liveness probe failed: statuscode: 404", 58)
    world.event(pod, "Killing", "Container app failed liveness probe, will be restarted", 59)
    world.event(pod, "Unhealthy", "Readiness probe failed: connection refused", 60)

    [symptom] = world.look(65).confirmed

    assert symptom.message.endswith("will be restarted. Liveness probe failed: statuscode: 404")
    assert world.look(130).seen == ()


def test_crashes_from_before_a_sync_are_not_held_against_a_running_container(world):
    world.pod(running(70, restarts=4, last=run(30, 60), ready=True))
    world.synced(65)

    assert world.look(72).seen == ()


def test_the_pods_of_a_superseded_replica_set_do_not_count(world):
    world.pod(crashed(6, run(1, 2)))
    world.pod(running(), world.replica_set(revision=2))

    assert world.confirmed(60) == []


@pytest.mark.parametrize(
    ("database", "crashes", "expected"),
    [
        (state("Available", False), 3, []),
        (state("Available", since=13), 3, []),
        (state("Available", since=5), 3, [LOOP]),
        (state("Available", False), 5, [LOOP]),
    ],
)
def test_a_crash_is_excused_a_few_times_while_a_neighbour_comes_up(world, database, crashes, expected):
    world.pod(running(ready=database["status"] == "True"), world.replica_set(world.deployment("db", database)))
    world.pod(crashed(crashes, run(12, 12)))

    assert world.confirmed(25) == expected


def test_the_excuse_passes_along_a_chain_of_dependencies(world):
    world.pod(running(ready=True), world.replica_set(world.deployment("db", state("Available", since=15))))
    world.pod(crashed(3, run(12, 12)), world.replica_set(world.deployment("api")))
    world.pod(crashed(3, run(20, 20)))

    assert world.confirmed(30) == []


def test_two_crash_loops_do_not_excuse_each_other(world):
    world.pod(crashed(3, run(12, 12)), world.replica_set(world.deployment("api")))
    world.pod(crashed(3, run(13, 13)))

    assert world.confirmed(15) == ["crash-loop Deployment/api", LOOP]


def test_a_crash_is_excused_while_a_migration_runs(world):
    world.pod(running(ready=True), world.add("Job", "migrate", spec={}, status={"active": 1}))
    world.pod(crashed(3, run(12, 12)))

    assert world.confirmed(25) == []


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"failed": 1}, []),
        ({"failed": 2, "active": 1}, []),
        ({"failed": 2, "succeeded": 1}, []),
        ({"failed": 2}, ["crash-loop Job/migrate"]),
    ],
)
def test_a_job_is_in_a_loop_after_two_failed_pods(world, status, expected):
    world.pod(container(run(11, 12)), world.add("Job", "migrate", spec={}, status=status), phase="Failed")

    assert world.confirmed(20) == expected


@pytest.mark.parametrize(
    ("revision", "partition", "expected"),
    [("fixed", 0, (15, "stuck-pod")), ("broken", 0, (0, "crash-loop")), ("fixed", 1, (0, "crash-loop"))],
)
def test_a_stateful_set_keeps_its_broken_pod_after_the_fix(world, revision, partition, expected):
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"partition": partition}}
    spec = {"podManagementPolicy": "OrderedReady", "updateStrategy": strategy}
    owner = world.add("StatefulSet", "db", spec=spec, status={"replicas": 1, "updateRevision": revision})
    world.pod(crashed(4, run(0, 0)), owner, labels={"controller-revision-hash": "broken"})

    assert world.first_confirmed() == (expected[0], f"{expected[1]} StatefulSet/db")


def cron_job(world, image, status, policy="Allow"):
    def job(image):
        return {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}

    owner = world.add("CronJob", "report", spec={"concurrencyPolicy": policy, "jobTemplate": {"spec": job(image)}})
    world.synced(60)
    return world.add("Job", "report-1", owner, {"creationTimestamp": at(0)}, spec=job("bad"), status=status)


@pytest.mark.parametrize(
    ("image", "policy", "expected"),
    [
        ("bad", "Allow", (70, "image-pull CronJob/report")),
        ("good", "Allow", None),
        ("good", "Forbid", (85, "stuck-pod CronJob/report")),
    ],
)
def test_a_cron_jobs_old_run_matters_after_the_fix_only_if_it_blocks_the_next(world, image, policy, expected):
    world.pod(waiting("ImagePullBackOff"), cron_job(world, image, {"active": 1}, policy))

    assert world.first_confirmed(start=70) == expected


@pytest.mark.parametrize(("image", "expected"), [("bad", (70, "degraded CronJob/report")), ("good", None)])
def test_a_cron_jobs_failed_run_counts_until_it_is_changed(world, image, expected):
    cron_job(world, image, {"failed": 1, "conditions": [state("Failed", reason="BackoffLimitExceeded")]})
    world.status["health"]["status"] = "Degraded"

    assert world.first_confirmed(start=70) == expected
