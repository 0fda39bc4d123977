import pytest

from bot.diagnosis.redaction import Redactor
from bot.domain.applications import AppKey
from bot.knowledge.postmortems import DamagedError, app_folder, path_of, read_facts


def test_what_is_written_is_read_back(incident, facts):
    assert (facts.incident, facts.opened, facts.recovered) == (incident.id, incident.opened_at, incident.changed_at)
    assert facts.fix == "Restore: two replicas\n---"
    assert facts.fields == ("Deployment/auth spec.replicas",)
    assert facts.fingerprints == ("crash-loop:shop/Deployment/auth:server",)


def test_redaction_leaves_a_page_without_secrets_alone(page):
    assert Redactor().text(page) == page


def test_a_page_is_filed_by_application_day_and_symptom(incident):
    assert path_of(incident) == "kb/apps/shop/incidents/2026-01-02-auth-crash-loop-030405.md"
    assert app_folder(AppKey("team", "shop")) == "kb/apps/team_shop"


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: page.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda page: f"\n{page}\n---\nMore notes.".encode(),
        lambda page: page.replace("format: 1", "format: 1  # Keep.\nreviewed: true").encode(),
        lambda page: page.replace('"', "").encode(),
        lambda page: page.encode() + "café".encode("latin-1"),
    ],
)
def test_a_page_that_people_edited_gives_the_same_facts(page, facts, edit):
    assert read_facts(edit(page), "page.md") == facts


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("---\nformat", "format", "page.md does not start with front matter"),
        ("format: 1", "format: 1: 2", "page.md:2: "),
        ("format: 1", "format: 2", "page.md: format: "),
        ("ailment: crash-loop\n", "", "page.md: ailment: Field required"),
        ("format: 1", "---", "page.md: front matter: "),
    ],
)
def test_damage_is_named(page, old, new, message):
    with pytest.raises(DamagedError, match=message):
        read_facts(page.replace(old, new).encode(), "page.md")
