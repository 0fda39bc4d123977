import json
import logging
import os
from contextvars import copy_context

import pytest

from bot.adapters.claude import Claude
from bot.agents import records
from bot.agents.loop import Conversation
from bot.agents.records import RecordedModel
from bot.agents.tools import Conclusion, Tool
from bot.cli.terminal import start_logging
from bot.diagnosis.redaction import Redactor
from bot.domain import subject
from bot.policy.policies import Policies
from bot.server.metrics import Metrics
from tests.scripted_model import ScriptedModel, calls

SECRET = 'open"sesame\\1234'
REDACT = Redactor([SECRET]).text


def finish(note: str) -> Conclusion:
    """End the run."""
    return Conclusion(note)


@pytest.fixture
def converse(tmp_path):
    with ScriptedModel() as scripted:

        def converse(wrap=lambda model: model):
            scripted.script = [calls(("finish", {"note": f"the password is {SECRET}"}))]
            model = wrap(RecordedModel(Claude("scripted", "no-key", scripted.url), tmp_path / "records", REDACT))
            limits = Policies(lambda _: None).limits
            return Conversation(model, "You are the repairer of SDO.", [Tool(finish)], limits, REDACT, "repairer").run(
                "Say something."
            )

        yield converse


def test_a_run_is_recorded_under_its_role_without_secrets(converse, tmp_path):
    converse()
    (record,) = (tmp_path / "records/runs").glob("*-repairer-*.txt")
    text = record.read_text()
    assert all(
        part in text for part in ("role: repairer", "You are the repairer of SDO.", "Say something.", "=== call finish")
    )
    assert "sesame" not in text


@pytest.mark.parametrize(("bound", "most"), [("MOST_FILES", 3), ("MOST_BYTES", 250)])
def test_the_oldest_records_make_room(converse, tmp_path, monkeypatch, bound, most):
    monkeypatch.setattr(records, bound, most)
    (folder := tmp_path / "records/runs").mkdir(parents=True)
    for age in range(5):
        (folder / f"old{age}.txt").write_text("." * 100)
        os.utime(folder / f"old{age}.txt", (0, 100 - age))
    converse()
    assert sorted(path.stem for path in folder.glob("old*")) == ["old0", "old1"]


def test_a_disk_that_cannot_be_written_does_not_end_the_run(converse, tmp_path, caplog):
    (tmp_path / "records").write_text("in the way")
    assert converse().ending == "concluded"
    assert "is not recorded" in caplog.text


def test_tokens_are_counted_by_role(converse):
    metrics = Metrics()
    cost = converse(metrics.metering).cost
    counted = metrics.registry.get_sample_value("sdo_tokens_total", {"role": "repairer", "kind": "output"})
    assert counted == cost.output_tokens > 0


def test_a_json_log_has_one_redacted_object_on_a_line(capsys, monkeypatch):
    def complain():
        subject.application.set("argocd/shop")
        logging.getLogger("bot.test").error("first\nsecond %s", SECRET, exc_info=ValueError(SECRET))

    monkeypatch.setattr(logging.root, "handlers", [])
    start_logging(REDACT, "json")
    copy_context().run(complain)
    (line,) = capsys.readouterr().err.splitlines()
    entry = json.loads(line)
    assert (entry["level"], entry["application"]) == ("error", "argocd/shop")
    assert entry["message"].startswith("first\nsecond ")
    assert entry["exception"].startswith("ValueError")
    assert "sesame" not in line
