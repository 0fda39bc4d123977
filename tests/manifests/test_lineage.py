"""Applications that are themselves in Git, from the custom resources to the rendering."""

from copy import deepcopy

import pytest

from bot.adapters.argocd import ArgoCd
from bot.diagnosis.symptoms import overtaken
from bot.domain.applications import AppKey
from bot.domain.errors import PermanentError, RenderError, UnsupportedSourceError
from bot.manifests.workspace import Siblings
from bot.manifests.yaml import dump
from tests.manifests.monorepo import CHART, URL, Monorepo, data

ROOT = {"repoURL": URL, "targetRevision": "main", "path": "apps"}
TRACKED = {"annotations": {"argocd.argoproj.io/tracking-id": "root:argoproj.io/Application:argocd/web"}}


@pytest.fixture
def fleet(repo):
    with Monorepo(repo) as monorepo:
        yield monorepo


class Cluster:
    server = "https://cluster.test"

    def __init__(self, *items):
        self.items = items

    def objects(self, group, kind, namespace):
        if kind == "ApplicationSet":
            raise PermanentError("forbidden")
        return list(self.items)

    def object(self, group, kind, namespace, name):
        return next((item for item in self.objects(group, kind, namespace) if item["metadata"]["name"] == name), None)


def web(values="colour: red", revision="main", **helm):
    return {"repoURL": URL, "targetRevision": revision, "path": "chart", "helm": {"values": values, **helm}}


def manifest(name, source):
    spec = {"source": source, "destination": {"namespace": "prod"}}
    metadata = {"name": name, "namespace": "argocd"}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}


def declare(source, name="web"):
    return {f"apps/{name}.yaml": dump(manifest(name, source))}


def live(name, source, *syncs, manages=(), marks=None):
    """Synced to each (commit, minute) in turn."""
    history = [{"revision": commit, "deployStartedAt": f"2027-01-01T00:{minute:02}:00Z"} for commit, minute in syncs]
    resources = [
        {"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": child, "status": "Synced"}
        for child in manages
    ]
    result = {"revision": history[-1]["revision"], "source": source, "resources": deepcopy(resources)}
    item = manifest(name, source)
    item["metadata"] |= marks or {}
    item["status"] = {
        "sync": {"status": "Synced", "revision": result["revision"], "comparedTo": {"source": source}},
        "operationState": {"startedAt": history[-1]["deployStartedAt"], "syncResult": result},
        "history": history,
        "resources": resources,
    }
    return item


def family(source, *syncs):
    return live("web", source, *syncs, marks=TRACKED), live("root", ROOT, *syncs, manages=["web"])


def composed(*items):
    argo_cd = ArgoCd(Cluster(*items), "")
    app = argo_cd.get(AppKey("argocd", "web"))
    assert app in argo_cd.all()
    return app


def parents(*items):
    return [app.key.name for app in composed(*items).lineage[1:]]


def test_a_parent_is_one_that_is_named_and_lists_the_child():
    child, root = family(web(), ("a", 0))
    labelled = live("web", web(), ("a", 0), marks={"labels": {"app.kubernetes.io/instance": "argocd_root"}})
    assert parents(child, root) == parents(labelled, root) == ["root"]
    assert parents(child, live("root", ROOT, ("a", 0))) == parents(child) == []


def test_ancestors_end_where_they_manage_each_other():
    child = live("web", web(), ("a", 0), manages=["root"], marks=TRACKED)
    root = live("root", ROOT, ("a", 0), manages=["web"], marks={"labels": {"app.kubernetes.io/instance": "web"}})
    assert parents(child, root) == ["root"]


def test_an_application_set_that_may_not_be_read_leaves_the_application_alone():
    owned = {"ownerReferences": [{"kind": "ApplicationSet", "name": "all"}]}
    app = composed(live("web", web(), ("a", 0), marks=owned))
    assert (app.generator, app.parent) == ("all", None)


def test_each_sync_is_paired_with_the_parent_of_its_time():
    child = live("web", web(), ("1.0", 0), ("1.0", 2), ("1.1", 9), marks=TRACKED)
    root = live("root", ROOT, ("a", 1), ("b", 5), ("c", 9), ("d", 20), manages=["web"])
    app = composed(child, root)
    assert [entry.revisions for entry in app.history] == [("1.0", ""), ("1.0", "a"), ("1.1", "c")]
    assert app.attempted == ("1.1", "d")
    assert not overtaken(app)


def test_a_change_is_attempted_only_once_parent_and_child_have_both_synced_it():
    child, root = family(web(), ("old", 0))
    root["status"]["sync"] |= {"status": "OutOfSync", "revision": "new"}
    root["status"]["resources"][0]["status"] = "OutOfSync"
    assert composed(child, root).attempted[1] == "old"

    root = live("root", ROOT, ("old", 0), ("new", 5), manages=["web"])
    child["spec"]["source"] = fixed = web("colour: blue")
    assert composed(child, root).attempted[1] == "old"
    child["status"]["sync"] |= {"status": "OutOfSync", "comparedTo": {"source": fixed}}
    assert composed(child, root).attempted[1] == "old"
    assert composed(live("web", fixed, ("old", 6), marks=TRACKED), root).attempted[1] == "new"


def test_a_child_ahead_of_its_parent_has_not_reached_a_change_to_its_own_manifest(fleet):
    first = fleet.commit(CHART | declare(web()))
    unrelated = fleet.commit({"chart/values.yaml": "size: large"})
    changed = fleet.commit(declare(web("colour: blue")))
    sources = fleet.open(composed(*family(web(), (first, 0))))
    assert sources.knows((unrelated, first))
    assert not sources.knows((changed, first))
    assert data(sources.render((changed, first))) == {"colour": "red", "size": "large"}


@pytest.mark.parametrize(
    ("files", "edit"),
    [
        ({}, declare(web("colour: blue"))),
        (
            {"apps/kustomization.yaml": "resources: [web.yaml]"},
            {
                "apps/kustomization.yaml": dump(
                    {"resources": ["web.yaml"], "patches": [{"patch": dump(manifest("web", web("colour: blue")))}]}
                )
            },
        ),
        (
            {
                "apps/Chart.yaml": CHART["chart/Chart.yaml"],
                "apps/values.yaml": "colour: red",
                "apps/templates/web.yaml": dump(manifest("web", web("colour: {{ .Values.colour }}"))),
            },
            {"apps/values.yaml": "colour: blue"},
        ),
    ],
    ids=["plain", "kustomize", "helm"],
)
def test_an_edit_to_the_parent_changes_the_child(fleet, files, edit):
    head = fleet.commit(CHART | declare(web()) | files)
    sources = fleet.open(composed(*family(web(), (head, 0))))
    assert data(sources.render(sources.heads))["colour"] == "red"
    assert data(sources.workspace().render(edit))["colour"] == "blue"
    assert sources.folders(sources.checkouts[0]) == ["apps", "chart"]
    assert sources.outside_git == []


def test_a_grandparent_reaches_the_child_through_the_parent(fleet):
    def middle(colour):
        return ROOT | {"helm": {"values": f"colour: {colour}"}}

    template = dump(manifest("web", web("colour: {{ .Values.colour }}")))
    files = {"apps/Chart.yaml": CHART["chart/Chart.yaml"], "apps/templates/web.yaml": template}
    sync = fleet.commit(CHART | files | {"top/root.yaml": dump(manifest("root", middle("red")))}), 0
    root = live("root", middle("red"), sync, manages=["web"], marks={"labels": {"app.kubernetes.io/instance": "top"}})
    top = live("top", ROOT | {"path": "top"}, sync, manages=["root"])
    workspace = fleet.open(composed(live("web", web(), sync, marks=TRACKED), root, top)).workspace()
    assert data(workspace.render({"top/root.yaml": dump(manifest("root", middle("blue")))}))["colour"] == "blue"


@pytest.mark.parametrize(("declared", "pulled"), [("1.*", "1.4.0"), ("1.2.0", "1.2.0"), ("2.*", "2.*")])
def test_the_parent_decides_the_version_of_a_chart(fleet, declared, pulled):
    chart = {"repoURL": "https://charts.test", "chart": "web", "targetRevision": "1.*"}
    root = live("root", ROOT, (fleet.commit(declare(chart)), 0), manages=["web"])
    sources = fleet.open(composed(live("web", chart, ("1.4.0", 0), marks=TRACKED), root))
    fleet.repo.write(declare(chart | {"targetRevision": declared}))
    app, _ = sources.resolved(sources.heads, {sources.checkout("dev/fleet"): fleet.repo.root})
    assert (app.sources[0].target_revision, *app.revisions) == (pulled, pulled)


def test_a_source_that_a_plugin_has_claimed_is_not_taken_for_a_plain_folder(fleet):
    source = ROOT | {"path": "chart"}
    child, root = family(source, (fleet.commit(CHART | declare(source)), 0))
    child["status"]["sourceType"] = "Plugin"
    with pytest.raises(UnsupportedSourceError, match="plugin"):
        fleet.open(composed(child, root)).workspace().render(declare(source | {"path": "apps"}))


def test_a_parent_may_move_its_child_to_another_tag(fleet):
    fleet.git("tag", "v1", fleet.commit(CHART))
    pinned = fleet.commit({"chart/values.yaml": "size: large"})
    fleet.git("tag", "v2")
    head = fleet.commit(declare(web(revision="v2")))
    child = live("web", web(revision="v2"), (pinned, 0), marks=TRACKED)
    sources = fleet.open(composed(child, live("root", ROOT, (head, 0), manages=["web"])))
    workspace, file = sources.workspace(), sources.checkout("dev/fleet").prefix + "apps/web.yaml"
    assert data(workspace.render())["size"] == "large"
    assert data(workspace.render({file: dump(manifest("web", web(revision="v1")))}))["size"] == "small"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"apps/web.yaml": ""}, "have no Application/web"),
        (declare(None), "no source"),
        (declare(web(parameters=[{"name": "size", "value": 3}])), "helm.parameters.0.value"),
        (declare(web(revision="absent")), "no branch, tag or commit called absent"),
        (declare(web() | {"repoURL": "https://git.test/dev/secrets"}), "another repository"),
    ],
)
def test_a_bad_declaration_is_an_error_that_names_its_cause(fleet, edit, cause):
    head = fleet.commit(CHART | declare(web()))
    with pytest.raises(RenderError, match=cause):
        fleet.open(composed(*family(web(), (head, 0)))).workspace().render(edit)


def test_a_parent_that_cannot_be_rendered_leaves_the_child_its_own_sources(fleet):
    sync = fleet.commit(CHART), 0
    root = live("root", ROOT | {"plugin": {"name": "vault"}}, sync, manages=["web"])
    sources = fleet.open(composed(live("web", web(), sync, marks=TRACKED), root))
    assert "cannot follow web back to root" in sources.untraced
    assert data(sources.workspace().render({"chart/values.yaml": "size: large"})) == {"colour": "red", "size": "large"}
    assert sources.knows(sources.app.attempted)


def test_what_was_set_on_the_live_application_wins_and_is_reported(fleet):
    def parameters(**values):
        return web(parameters=[{"name": name, "value": value} for name, value in values.items()])

    head = fleet.commit(CHART | declare(parameters(colour="red")))
    sources = fleet.open(composed(*family(parameters(colour="red", size="huge"), (head, 0))))
    edit = declare(parameters(colour="blue", size="tiny"))
    assert data(sources.workspace().render(edit)) == {"colour": "blue", "size": "huge"}
    (override,) = sources.outside_git
    assert override.unset_command == "argocd app unset argocd/web --parameter size"


def test_with_no_parent_every_setting_but_the_branch_is_outside_git(fleet):
    head = fleet.commit(CHART)
    for revision, pin in (("main", []), (head, ["targetRevision"])):
        sources = fleet.open(composed(live("web", web(revision=revision), (head, 0))))
        assert [override.field for override in sources.outside_git] == [*pin, "helm.values"]


def test_an_edit_to_one_child_affects_the_parent_only_beyond_that_child_s_sources(fleet):
    sync = fleet.commit(CHART | declare(web()) | declare(web(), "other")), 0
    children = (live(name, web(), sync, marks=TRACKED) for name in ("web", "other"))
    apps = ArgoCd(Cluster(*children, live("root", ROOT, sync, manages=["web", "other"])), "").all()
    own, wider = (fleet.propose(declare(web("colour: blue"), name)) for name in ("web", "other"))
    fleet.git("branch", "own", own)
    sources = fleet.open(apps[0])
    siblings = Siblings(sources, apps)
    assert not siblings.shared("apps/web.yaml")
    assert siblings.affected(sources.checkouts[0], own) == {}
    assert fleet.repo.programs.runs == 0
    assert [key.name for key in siblings.affected(sources.checkouts[0], wider)] == ["other", "root"]
