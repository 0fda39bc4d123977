"""On the real cluster, a fault that needed the agent once never needs it again."""

import pytest

from bot.policy.policies import DEFAULTS
from lab import gitops, lessons, shop
from lab.processes import wait_until
from lab.sdo import Sdo
from tests.scripted_model import ScriptedModel, calls, propose

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("inside")]
SETTING = {"name": "CURRENCY", "valueFrom": {"configMapKeyRef": {"name": "shop-settings", "key": "currency"}}}
FIELDS = {"image": f"localhost:5000/shop:{lessons.RELEASE}", "env[CURRENCY]": SETTING}


@pytest.fixture
def shops(lab):
    yield lessons.open_shops(lab, "teashop", "outlet", patience=240)
    for name in ("teashop", "outlet"):
        gitops.delete_application(lab, name, wait=False)


def test_a_sibling_another_application_and_a_repeat_are_repaired_from_memory(lab, shops, capfd):
    site = shops.first
    with ScriptedModel() as model, Sdo(lab, **site.settings, ANTHROPIC_BASE_URL=model.url).serving(None) as server:
        edits = [("set_field", {"resource": "Deployment/checkout", "field": f, "value": v}) for f, v in FIELDS.items()]
        model.script = [calls(*edits, propose("Give checkout its CURRENCY"))]
        site.connect(server)
        story = shops.play()
        assert next(story).attempts[-1].origin == "agent"
        for role in model.roles.values():
            role.requests.clear()
        repeats = list(story)
        assert not any(role.requests for role in model.roles.values())

    repaired = {(i.applications[0].name, i.symptoms[0].resource.name, i.outcome) for i in repeats}
    assert repaired == {
        (*each, "repaired") for each in [("teashop", "cart"), ("outlet", "checkout"), ("teashop", "checkout")]
    }
    assert [attempt.origin for incident in repeats for attempt in incident.attempts] == ["recall"] * 3
    assert shop.order(lab, "teashop")["skus"] == shop.order(lab, "outlet")["skus"] == ["teapot"]
    assert "Borrowed from" in (site.copy.path / "kb/apps/outlet/operations.md").read_text()
    assert "ERROR" not in capfd.readouterr().err
    assert deployed_from_the_top(lab, site) == ["ConfigMap/only"]


def deployed_from_the_top(lab, site):
    """What Argo CD finds in a repository that holds one manifest, beside that kb/ and the whole of policies/."""
    site.copy.git("rm", "-rq", "manifests", "kustomize")
    site.copy.seed(DEFAULTS, at="policies")
    site.copy.write("only.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: only\n")
    site.copy.commit_and_push("Keep one manifest")
    gitops.create_from_sources(lab, "top", {site.copy.remote_url: {"path": ".", "directory": {"recurse": True}}}, "top")
    wait_until(lambda: gitops.require_healthy(lab, "top", site.copy.head), "the application at the top", pause=0.5)
    resources = gitops.get_application(lab, "top")["status"]["resources"]
    gitops.delete_application(lab, "top", wait=False)
    return [f"{resource['kind']}/{resource['name']}" for resource in resources]
