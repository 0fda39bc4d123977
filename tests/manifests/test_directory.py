import pytest

from bot.domain.applications import Source
from bot.domain.errors import RenderError, UnsupportedSourceError


def config(name, extra=""):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n{extra}"


def test_files_are_read_as_people_save_them(repo):
    repo.write(
        {
            "app/a.yml": "\ufeff---\n---\n" + config("a").replace("\n", "\r\n") + "---\n# the end\n",
            "app/b.json": '\ufeff{\n\t"kind": "Secret", "metadata": {"name": "b"}, "x": "\\ud83d\\ude00"}',
            "app/c.yaml": "kind: List\nitems: [{kind: Secret, metadata: {name: c}}]\n",
            "app/no-items.yaml": "kind: List\nitems:\n",
            "app/empty.yaml": "",
            "app/values.yaml": "replicas: 2",
            "app/template.yaml": "a: {{ b }}",
            "app/skipped.yaml": "# +argocd:skip-file-rendering\n" + config("skipped"),
            "app/README.md": config("prose"),
            "app/deeper/d.yaml": config("d"),
        }
    )
    assert list(repo.named()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["a", "b", "c"]),
        ({"include": "*.yaml"}, ["a", "b"]),
        ({"include": "{a.yaml,x/*}", "exclude": "x/y/*"}, ["a", "b"]),
    ],
)
def test_recursion_honours_include_and_exclude(repo, options, names):
    repo.write({"app/a.yaml": config("a"), "app/x/b.yaml": config("b"), "app/x/y/c.yml": config("c")})
    assert list(repo.named(directory={"recurse": True} | options)) == names


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.yaml", config("a", "data: a: b"), "app/a.yaml:4: mapping values"),
        ("a.yaml", "kind: ConfigMap\n---\njust: data", "app/a.yaml:3: document 2 is not a manifest"),
        ("package.json", '{"name": "shop"}', "app/package.json: document 1 is not a manifest"),
        ("a.json", '{"kind": "A"}\n{"kind": "B"}', "app/a.json:2: Extra data"),
        (
            ".argocd-source.yaml",
            "helm: {valueFiles: 3}",
            "app/.argocd-source.yaml: helm.valueFiles: 3 is not",
        ),
    ],
)
def test_a_broken_file_is_named(repo, file, content, message):
    repo.write({f"app/{file}": content})
    with pytest.raises(RenderError, match=f"^{message}"):
        repo.render()


def test_only_namespaced_resources_are_keyed_under_the_destination(repo):
    documents = [
        config("here"),
        config("there, namespace: other"),
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: role, namespace: x}",
        "apiVersion: a.test/v1\nkind: Zone\nmetadata: {name: zone}",
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: crd}\n"
        "spec: {group: a.test, scope: Cluster, names: {kind: Zone}}",
    ]
    repo.write({"app/a.yaml": "\n---\n".join(documents)})
    assert [resource.namespace for resource in repo.render()] == ["prod", "other", "", "", ""]


def test_the_last_source_wins(repo):
    repo.write({"one/a.yaml": config("a", "from: one"), "two/a.yaml": config("a", "from: two")})
    sources = [(Source(repo_url="https://git.test/a/b", path=path), repo.root) for path in ("one", "two")]
    assert [manifest["from"] for manifest in repo.render_sources(*sources).values()] == ["two"]


def test_altering_a_rendering_does_not_alter_the_next(repo):
    repo.write({"app/a.yaml": config("a")})
    repo.named()["a"]["metadata"].clear()
    assert repo.named()["a"]["metadata"] == {"name": "a"}


def test_plugins_and_jsonnet_are_left_to_argo_cd(repo):
    repo.write({"app/a.jsonnet": "{}"})
    with pytest.raises(UnsupportedSourceError, match="Jsonnet"):
        repo.render()
    with pytest.raises(UnsupportedSourceError, match="plugin"):
        repo.render(plugin={})


def test_a_link_is_followed_only_inside_the_repository(repo):
    repo.write({"shared.yaml": config("shared"), "../outside/a.yaml": config("outside"), "app/.keep": ""})
    (repo.root / "app/in.yaml").symlink_to("../shared.yaml")
    assert list(repo.named()) == ["shared"]
    (repo.root / "app/out.yaml").symlink_to("../../outside/a.yaml")
    with pytest.raises(RenderError, match=r"^app/out\.yaml leads outside"):
        repo.render()


@pytest.mark.parametrize(
    ("path", "cause"), [("../outside", "leads outside"), ("missing", "not a folder"), ("x" * 300, "too long")]
)
def test_the_path_must_be_a_folder_of_the_repository(repo, path, cause):
    repo.write({"../outside/a.yaml": config("outside")})
    with pytest.raises(RenderError, match=cause):
        repo.render(path)
