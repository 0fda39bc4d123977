import pytest

from bot.domain.errors import PermanentError, RenderError, UnsupportedSourceError
from bot.manifests.workspace import FileError, Siblings
from tests.manifests.monorepo import CHART, Monorepo, application, data, settings

OVERLAYS = {
    "base/kustomization.yaml": "resources: [settings.yaml]",
    "base/settings.yaml": settings(colour="white"),
    "blue/kustomization.yaml": "resources: [../base]",
    "green/kustomization.yaml": "resources: [../base]",
}
BLUE, GREEN = (application(name, {"path": name}) for name in ("blue", "green"))
JSONNET = {"app/main.jsonnet": "{}"}


@pytest.fixture
def fleet(repo):
    with Monorepo(repo) as monorepo:
        yield monorepo


def affected(fleet, app, others, files):
    commit = fleet.propose(files)
    sources = fleet.open(app)
    effects = Siblings(sources, [app, *others]).affected(sources.checkouts[0], commit)
    return {
        key.name: effect if isinstance(effect, Exception) else [(change.field, change.new) for change in effect]
        for key, effect in effects.items()
    }


def test_edits_become_patches_and_leave_the_commit_alone(fleet):
    head = fleet.commit(OVERLAYS)
    sources = fleet.open(BLUE)
    workspace = sources.workspace()
    workspace.write("base/settings.yaml", settings(colour="red"))
    assert data(workspace.render({"base/settings.yaml": settings(colour="pink")})) == {"colour": "pink"}
    assert data(workspace.render()) == {"colour": "red"}
    assert data(sources.render((head,))) == {"colour": "white"}
    assert [(patch.base, patch.edits[0].path) for patch in workspace.patches()] == [("main", "base/settings.yaml")]


@pytest.mark.parametrize("path", ["../outside", "/etc/hosts", ".git/config", "link/settings.yaml", ""])
def test_a_workspace_writes_only_plain_paths_inside_it(fleet, path):
    (fleet.repo.root / "link").symlink_to("base")
    fleet.commit(OVERLAYS)
    with pytest.raises(FileError):
        fleet.open(BLUE).workspace().write(path, "")


@pytest.mark.parametrize("versions", ["1.x", "^1.0.0", ">=1.0.0 <2.0.0"])
def test_a_range_of_tags_is_pinned_where_argo_cd_resolved_it(fleet, versions):
    fleet.commit(OVERLAYS)
    fleet.git("tag", "1.0.0")
    resolved = fleet.commit({"base/settings.yaml": settings(colour="red")})
    fleet.commit({"base/settings.yaml": settings(colour="black")})
    app = application("blue", {"path": "blue", "targetRevision": versions})
    sources = fleet.open(app.but(revisions=(resolved,)))
    assert data(sources.render(sources.heads)) == {"colour": "red"}
    with pytest.raises(FileError, match="pinned"):
        sources.workspace().write("base/settings.yaml", "")
    with pytest.raises(PermanentError, match="has no branch, tag or commit"):
        fleet.open(app)


@pytest.mark.parametrize(
    ("sources", "files", "folders"),
    [
        ([{"path": "base", "directory": {"include": "settings.yaml"}}], {}, ["base"]),
        ([{"path": "."}], {}, []),
        ([{"path": "gone"}], {}, ["gone"]),
        ([{"path": "blue"}], {}, ["base", "blue"]),
        ([{"path": "blue"}], {"base/kustomization.yaml": "resources: ["}, ["base", "blue"]),
        ([{"path": "blue", "kustomize": {"components": ["../green"]}}], {}, ["base", "blue", "green"]),
        ([{"path": "chart", "helm": {"valueFiles": ["/env/a.yaml", "../all/*"]}}], {}, ["all", "chart", "env/a.yaml"]),
        (
            [{"path": "chart"}],
            {"chart/Chart.yaml": "dependencies: [{name: lib, repository: 'file://../lib'}]", "lib/Chart.yaml": ""},
            ["chart", "lib"],
        ),
        (
            [{"repoURL": "https://charts.test", "chart": "web", "helm": {"valueFiles": ["$v/a.yaml"]}}, {"ref": "v"}],
            {},
            ["a.yaml"],
        ),
    ],
)
def test_folders_are_those_that_the_tool_reads(fleet, sources, files, folders):
    fleet.commit(OVERLAYS | CHART | files)
    opened = fleet.open(application("web", *sources))
    assert opened.folders(opened.checkouts[0]) == folders


def test_folders_follow_links(fleet):
    fleet.repo.write(OVERLAYS | {"plain/README": ""})
    (fleet.repo.root / "plain/settings.yaml").symlink_to("../base/settings.yaml")
    fleet.commit({})
    sources = fleet.open(application("plain", {"path": "plain"}))
    assert sources.folders(sources.checkouts[0]) == ["base/settings.yaml", "plain"]


def test_siblings_follow_the_same_branch_of_the_same_repository(fleet):
    fleet.commit(OVERLAYS)
    others = [
        application("head", {"path": "green", "targetRevision": "HEAD", "repoURL": "git@git.test:Dev/Fleet"}),
        application("tag", {"path": "green", "targetRevision": "v1"}),
        application("stranger", {"path": "green", "repoURL": "https://git.test/dev/other"}),
    ]
    siblings = Siblings(fleet.open(BLUE), [BLUE, GREEN, *others])
    assert [app.key.name for app in siblings.applications] == ["green", "head"]
    assert siblings.shared("base/settings.yaml")
    assert not siblings.shared("blue/kustomization.yaml")


def test_an_edit_to_a_base_shows_in_the_other_overlays(fleet):
    fleet.commit(OVERLAYS)
    edit = {"base/settings.yaml": settings(colour="red")}
    assert affected(fleet, BLUE, [GREEN], edit) == {"green": [("data.colour", "red")]}
    assert affected(fleet, BLUE, [GREEN], {"base/notes.txt": "Nothing lists this."}) == {}


def test_a_sibling_is_reported_as_broken_only_if_the_commit_breaks_it(fleet):
    fleet.commit(OVERLAYS | {"red/kustomization.yaml": "resources: [../base, absent.yaml]"})
    red = application("red", {"path": "red"})
    effects = affected(fleet, BLUE, [GREEN, red], {"base/settings.yaml": None})
    assert {name: type(effect) for name, effect in effects.items()} == {"green": RenderError}


def test_a_new_file_reaches_the_sibling_whose_pattern_matches_it(fleet):
    fleet.commit(OVERLAYS | CHART | {"env/a.yaml": "size: large"})
    web = application("web", {"path": "chart", "helm": {"valueFiles": ["../env/*.yaml"]}})
    assert affected(fleet, BLUE, [web], {"env/b.yaml": "colour: red"}) == {"web": [("data.colour", "red")]}


def test_an_edit_to_one_values_file_renders_none_of_500_siblings(fleet):
    names = [f"app-{number}" for number in range(501)]
    fleet.commit(CHART | {f"chart/{name}.yaml": "size: large" for name in names})
    app, *others = (application(name, {"path": "chart", "helm": {"valueFiles": [f"{name}.yaml"]}}) for name in names)
    assert affected(fleet, app, others, {"chart/app-0.yaml": "size: huge"}) == {}
    assert fleet.repo.programs.runs == 0
    assert affected(fleet, app, others, {"chart/app-7.yaml": "size: huge"}) == {"app-7": [("data.size", "huge")]}
    assert fleet.repo.programs.runs == 2


def test_a_chart_that_reads_files_may_read_any_of_its_own(fleet):
    reader = settings(motd='{{ .Files.Get "motd.txt" }}')
    fleet.commit(OVERLAYS | CHART | {"chart/templates/settings.yaml": reader, "chart/motd.txt": "Hello"})
    web = application("web", {"path": "chart"})
    assert affected(fleet, BLUE, [web], {"chart/motd.txt": "Bye"}) == {"web": [("data.motd", "Bye")]}


def test_a_sibling_that_sdo_cannot_render_is_named_but_not_called_broken(fleet):
    fleet.commit(OVERLAYS | JSONNET)
    web = application("web", {"path": "app"})
    assert affected(fleet, BLUE, [web], {"blue/notes.txt": ""}) == {}
    assert type(affected(fleet, BLUE, [web], {"app/lib/a.libsonnet": "{}"})["web"]) is UnsupportedSourceError


def test_jsonnet_names_the_settings_that_it_needs_and_cannot_be_edited(fleet):
    fleet.commit(JSONNET)
    sources = fleet.open(application("web", {"path": "app"}))
    with pytest.raises(UnsupportedSourceError, match="Jsonnet; set SDO_ARGOCD_URL and SDO_ARGOCD_TOKEN"):
        sources.render(sources.heads)
    with pytest.raises(UnsupportedSourceError, match="cannot try an edit"):
        sources.workspace().render()
