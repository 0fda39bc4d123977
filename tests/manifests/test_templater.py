import shutil
import sys

import pytest

from bot.adapters.templater import Programs
from bot.domain.errors import PermanentError, RenderError


def test_a_program_sees_no_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("SDO_FORGE_TOKEN", "hunter2")
    environment = Programs(tmp_path).run("env", [], tmp_path).decode()
    assert "hunter2" not in environment
    assert f"HOME={tmp_path}\n" in environment


def test_a_failure_carries_what_the_program_printed(tmp_path):
    with pytest.raises(RenderError, match=r"^no good$"):
        Programs(tmp_path).run("sh", ["-c", "echo no good >&2; exit 1"], tmp_path)


def test_a_program_that_hangs_is_ended(tmp_path):
    with pytest.raises(RenderError, match="did not finish"):
        Programs(tmp_path, timeout_seconds=0.01).run("sleep", ["600"], tmp_path)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("helm"), reason="needs helm on Linux")
def test_a_template_that_takes_too_much_memory_is_ended(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: a\nversion: 1.0.0\n")
    (tmp_path / "templates/a.yaml").write_text("a: {{ until 50000000 | len }}")
    with pytest.raises(RenderError, match="more than the limit of 200 MiB"):
        Programs(tmp_path / "home", max_memory=200 * 2**20).run("helm", ["template", "."], tmp_path)


def test_a_missing_program_is_not_blamed_on_the_sources(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PermanentError, match=r"helm is needed .* install it") as caught:
        Programs(tmp_path).run("helm", ["version"], tmp_path)
    assert not isinstance(caught.value, RenderError)
