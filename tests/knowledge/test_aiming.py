import pytest

from bot.diagnosis.pieces import carried
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.knowledge.aiming import Aim
from bot.knowledge.recall import is_named
from bot.knowledge.remedies import Change, Component, Fact, pointer, steps
from bot.knowledge.signs import Sign

ENV = "/spec/template/spec/containers/[server]/env/[X]"


@pytest.fixture
def aimed(postmortem):
    """From the container `server` of Deployment/auth in `shop`, to `main` of a workload of the application `outlet`."""

    def aimed(new, *present, needs=(), kind=("apps", "Deployment")):
        change = Change(resource="Deployment/auth", field=ENV, new=new)
        page = postmortem(remedy=(change,), rests_on=tuple(Fact(resource=each) for each in needs))
        target = ResourceId(*kind, "eu", "till")
        others = (ResourceId("", each.split("/")[0], "eu", each.split("/")[1]) for each in present)
        rendering = {id_: {"kind": id_.kind, "metadata": {"name": id_.name}} for id_ in (target, *others)}
        symptom = Symptom(ailment=Ailment.CRASH_LOOP, resource=target, container="main", message="")
        return Aim(page, symptom, "outlet", rendering).change(change)

    return aimed


def test_it_finds_the_failing_container_in_another_kind_of_workload(aimed):
    change = aimed("1", kind=("batch", "CronJob"))
    assert change.field == "spec.jobTemplate.spec.template.spec.containers[main].env[X]"


@pytest.mark.parametrize(
    ("then", "there", "now"),
    [
        ("redis.shop.svc.cluster.local:6379", "redis", "redis.eu.svc.cluster.local:6379"),
        ("redis://redis@redis.shop/redis", "outlet-redis", "redis://redis@outlet-redis.eu/redis"),
        ("/var/log/auth.log", "redis", "/var/log/till.log"),
        ("https://oauth.example.org/shop", "redis", "https://oauth.example.org/shop"),
    ],
)
def test_names_in_a_value_become_those_of_the_present(aimed, then, there, now):
    assert aimed(then, f"Service/{there}", needs=["Service/redis"]).new == now


@pytest.mark.parametrize(
    ("then", "there", "now"),
    [
        ("auth-config", "till-config", "till-config"),
        ("auth-config-hash", "auth-config", "auth-config"),
        ("auth-config", "auth-config-5t4bk9hg2m", "auth-config-hash"),
    ],
)
def test_a_config_map_is_found_under_its_new_or_generated_name(aimed, then, there, now):
    def reference(name):
        return {"valueFrom": {"configMapKeyRef": {"name": name, "key": "auth"}}}

    assert aimed(reference(then), f"ConfigMap/{there}", needs=["ConfigMap/auth-config"]).new == reference(now)


@pytest.mark.parametrize(
    ("taught", "running", "fits"),
    [
        ("redis:7.2", "docker.io/library/redis:7.4.1-alpine", True),
        ("redis:7.2", "redis:7.0.9", False),
        ("redis:7.2", "redis:8.0.0", False),
        ("tool:v0.3.1", "tool:v0.4.0", False),
        ("tool:main", "tool:main", True),
        ("tool:20250114", "tool:20250115", False),
        ("a.io/tool:1.0.0", "b.io/tool:1.0.0", False),
    ],
)
def test_a_lesson_fits_its_version_and_compatible_later_ones(taught, running, fits):
    assert Component.of_image(taught).fits(Component.of_image(running)) is fits


def test_any_key_survives_being_stored():
    path = ("metadata", "annotations", "example.org/a~1b")
    assert steps(pointer(path)) == path


POOLS = "web:\n  pool: 5\n  idle: 1\njobs:\n  pool: 5\n"


@pytest.mark.parametrize(
    ("old", "new", "present", "result"),
    [
        (["--pool", "5", "-v"], ["--pool", "9", "-v"], ["-q", "--pool", "5"], ["-q", "--pool", "9"]),
        (["--pool", "5", "-v"], ["--pool", "9", "-v"], ["--pool", "7", "-v"], None),
        (["run", "--old"], ["run"], ["run", "--old", "--tls"], ["run", "--tls"]),
        (["run"], ["run", "--tls"], ["serve"], None),
        (["run"], ["run", "--tls=on"], ["run", "--tls=off"], None),
        (POOLS, POOLS.replace("5", "9", 1), POOLS + "  tls: on\n", POOLS.replace("5", "9", 1) + "  tls: on\n"),
        (POOLS, POOLS.replace("5", "9", 1), POOLS.replace("5", "7", 1), None),
        ("redis", "valkey", "redis-ha", None),
    ],
)
def test_a_part_of_a_field_is_changed_only_where_its_place_is_certain(old, new, present, result):
    assert carried(old, new, present) == result


@pytest.mark.parametrize(
    ("old", "new", "log", "named"),
    [
        (["gunicorn", "app"], ["gunicorn", "app", "--workers=2"], "gunicorn: cannot boot", False),
        (["gunicorn", "app"], ["gunicorn", "app", "--workers=2"], "--workers is required", True),
        (POOLS, POOLS.replace("5", "9", 1), "app.yaml: unknown key idle", False),
        (POOLS, POOLS.replace("5", "9", 1), "pool is too small", True),
        (None, POOLS, "app.yaml is missing", True),
    ],
)
def test_an_error_names_a_remedy_only_by_the_part_that_it_changes(old, new, log, named):
    sign = Sign(resource="Deployment/auth", ailment=Ailment.CRASH_LOOP, log=(log,))
    assert is_named(sign, [Change(resource="ConfigMap/auth", field="/data/app.yaml", old=old, new=new)]) is named
