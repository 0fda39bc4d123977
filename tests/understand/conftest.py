import json
import shutil
from pathlib import Path

import pytest
import stamina

from bot.cli import understand
from tests.loop.conftest import model, new_world, recording, world  # noqa: F401
from tests.scripted_model import ScriptedModel

SHOP = Path(__file__).parents[2] / "lab/apps/shop"


class Project:
    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys
        self.file = root / "kb/apps/shop/architecture.md"
        root.mkdir()

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new, 1))

    def understand(self, path=".", name=None):
        understand.run(self.root / path, name=name, values=(), use_model=True, as_json=True)
        return json.loads(self._capsys.readouterr().out)

    def dependencies(self):
        return {each["name"]: each["depends_on"] for each in self.understand()["components"]}

    @property
    def page(self):
        return self.file.read_text()


@pytest.fixture
def project(tmp_path, capsys, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    return Project(tmp_path / "shop", capsys)


@pytest.fixture
def shop(project):
    for folder in ("manifests", "src"):
        shutil.copytree(SHOP / folder, project.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return project


@pytest.fixture
def roles(project, monkeypatch):
    with ScriptedModel() as scripted, stamina.set_testing(True, attempts=2, cap=True):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", scripted.url)
        yield scripted.roles
    assert scripted.violations == []
