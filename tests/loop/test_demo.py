import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli.demo import Replay, play
from bot.domain.errors import PermanentError

ROOT = Path(__file__).parents[2]


def test_the_demo_shows_pull_request_verdict_and_post_mortem(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    play(as_json=False)
    shown = capsys.readouterr().out
    for told in ("recorded", "+          value: redis:6379", ": unverified", "Recovery confirmed"):
        assert told in shown


def test_recovery_is_replayed_only_for_the_fix_that_really_recovered(recording, tmp_path):
    other = json.loads(json.dumps(recording.recovered_manifests).replace('"3600"', '"900"'))
    with pytest.raises(PermanentError, match="not the one that the recorded cluster recovered with"):
        Replay(recording.but(recovered_manifests=other), tmp_path).run()


def test_the_demo_runs_from_the_wheel_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", wheel, tmp_path / "site"], check=True)
    program = "import bot, sys; from bot.cli.main import main; print(bot.__file__, file=sys.stderr); main()"
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-c", program, "demo", "--json"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert done.stderr.startswith(str(tmp_path / "site"))
    assert json.loads(done.stdout).items() >= {"outcome": "repaired", "verdict": "unverified"}.items()
