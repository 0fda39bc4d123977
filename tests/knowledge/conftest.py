from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.applications import AppKey
from bot.domain.candidates import Attempt, Candidate, Verdict
from bot.domain.forge import ThreadRef
from bot.domain.incidents import Incident, Proposal
from bot.domain.resources import FieldChange, ResourceId
from bot.domain.symptoms import Ailment, Evidence, Symptom
from bot.knowledge import postmortems


@pytest.fixture
def incident():
    now, auth = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), ResourceId("apps", "Deployment", "shop", "auth")
    change = FieldChange(resource=auth, path=("spec", "replicas"), old=0, new=2)
    candidate = Candidate(title="Restore: two replicas\n---", cause="A typo.", fix="Undone.", changes=(change,))
    verdict = Verdict(commit="c0ffee", results=())
    pull = ThreadRef(repository="team/shop", kind="pull", number=1)
    return Incident(
        id="20260102",
        applications=(AppKey("argocd", "shop"),),
        opened_at=now,
        changed_at=now + timedelta(minutes=5),
        symptoms=(Symptom(ailment=Ailment.CRASH_LOOP, resource=auth, container="server", message="exit 1"),),
        evidence=Evidence(status="Degraded", revisions=()),
        attempts=(Attempt(number=1, origin="undo", at=now, candidate=candidate, verdict=verdict),),
        proposals=(Proposal(pull=pull, url="u", branch="b", attempt=1, head="c0ffee", opened_at=now, outcome="cured"),),
    )


@pytest.fixture
def page(incident):
    return postmortems.write(incident, incident.proposals[0])


@pytest.fixture
def facts(page):
    return postmortems.read_facts(page.encode(), "page.md")
