from datetime import UTC, datetime, timedelta

import pytest

from bot.domain.applications import AppKey
from bot.domain.candidates import Attempt, Candidate, Verdict
from bot.domain.forge import ThreadRef
from bot.domain.incidents import Incident, Proposal
from bot.domain.resources import FieldChange, ResourceId
from bot.domain.symptoms import Ailment, Evidence, Symptom
from bot.knowledge import chronicle
from bot.knowledge.chronicle import Story
from bot.knowledge.grounds import Present
from bot.knowledge.postmortems import Postmortem
from bot.knowledge.recovery import Cure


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
    cure = Cure(incident.attempts[0].candidate.changes)
    return chronicle.write(Story(incident, cure, present=Present({}, {})))


@pytest.fixture
def facts(page):
    return Postmortem.parse(page.encode(), "page.md").facts


@pytest.fixture
def postmortem(facts):
    """Makes one that was opened `day` days later, with other facts."""

    def made(day=0, folder="kb/apps/shop", **changes):
        shift = timedelta(days=day)
        changed = facts.but(opened=facts.opened + shift, ended=facts.ended + shift, **changes).sealed()
        return Postmortem(f"{folder}/incidents/{day}.md", changed, "A typo.", "")

    return made
