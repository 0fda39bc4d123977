from pathlib import Path

import pytest

from bot.adapters.templater import Programs
from bot.domain.applications import AppKey, Application, Source
from bot.manifests.render import Renderer
from bot.manifests.yaml import load_all


class CountingPrograms(Programs):
    runs = 0

    def run(self, program, arguments, folder):
        self.runs += 1
        return super().run(program, arguments, folder)


class Repo:
    """A checkout, rendered by the real helm and kustomize."""

    def __init__(self, scratch: Path):
        self.root = scratch / "repo"
        self.root.mkdir()
        self.programs = CountingPrograms(scratch / "cache")
        self.renderer = Renderer(self.programs, "1.34.2", ["v1", "example.test/v1"])

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def contents(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def loaded(self, name):
        return load_all((self.root / name).read_bytes(), name)[0]

    def render(self, path="app", **tools):
        return self.render_sources((Source(repo_url="https://git.test/a/b", path=path, **tools), self.root))

    def render_sources(self, *pairs):
        sources, roots = zip(*pairs, strict=True)
        app = Application(key=AppKey("argocd", "shop"), sources=sources, namespace="prod")
        return self.renderer.render(app, roots)

    def named(self, path="app", **tools):
        return {resource.name: manifest for resource, manifest in self.render(path, **tools).items()}


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path)
