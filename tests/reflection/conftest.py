from datetime import datetime

import pytest

from bot.adapters import local_forge
from bot.adapters.claude import Claude
from tests.reflection.office import Office
from tests.scripted_model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        scripted.client = Claude("scripted", "no-key", scripted.url)
        yield scripted
    assert scripted.violations == []


@pytest.fixture
def office(tmp_path, monkeypatch):
    office = Office(tmp_path)
    clock = type("Clock", (datetime,), {"now": staticmethod(lambda _: office.now)})
    monkeypatch.setattr(local_forge, "datetime", clock)
    return office
