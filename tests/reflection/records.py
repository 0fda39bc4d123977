"""Incidents, ideas and the model's answers, made to order."""

from datetime import UTC, datetime, timedelta

from bot.domain.applications import AppKey
from bot.domain.candidates import Attempt, Candidate, Verdict
from bot.domain.conversation import Cost
from bot.domain.forge import ThreadRef
from bot.domain.incidents import Incident, Proposal
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.reflection import proposals
from bot.reflection.record import Episode, Record
from tests.scripted_model import calls, message

START = datetime(2026, 1, 5, 6, tzinfo=UTC)
TERMS = {"advice": "Read the previous log first.", "measure": "tokens", "lower_by_percent": 25, "incidents": 4}


def day(number):
    return START + timedelta(days=number)


def incident(number, ailment=Ailment.CRASH_LOOP, *, says=None, tokens=0, outcome="cured", app="shop", **attempt):
    """Opened on that day. Unless told what it says, no other has its error."""
    at, cart = day(number), ResourceId("apps", "Deployment", app, "cart")
    made = Attempt(
        number=1,
        origin="agent" if tokens else "undo",
        at=at,
        cost=Cost(model_calls=2, input_tokens=tokens) if tokens else Cost(),
        candidate=Candidate(title="Restore the setting", cause="A typo.", fix="Undone."),
        verdict=Verdict(commit="c0ffee", results=()),
    ).but(**attempt)
    pull = ThreadRef(repository="dev/shop", kind="pull", number=900)
    unique = "".join(chr(ord("k") + int(digit)) for digit in f"{at:%y%j%H}")
    return Incident(
        id=f"{app}-{at:%Y%m%d-%H%M%S}",
        applications=(AppKey("argocd", app),),
        opened_at=at,
        changed_at=at + timedelta(minutes=10),
        symptoms=(Symptom(ailment=ailment, resource=cart, message=says or f"error {unique}"),),
        stage="closed",
        attempts=(made,),
        proposals=(Proposal(pull=pull, url="u", branch="b", attempt=1, head="c0ffee", opened_at=at, outcome=outcome),),
    )


def record(today, *incidents):
    return Record({each.id: Episode(each) for each in incidents}, day(today))


def idea(title="Require a second reviewer", **more):
    texts = {"found": "Two fixes were wrong.", "matters": "Each cost an outage.", "missing": "Who merged them."}
    return {"title": title, "recommendation": f"{title}, in every repository.", **texts, **more}


def proposed(state="open", on=0, why="", **more):
    proposal = proposals.Proposal(id="P1", idea=proposals.Idea(**idea(**more)), raised=day(0), report="r")
    return proposal.after(proposals.Decision(state=state, by="dev", at=day(on), why=why))


def propose(*args, incidents=(), **more):
    return "propose", {"adds_a_check": False, "incidents": [each.id for each in incidents], **idea(*args, **more)}


def finish(summary="The record shows nothing new."):
    return "finish", {"summary": summary, "missing": "Nothing that matters.", "stopped_because": "It was enough."}


def lesson(*incidents, text="Undos of memory limits are often rejected.", **more):
    sources = [each.id for each in incidents]
    return "note_lesson", {"lesson": text, "differently": "Read the reviewer's reason.", "sources": sources, **more}


def same_as(proposal=""):
    return calls(("file", {"same_as": proposal}))


def server_use(name):
    return {"type": "server_tool_use", "id": "srvtoolu_1", "name": name, "input": {}}


def server_result(name, content):
    return {"type": f"{name}_tool_result", "tool_use_id": "srvtoolu_1", "content": content}


def hits(*urls):
    found = [{"type": "web_search_result", "url": url, "title": "A page", "encrypted_content": "x"} for url in urls]
    said = {"type": "text", "text": "The first looks best."}
    return message(server_use("web_search"), server_result("web_search", found), said, stop_reason="end_turn")


def fetched(text="Pin images by digest.", **noted):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}}
    page = {"type": "web_fetch_result", "url": "https://a.example/", "content": document}
    note = {"type": "tool_use", "id": "call_1", "name": "note", "input": {"notes": text, **noted}}
    return message(server_use("web_fetch"), server_result("web_fetch", page), note, stop_reason="tool_use")
