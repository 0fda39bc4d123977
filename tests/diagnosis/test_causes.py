import pytest

from bot.diagnosis.causes import causes
from bot.diagnosis.topology import findings
from bot.domain.resources import ResourceId
from bot.manifests.diff import changes


def application(settings, port):
    pod = {"containers": [{"name": "web", "envFrom": [{"configMapRef": {"name": settings}}]}]}
    manifests = [
        ("v1", "ConfigMap", settings, {"data": {"QUEUE_URL": "redis://queue:6379"}}),
        ("apps/v1", "Deployment", "web", {"spec": {"template": {"spec": pod}}}),
        ("v1", "Service", "queue", {"spec": {"ports": [{"port": port}]}}),
    ]
    bodies = (
        {"apiVersion": api, "kind": kind, "metadata": {"name": name}} | rest for api, kind, name, rest in manifests
    )
    return {ResourceId.of(body, "shop"): body for body in bodies}


@pytest.mark.parametrize("settings", ["settings", "settings-5bk2m7t8cd"])
def test_the_change_behind_a_finding_is_found_through_a_generated_configmap_too(settings):
    healthy, broken = application(settings, 6379), application(settings, 6380)
    slips = changes(healthy, broken)
    (finding,) = findings(broken)
    assert causes(finding, broken, slips) == slips
