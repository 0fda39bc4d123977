import os
import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli.settings import Settings
from bot.domain.errors import PermanentError
from bot.domain.limits import Limits

MANUAL = "".join((Path(__file__).parents[2] / "docs" / page).read_text() for page in ("running.md", "policies.md"))


@pytest.fixture
def load(monkeypatch):
    def with_only(**variables):
        monkeypatch.setattr(os, "environ", variables)
        return Settings.load()

    return with_only


@pytest.mark.parametrize("name", [*map(str.upper, Settings.model_fields), *Limits.model_fields])
def test_every_setting_is_in_the_manual(name):
    assert name in MANUAL


def test_a_token_read_from_a_file_loses_its_line_break(load):
    assert load(SDO_FORGE_TOKEN="made-up-token\n").secrets == ["made-up-token"]


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({}, "Set SDO_FORGE_TOKEN"),
        ({"SDO_FORGE": "gitlab"}, "SDO_FORGE: .*'github', 'gitea' or 'local'"),
        ({"SDO_FORGE": "gitea", "SDO_FORGE_TOKEN": "x"}, "Set SDO_FORGE_URL"),
        ({"SDO_FORGE_URL": "git.example.com", "SDO_FORGE_TOKEN": "x"}, "Set SDO_FORGE_URL"),
        ({"SDO_HOME": "fleet", "SDO_FORGE_TOKEN": "x"}, "SDO_HOME"),
    ],
)
def test_a_wrong_setting_is_named(load, variables, advice):
    with pytest.raises(PermanentError, match=advice):
        load(**variables)


def test_a_missing_cluster_is_one_line_and_no_traceback(tmp_path):
    env = {"HOME": str(tmp_path), "SDO_FORGE_TOKEN": "x", "KUBECONFIG": str(tmp_path / "none")}
    command = [Path(sys.executable).with_name("sdo"), "repair", "shop"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("sdo: No cluster to read")
    assert done.stderr.count("\n") == 1
