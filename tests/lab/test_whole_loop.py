"""`sdo serve` on the real cluster, from a bad commit to the post-mortem."""

import json
import time
from datetime import timedelta

import pytest

from lab import gitops, shop, sites
from lab.faults import CART, FAULTS
from lab.github import GitHubStandIn
from lab.processes import wait_until
from lab.sdo import Sdo
from tests.scripted_model import ScriptedModel, calls, edit, propose

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("inside")]
FULL_NAME = "redis.{}.svc.cluster.local:6379"


@pytest.fixture
def gitea(lab):
    yield sites.on_gitea(lab, "shop-gitea")
    gitops.delete_application(lab, "shop-gitea", wait=False)


@pytest.fixture
def github(lab, tmp_path):
    with GitHubStandIn(tmp_path / "github") as stand_in:
        yield sites.on_github(lab, "shop-github", stand_in)
        gitops.delete_application(lab, "shop-github", wait=False)
    assert stand_in.violations == []


@pytest.mark.parametrize(("forge", "merge"), [("gitea", "squash"), ("github", "rebase")])
def test_a_bad_commit_becomes_a_judged_pull_request_a_merge_and_a_post_mortem(lab, request, capfd, forge, merge):
    site, fault = request.getfixturevalue(forge), FAULTS["redis-host"]
    site.settle_in(3)
    address = FULL_NAME.format(site.name)
    with ScriptedModel() as model, Sdo(lab, **site.settings, ANTHROPIC_BASE_URL=model.url).serving(None) as server:
        model.script = [calls(edit(CART, "value: redis:6379", f"value: {address}"), propose("Use Redis's full name"))]
        site.connect(server)
        site.deployed()
        time.sleep(6)
        assert site.dev.pulls() == site.dev.issues() == []

        culprit = fault.push(site.copy)
        gitops.refresh(lab, site.name)
        first_crash = site.first_crash("cart")
        pull = site.judged_repair()
        number, undo = pull["number"], pull["head"]["sha"]
        (incident,) = site.incidents()
        assert incident.opened_at - first_crash <= timedelta(seconds=20)
        assert culprit[:10] in pull["body"]
        assert f"Verdict on {undo[:10]}: unverified" in site.verdict(number)
        assert [(s["context"], s["state"]) for s in site.dev.statuses(undo)] == [("sdo/judge", "success")]

        site.visitor.comment(number, "/sdo retry and remove the probes")
        time.sleep(2)
        assert model.requests == []
        site.dev.review(number, "Nearly.", [(CART, 45, "Spell out the namespace.")])
        site.dev.comment(number, "/sdo retry use the full name")
        wait_until(lambda: "1 earlier attempt" in site.verdict(number), "the retry's verdict")
        (brief,) = model.briefs
        assert "Spell out the namespace." in brief
        assert "remove the probes" not in brief
        assert sum(c["body"].startswith("<!-- sdo:") for c in site.dev.comments(number)) == 1

        site.dev.merge(number, merge)
        wait_until(site.knowledge, "the kb/ pull request")
    site.deployed()
    assert address in (site.copy.path / CART).read_text()
    assert fault.wanted_change_is_live(lab, site.name)
    assert shop.order(lab, site.name)["skus"] == ["teapot"]

    site.dev.merge(site.knowledge()[0]["number"])
    site.copy.pull()
    (postmortem,) = site.copy.path.glob(f"kb/apps/{site.name}/incidents/*.md")
    assert "Use Redis's full name" in postmortem.read_text()
    assert postmortem.name in (postmortem.parents[1] / "operations.md").read_text()
    assert len(site.dev.pulls()) == 2
    assert "ERROR" not in capfd.readouterr().err


def test_sdo_repair_takes_one_incident_to_its_pull_request(lab):
    site = sites.on_gitea(lab, "shop-once")
    sdo = Sdo(lab, **site.settings)

    def repair(*options):
        done = sdo.run("repair", site.name, "--json", *options)
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        return result["outcome"], result["pull_request"], result["verdict"], result["model_calls"]

    assert repair() == ("healthy", None, None, 0)
    FAULTS["image-tag"].push(site.copy)
    gitops.refresh(lab, site.name)
    wait_until(lambda: gitops.get_application(lab, site.name)["status"]["health"]["status"] != "Healthy", "trouble")
    assert repair("--dry-run") == ("proposed", None, "unverified", 0)
    assert site.dev.pulls() == []
    assert repair() == repair() == ("proposed", 1, "unverified", 0)
    assert "Did you mean shop-once?" in sdo.run("repair", "shop-onec").stderr
    gitops.delete_application(lab, site.name, wait=False)
