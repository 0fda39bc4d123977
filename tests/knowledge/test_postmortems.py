import pytest

from bot.diagnosis.redaction import Redactor
from bot.domain.applications import AppKey, Application, Source
from bot.knowledge.chronicle import source_of
from bot.knowledge.postmortems import Postmortem, app_folder, path_of, retired
from bot.knowledge.remedies import stored
from bot.policy.user_files import UserFileError


def parsed(page):
    return Postmortem.parse(page.encode(), "page.md")


def test_what_is_written_is_read_back(incident, facts):
    assert (facts.incident, facts.opened, facts.ended) == (incident.id, incident.opened_at, incident.changed_at)
    assert facts.fix == "Restore: two replicas\n---"
    assert [(c.resource, c.field, c.old, c.new) for c in facts.remedy] == [("Deployment/auth", "/spec/replicas", 0, 2)]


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
    assert Postmortem.parse(edit(page), "page.md").facts == facts


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("---\nformat", "format", "page.md:1: a post-mortem starts with front matter"),
        ("format: 1", "format: 1: 2", "page.md:2: "),
        ("format: 1", "format: 2", "page.md:2: format: "),
        ("  ailment: crash-loop\n", "", r"page.md:\d+: symptoms.ailment: is missing"),
        ("  new: 2", "  nwe: 2", r"page.md:\d\d: remedy.nwe: no such setting; did you mean new"),
        ("format: 1", "---", "page.md:1: format: is missing"),
    ],
)
def test_damage_is_named(page, old, new, message):
    with pytest.raises(UserFileError, match=message):
        parsed(page.replace(old, new))


def test_a_remedy_that_a_person_has_edited_counts_as_theirs(page):
    assert not parsed(page.replace("A typo.", "A slip.")).by_a_person
    assert parsed(page.replace("new: 2", "new: 3")).by_a_person


def test_trailing_spaces_do_not_hide_the_cause(page):
    assert parsed(page.replace("\n", "  \n")).cause == "A typo."


def test_a_remedy_leaves_out_a_charts_checksum_and_is_not_kept_in_part(incident):
    (change,) = incident.attempts[0].candidate.changes
    checksum = change.but(path=("spec", "template", "metadata", "annotations", "checksum/config"))
    assert [each.field for each in stored([change, checksum])] == ["/spec/replicas"]
    assert stored([change, change.but(new="[REDACTED-1a2b]")]) == stored([change, change.but(path=())]) == ()


def test_the_cause_is_read_from_the_prose_as_people_left_it(page):
    assert parsed(page.replace("A typo.", "Not \\*a\\* `ty\\.po`,\r\nreally.")).cause == "Not *a* `ty\\.po`, really."


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_retiring_adds_one_line_and_keeps_every_other(page, newline):
    theirs = "\ufeff" + page.replace("format: 1", "format: 1  # Ours.").replace("\n", newline)
    after = retired(retired(theirs, "a: reason"), "`b` is # gone")
    assert parsed(after).facts.retired == "`b` is # gone"
    assert after.replace(f'retired: "`b` is # gone"{newline}', "") == theirs


@pytest.mark.parametrize(
    ("helm", "kept"), [({"valueFiles": ["prod.yaml"]}, True), ({"parameters": [{"name": "dsn", "value": "x"}]}, False)]
)
def test_values_that_only_the_application_holds_are_not_copied_into_the_repository(helm, kept):
    source = Source(repo_url="https://example.org/team/shop.git", path="chart", helm=helm)
    app = Application(key=AppKey("argocd", "shop"), sources=(source,), namespace="shop")
    assert source_of(app, source.repository) == ({"path": "chart", "helm": helm} if kept else None)
