import pytest

from bot.domain.errors import PermanentError, RenderError
from bot.manifests.local import local_sources

CHART = "apiVersion: v2\nname: {}\nversion: 1.0.0\n"


def config(name, value="a"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  key: {value}\n"


def data(rendering):
    return {resource.name: manifest["data"]["key"] for resource, manifest in rendering.items()}


def test_a_folder_is_read_recursively_past_what_lies_about(repo):
    repo.write({"app/a.yml": config("a"), "app/deep/b.yaml": config("b"), "app/package.json": '{"name": "x"}'})
    repo.write(
        {"app/.hidden/c.yaml": config("c"), "app/chart/Chart.yaml": "", "app/chart/templates/d.yaml": config("d")}
    )
    with local_sources(repo.root / "app", repo.programs) as files:
        assert data(files.render({"a.yml": config("a", "b"), "deep/b.yaml": None})) == {"a": "b"}
        assert data(files.render()) == {"a": "a", "b": "a"}
        assert files.nested == [repo.root / "app/chart"]


def test_a_single_file_is_named_from_the_root_of_its_checkout(repo):
    repo.write({".git/HEAD": "", "app/a.yaml": config("a"), "app/b.yaml": config("b")})
    with local_sources(repo.root / "app/a.yaml", repo.programs) as files:
        assert (files.root, files.paths(), data(files.render())) == (repo.root, ["app/a.yaml"], {"a": "a"})


def test_an_overlay_reaches_its_base_and_is_never_written_to(repo):
    repo.write({"envs/prod/kustomization.yaml": "resources: [../../linked]\n", "unused.yaml": config("unused")})
    generator = "configMapGenerator: [{name: a, envs: [a.env], options: {disableNameSuffixHash: true}}]\n"
    repo.write({"base/kustomization.yaml": generator, "base/a.env": "key=a\n"})
    (repo.root / "linked").symlink_to(repo.root / "base")
    stamps = {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")}
    with local_sources(repo.root / "envs/prod", repo.programs) as files:
        assert files.root == repo.root
        assert files.paths() == ["base/a.env", "base/kustomization.yaml", "envs/prod/kustomization.yaml"]
        assert data(files.render({"base/a.env": "key=b\n"})) == {"a": "b"}
        assert data(files.render({"other.txt": ""})) == {"a": "a"}
    assert {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")} == stamps


def test_a_chart_takes_value_files_and_dependencies_from_beside_it(repo):
    dependency = "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]\n"
    repo.write({"app/Chart.yaml": CHART.format("app") + dependency, "lib/Chart.yaml": CHART.format("lib")})
    repo.write({"lib/templates/a.yaml": config("a", "{{ .Values.key }}"), "prod.yaml": "lib: {key: prod}\n"})
    with local_sources(repo.root / "app/Chart.yaml", repo.programs, [repo.root / "prod.yaml"]) as files:
        assert data(files.render()) == {"a": "prod"}
        assert data(files.render({"prod.yaml": "lib: {key: b}\n"})) == {"a": "b"}


def test_a_base_outside_the_checkout_is_refused(repo):
    repo.write({"app/.git/HEAD": "", "app/kustomization.yaml": "resources: [../a.yaml]\n", "a.yaml": config("a")})
    with local_sources(repo.root / "app", repo.programs) as files, pytest.raises(RenderError, match="leads outside"):
        files.render()


@pytest.mark.parametrize(("path", "values", "cause"), [("nowhere", [], "does not exist"), (".", ["."], "need a chart")])
def test_bad_arguments_name_their_cause(repo, path, values, cause):
    with (
        pytest.raises(PermanentError, match=cause),
        local_sources(repo.root / path, repo.programs, [repo.root / v for v in values]),
    ):
        pass
