"""SDO's rendering of each layout against Argo CD's own."""

import os
import shlex
from datetime import UTC, datetime

import httpx2
import pytest
import yaml

from bot.adapters.argocd import ArgoCd
from bot.adapters.argocd_api import ArgoCdApi
from bot.adapters.git_mirrors import Mirrors
from bot.adapters.kubernetes import Cluster
from bot.adapters.templater import Programs
from bot.domain.applications import AppKey
from bot.domain.errors import PermanentError, RenderError, UnsupportedSourceError
from bot.domain.forge import Remote
from bot.manifests.diff import changes
from bot.manifests.identity import by_identity
from bot.manifests.render import Renderer
from lab import gitea
from lab.gitops import WorkingCopy
from lab.layout import ARGOCD_PORT
from lab.processes import run, wait_until
from tests.lab.layouts import DATA, application, chart_repository
from tests.manifests.monorepo import open_sources

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("inside")]
ARGOCD = f"http://127.0.0.1:{ARGOCD_PORT}"


class Layouts:
    """An Application lasts for one test, so Argo CD has only that one to compare."""

    def __init__(self, lab, charts, cache):
        self._lab, url = lab, gitea.Gitea(lab).create_repository("layouts")
        self.copy = copy = WorkingCopy(lab, url)
        data = DATA.replace("CHARTS", charts)
        for path, text in yaml.safe_load(data)["repository"].items():
            copy.write(path, text)
        self.first = copy.commit_and_push("Add every layout")
        copy.git("tag", "1.0.0")
        copy.replace("plain/a.yaml", "first", "second")
        copy.commit_and_push("Release again")
        copy.git("tag", "1.1.0", "--message=Second release")
        copy.replace("plain/a.yaml", "second", "unreleased")
        copy.commit_and_push("Go on")
        copy.git("push", "--tags")
        self.sources = yaml.safe_load(data.replace("FIRST", f"'{self.first}'"))["applications"]

        login = {"username": "admin", "password": lab.argocd_password()}
        self.token = httpx2.post(f"{ARGOCD}/api/v1/session", json=login, trust_env=False).json()["token"]
        self.api, cluster = ArgoCdApi(ARGOCD, self.token), Cluster(str(lab.reader_kubeconfig))
        self._argo_cd = ArgoCd(cluster, "argocd")
        self._renderer = Renderer(Programs(cache / "tools"), cluster.version(), cluster.api_versions())
        self._mirrors = Mirrors(cache / "git", lambda _: Remote(url=url))

    def create(self, name, sources):
        defaults = {"repoURL": self.copy.remote_url, "targetRevision": "main"}
        self._lab.apply(application(name, [defaults | source for source in sources]))
        wait_until(
            lambda: self.get(name).revisions or self.get(name).conditions, f"Argo CD to compare {name}", pause=0.1
        )

    def get(self, name):
        return self._argo_cd.get(AppKey("argocd", name))

    def open(self, name, remote=None):
        return open_sources(self.get(name), self._mirrors, self._renderer, remote)

    def run(self, command):
        program, *arguments = shlex.split(command)
        login = [f"--server=127.0.0.1:{ARGOCD_PORT}", "--plaintext", f"--auth-token={self.token}"]
        run(self._lab.bin / program, *arguments, *login, env={"HOME": str(self._lab.state)})


@pytest.fixture(scope="module")
def shared(lab, tmp_path_factory):
    with chart_repository(lab, tmp_path_factory.mktemp("charts")) as charts, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(lab.bin), prepend=os.pathsep)
        patch.setenv("NO_PROXY", "127.0.0.1")
        with lab.network():
            layouts = Layouts(lab, charts, tmp_path_factory.mktemp("cache"))
        yield layouts


@pytest.fixture
def layouts(lab, shared):
    yield shared
    lab.kubectl("delete", "applications", "--selector=test=layouts", "--wait=false")


@pytest.mark.parametrize("name", yaml.safe_load(DATA)["applications"])
def test_sdo_renders_as_argo_cd_does(layouts, name):
    layouts.create(name, layouts.sources[name])
    with layouts.open(name) as sources:
        app = sources.app
        assert [condition for condition in app.conditions if condition.type.endswith("Error")] == []
        theirs = by_identity(layouts.api.manifests(app, tuple(s.target_revision for s in app.sources)), app.namespace)
        assert theirs
        assert sources.knows(app.revisions)
        assert changes(theirs, sources.render(sources.heads)) == []
        assert changes(theirs, sources.workspace().render()) == []


@pytest.mark.parametrize("others", [[], [{"path": "plain"}]], ids=["alone", "among sources"])
def test_jsonnet_is_rendered_by_argo_cd_at_any_pushed_commit(layouts, others):
    name, copy = f"jsonnet-{len(others)}", layouts.copy
    layouts.create(name, [*others, {"path": "jsonnet"}])
    copy.git("checkout", "-b", name)
    copy.replace("jsonnet/main.jsonnet", "1 + 1", "1 + 2")
    edited = copy.commit_and_push("Add more")
    copy.replace("jsonnet/main.jsonnet", "1 + 2", "1 +")
    broken = copy.commit_and_push("Add nothing")
    copy.git("checkout", "main")

    with layouts.open(name, layouts.api) as sources:
        (checkout,) = sources.checkouts

        def render(commit):
            return sources.render(checkout.moved(sources.heads, commit))

        assert [(c.field, c.old, c.new) for c in changes(render(checkout.head), render(edited))] == [
            ("data.sum", "2", "3")
        ]
        with pytest.raises(RenderError, match=r"main\.jsonnet:1"):
            render(broken)
        with pytest.raises(UnsupportedSourceError, match="only at a commit that is pushed"):
            render(checkout.repository.commit(checkout.head, {"notes": ""}, "Unpushed", datetime.now(UTC)))
    with pytest.raises(PermanentError, match="SDO_ARGOCD_TOKEN may get"):
        layouts.api.manifests(sources.app.but(project="another"), sources.heads)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("helm-values", "helm.parameters[order.text]"),
        ("overlay-overridden", "kustomize.images[web]"),
        ("overlay-overridden", "kustomize.replicas[web]"),
        ("overlay-overridden", "kustomize.namePrefix"),
    ],
)
def test_the_command_for_an_override_takes_back_that_one_alone(layouts, name, field):
    layouts.create("overridden", [{"path": "plain"}, *layouts.sources[name]])

    def overrides():
        with layouts.open("overridden") as sources:
            return {override.field: override for override in sources.outside_git}

    def values():
        return {key: str(override.value) for key, override in overrides().items()}

    override, others = overrides()[field], {key: old for key, old in values().items() if key != field}
    layouts.run(override.unset_command)
    assert values() == others
