import json

import pytest
from anthropic.types import WebFetchTool20250910Param, WebSearchTool20250305Param
from pydantic import TypeAdapter

from bot.agents.researcher import Researcher
from bot.agents.researcher_web import FETCH, SEARCH
from bot.diagnosis.redaction import Redactor
from bot.policy.policies import Policies
from bot.reflection.ledger import Ledger
from bot.reflection.lessons import Lessons
from bot.reflection.research import Commission
from bot.reflection.sources import Source, Sources
from tests.reflection.office import SECRET
from tests.reflection.records import (
    TERMS,
    day,
    fetched,
    finish,
    hits,
    incident,
    lesson,
    propose,
    proposed,
    record,
    same_as,
    server_result,
    server_use,
)
from tests.scripted_model import calls, error, message, says

OLD, NEW = incident(1, tokens=9000, says="PRIVATE error", steps=("search", "propose")), incident(20, outcome="rejected")
URL = "https://a.example/guide"
DONE = calls(finish())


def search(query="how to pin images"):
    return "search", {"query": query}


def read(url=URL):
    return "read", {"url": url, "question": "What does it advise?"}


@pytest.fixture
def run(model):
    def run(*script, scout=(), earlier=(), index=(), use_web=True, question=""):
        model.roles["researcher"].script = list(script)
        model.roles["scout"].script = list(scout)
        ledger, sources = Ledger(proposals=tuple(earlier)), Sources(sources=tuple(index))
        commission = Commission(question, record(30, OLD, NEW), [], ledger, Lessons(format=1), sources, use_web)
        limits = Policies(lambda _: None).limits
        researcher = Researcher(commission, model.client, limits, Redactor([SECRET]))
        research, run.index = researcher.research(["kb/apps/shop/checks.yaml"], lambda _: None)
        run.results, run.errands = model.roles["researcher"].results, model.roles["scout"].requests
        return research

    return run


def test_a_model_that_never_stops_gets_six_searches_and_eight_readings(run):
    urls = [[f"https://{site}.example/{page}" for page in range(2)] for site in range(6)]
    greedy = calls(*(search(f"query {n}") for n in range(12))), calls(*(read(url) for pair in urls for url in pair))
    research = run(*greedy, scout=[*(hits(*pair) for pair in urls), fetched()])
    used = [(errand["tools"][0]["name"], errand["tools"][0]["max_uses"]) for errand in run.errands]
    assert used == [("web_search", 1)] * 6 + [("web_fetch", 1)] * 8
    assert research.stopped.startswith("The agent was stopped")
    assert research.stopped.endswith("All 6 searches are used. All 8 readings are used.")
    assert sum(bool(source.read) for source in run.index.sources) == 8


def test_searching_stops_after_two_in_a_row_that_bring_nothing_new(run):
    scout = [hits(), hits(URL), hits(f"{URL}/?utm_source=x#top"), hits(URL), hits("https://b.example")]
    research = run(calls(*(search(f"query {n}") for n in range(6))), DONE, scout=scout)
    assert len(run.errands) == 4
    assert "2 searches in a row brought nothing new" in research.stopped


def test_a_page_is_not_read_again_within_a_year(run):
    index = [Source(url=f"{URL}{age}", seen=day(-age), read=day(-age), notes="Old notes.") for age in (300, 400)]
    run(calls(read("http://www.a.example/guide300/"), read(f"{URL}400")), DONE, index=index, scout=[fetched("Fresh.")])
    assert ["Old notes." in run.results[0], "Fresh." in run.results[1], len(run.errands)] == [True, True, 1]


def test_neither_the_record_nor_a_secret_reaches_the_web(run):
    steps = calls(search(f"token {SECRET}"), read("https://a.example/?q=PRIVATE"), read()), DONE
    run(*steps, scout=[hits(URL), fetched()])
    assert "Only a page that a search has listed" in run.results[1]
    assert len(run.errands) == 2
    assert not any(word in json.dumps(run.errands) for word in (SECRET, "PRIVATE"))


@pytest.mark.parametrize("absent", [error(400, "invalid_request_error"), says("I have no such tool.")])
def test_without_the_web_tools_it_goes_on_with_the_record(run, absent):
    steps = calls(search(), search("another")), calls(propose(incidents=[OLD]), finish())
    research = run(*steps, scout=[absent])
    assert (len(run.errands), len(research.ideas)) == (1, 1)
    assert "The web tools are not available" in research.stopped


def test_a_paused_search_is_resumed_only_until_it_has_a_result(run):
    paused = message(server_use("web_search"), stop_reason="pause_turn")
    result = message(*hits(URL).body["content"][1:], server_use("web_search"), stop_reason="pause_turn")
    run(calls(search()), DONE, scout=[paused, result])
    assert [errand["messages"][-1]["role"] for errand in run.errands] == ["user", "assistant"]
    assert URL in run.results[0]


def test_a_page_that_cannot_be_fetched_counts_as_cited_and_not_read(run):
    failure = server_result("web_fetch", {"type": "web_fetch_tool_result_error", "error_code": "url_not_accessible"})
    scout = [message(server_use("web_fetch"), failure, stop_reason="end_turn")]
    research = run(calls(read()), calls(propose(sources=[URL]), finish()), scout=scout, question=f"Is {URL} right?")
    assert "url_not_accessible" in run.results[0]
    assert research.ideas[0].flags == ("It cites pages that were not read.", "No incident in the record supports it.")


@pytest.mark.parametrize(("second", "flagged"), [(f"{URL}/more", True), ("https://b.example", False)])
def test_a_proposal_that_rests_on_one_site_that_pushes_it_is_flagged(run, second, flagged):
    index = [Source(url=url, seen=day(0), read=day(0), pushes=url == URL) for url in (URL, second)]
    research = run(calls(propose(incidents=[OLD], sources=[URL, second]), finish()), index=index)
    assert ["a.example, which pushes" in flag for flag in research.ideas[0].flags] == [True] * flagged


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (propose(incidents=[incident(2)]), "Not in the record"),
        (propose(adds_a_check=True), "what the check would tell"),
        (propose(trial=TERMS), "too few to compare"),
        (lesson(incident(2)), "Not in the record"),
        (("read_file", {"path": "kb/../.env"}), "Only kb/ and policies/"),
    ],
)
def test_what_lacks_its_grounds_is_refused(run, call, complaint):
    research = run(calls(call), DONE)
    assert (research.ideas, research.notes) == ((), ())
    assert complaint in run.results[0]


@pytest.mark.parametrize(
    ("evidence", "admitted"),
    [
        ({"incidents": [OLD], "what_is_new": "It is worse now."}, False),
        ({"incidents": [NEW]}, False),
        ({"sources": [URL], "what_is_new": "An unread page says so."}, False),
        ({"incidents": [OLD, NEW], "what_is_new": "It happened with a fast review too."}, True),
    ],
)
def test_a_rejected_idea_stays_rejected_in_other_words_unless_new_evidence_is_named(run, model, evidence, admitted):
    model.roles["registrar"].script = [same_as("P1")]
    earlier = [proposed("rejected", on=10, why="It slows outages.")]
    research = run(calls(propose("Adopt four-eyes approval", **evidence)), DONE, earlier=earlier)
    assert [(idea.follows, idea.new_evidence) for idea in research.ideas] == [("P1", (NEW.id,))] * admitted
    assert ("It slows outages." in run.results[0]) != admitted


def test_an_idea_that_could_not_be_compared_is_not_admitted(run):
    assert run(calls(propose("Adopt four-eyes approval")), DONE, earlier=[proposed("rejected")]).ideas == ()


def test_a_run_makes_three_proposals_at_most(run):
    titles = ("Shorten timeouts", "Remove dashboards", "Archive namespaces", "Rotate passwords")
    assert len(run(calls(*map(propose, titles)), DONE).ideas) == 3


def test_with_no_web_it_is_offered_only_the_record(run, model):
    looks = ("read_incident", {"incident": OLD.id}), ("list_incidents", {"words": "Rejected"})
    run(calls(*looks, ("read_file", {"path": "policies/limits.yaml"})), DONE, use_web=False)
    assert not {"search", "read"} & {tool["name"] for tool in model.roles["researcher"].requests[0]["tools"]}
    whole, listed, limits = run.results
    assert ("9,000 tokens in" in whole, "attempts: 3" in limits) == (True, True)
    assert "2 model calls: search; then propose" in whole
    assert (NEW.id in listed, OLD.id in listed) == (True, False)


def test_its_brief_lists_the_files_that_exist_and_why_fixes_were_unverified(run, model):
    run(DONE)
    (brief,) = model.roles["researcher"].briefs
    assert "kb/apps/shop/: checks.yaml\n" in brief
    assert "limits.yaml" in brief
    assert "architecture.md" not in brief
    assert "- 2 times: Every check passed, but no running pod was seen to fail" in brief


@pytest.mark.parametrize(("tool", "shape"), [(SEARCH, WebSearchTool20250305Param), (FETCH, WebFetchTool20250910Param)])
def test_the_web_tools_are_asked_for_in_the_sdks_own_terms(tool, shape):
    """Replies need no such test: the adapter validates each as a Message."""
    assert TypeAdapter(shape).validate_python(tool, strict=True) == tool


def test_a_search_that_fails_is_told_and_counts_as_barren(run):
    failure = server_result("web_search", {"type": "web_search_tool_result_error", "error_code": "unavailable"})
    scout = [message(server_use("web_search"), failure, stop_reason="end_turn")]
    run(calls(*(search(f"query {n}") for n in range(3))), DONE, scout=scout)
    assert (len(run.errands), run.results[0]) == (2, "The search failed: unavailable.")
