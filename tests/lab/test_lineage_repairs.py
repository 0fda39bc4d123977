"""`sdo repair`, with no model, of a third-party chart whose values are inline in a parent's files."""

import json
import subprocess

import pytest

from bot.manifests.yaml import dump
from lab import gitea, gitops, sites
from lab.github import GiteaPerson
from lab.processes import wait_until
from lab.sdo import Sdo
from tests.lab.layouts import application, chart_repository

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("inside")]
FILE = "apps/store.yaml"
AUTO_SYNC = {"automated": {"prune": True}, "syncOptions": ["CreateNamespace=true"]}


@pytest.fixture(scope="module")
def charts(lab, tmp_path_factory):
    with chart_repository(lab, tmp_path_factory.mktemp("charts")) as url:
        yield url


@pytest.fixture
def set_controller(lab, inside):
    """The lab does not run Argo CD's ApplicationSet controller, which also needs a status to write to."""
    status = [{"op": "add", "path": "/spec/versions/0/subresources", "value": {"status": {}}}]
    lab.kubectl("patch", "crd/applicationsets.argoproj.io", "--type=json", f"--patch={json.dumps(status)}")
    listeners = [f"--{name}-addr=127.0.0.1:0" for name in ("metrics", "probe", "webhook")]
    env = lab.env | {"ARGOCD_BINARY_NAME": "argocd-applicationset-controller", "HOME": str(lab.state)}
    with subprocess.Popen([lab.bin / "argocd", *listeners, "--loglevel=error"], env=env) as controller:
        yield
        controller.kill()


def child(name, charts, values):
    source = {"repoURL": charts, "chart": "store", "targetRevision": "1.0.0", "helm": {"values": values}}
    manifest = application(name, [source])
    manifest["spec"]["syncPolicy"] = AUTO_SYNC
    return manifest


def repair_and_merge(lab, name, manifest):
    server, parent = gitea.Gitea(lab), f"{name}-parent"
    copy = gitops.WorkingCopy(lab, server.create_repository(name))
    server.add_bot(name)
    copy.write(FILE, dump(manifest))
    copy.write("policies/limits.yaml", "format: 1\nsettle_seconds: 2\n")
    copy.commit_and_push("Add the store")
    gitops.create_application(lab, parent, copy.remote_url, "apps", "argocd")
    gitops.wait_healthy(lab, name, "1.0.0")
    sdo = Sdo(lab, **sites.gitea_settings(lab))

    def repair():
        done = sdo.run("repair", name, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"log": done.stderr}

    copy.replace(FILE, "tag: 7", "tag: 77")
    copy.replace(FILE, "16mb", "24mb")
    culprit = copy.commit_and_push("Give the store more room")
    gitops.refresh(lab, parent)
    wait_until(lambda: gitops.get_application(lab, name)["status"]["health"]["status"] != "Healthy", "trouble")
    result = repair()
    assert (result["outcome"], result["verdict"], result["model_calls"]) == ("proposed", "unverified", 0), result["log"]

    dev = GiteaPerson(gitea.URL, server.tokens[gitea.OWNER], f"{gitea.OWNER}/{name}")
    (pull,) = dev.pulls("open")
    assert culprit[:10] in pull["body"]
    dev.merge(pull["number"], "squash")
    copy.pull()
    assert copy.git("diff", "--numstat", culprit).split() == ["1", "1", FILE]
    assert (copy.path / FILE).read_text() == dump(manifest).replace("16mb", "24mb")

    gitops.refresh(lab, parent)
    assert "recovery confirmed" in repair()["log"]
    assert any("Argo CD has deployed this fix" in comment["body"] for comment in dev.comments(pull["number"]))
    lab.kubectl("delete", "application", parent)
    lab.kubectl("delete", "applicationset", name, "--ignore-not-found", "--cascade=orphan")
    lab.kubectl("patch", "application", name, "--type=merge", '--patch={"metadata": {"finalizers": null}}')
    gitops.delete_application(lab, name, wait=False)


def test_a_child_of_an_app_of_apps_is_repaired_in_its_parent(lab, charts):
    repair_and_merge(lab, "child", child("child", charts, "tag: 7\nmaxmemory: 16mb\n"))


@pytest.mark.usefixtures("set_controller")
def test_a_generated_application_is_repaired_in_its_template(lab, charts):
    template = child("{{ .name }}", charts, "tag: 7\nmaxmemory: {{ .memory }}\n")
    generator = {"list": {"elements": [{"name": "generated", "memory": "16mb"}]}}
    application_set = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": {"name": "generated"},
        "spec": {
            "goTemplate": True,
            "generators": [generator],
            "template": {"metadata": {"name": "{{ .name }}"}, "spec": template["spec"]},
        },
    }
    repair_and_merge(lab, "generated", application_set)
