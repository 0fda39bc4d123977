"""One observation of one application: what the next step is chosen from, and what it has to work with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from bot.diagnosis.case import Case
from bot.diagnosis.view import ClusterView
from bot.domain.forge import Thread
from bot.domain.incidents import Incident, Proposal
from bot.domain.steps import Situation
from bot.domain.symptoms import Baseline, Symptom
from bot.phases.gate import Gate
from bot.phases.home import Home
from bot.phases.services import Services
from bot.reports import chat

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Turn:
    services: Services
    gate: Gate
    home: Home
    view: ClusterView
    situation: Situation

    @property
    def incident(self) -> Incident:
        return _present(self.situation.incident)

    @property
    def proposal(self) -> Proposal:
        return _present(self.incident.proposal)

    @property
    def code_fix(self) -> Proposal:
        return _present(self.incident.code_fix)

    @property
    def thread(self) -> Thread:
        return _present(self.situation.thread)

    @property
    def symptoms(self) -> tuple[Symptom, ...]:
        """Between two crashes there is no symptom to see, so the incident's own are remembered."""
        incident = self.situation.incident
        # Drift is there to be seen for as long as it matters.
        confirmed, known = self.situation.wellbeing.confirmed, incident.symptoms if incident else ()
        both = (*(s for s in known if not (s.is_drift and confirmed)), *confirmed)
        return tuple({symptom.fingerprint: symptom for symptom in both}.values())

    @contextmanager
    def case(self, *, alone: bool = False, as_it_broke: bool = False) -> Iterator[Case]:
        """`alone` leaves out the other applications that share its files. `as_it_broke` looks past a rollback."""
        services, healthy, incident = self.services, self.situation.healthy, self.situation.incident
        baseline = Baseline(revisions=healthy.revisions, seen_healthy=True) if healthy else None
        # After a merge, the revisions just before it are known to be broken: guessing again would go back to one.
        settled = False
        recorded = incident.evidence if incident and as_it_broke else None
        if incident and incident.evidence and (recorded or any(each.merge_commit for each in incident.pulls)):
            baseline, settled = incident.evidence.baseline, True
        with services.sources(self.situation.app) as sources:
            fleet = list if alone else partial(services.applications.sharing, self.situation.app)
            yield Case(
                self.view,
                sources,
                self.symptoms,
                baseline,
                services.redactor,
                fleet,
                may_guess=not settled,
                recorded=recorded,
            )

    def save(self, incident: Incident | None, news: str, **record_changes: object) -> "Turn":
        """`news` is the log's line and the state's commit message. A second save must go through the result."""
        key, record = self.situation.app.key, self.situation.record.but(**record_changes)
        if incident:
            incident = incident.but(changed_at=self.services.now())
            if incident.stage == "closed" and record.incident == incident.id:
                recovered = incident.outcome in ("repaired", "recovered", "followed")
                incident = incident.but(recovered_on=self.situation.app.revisions if recovered else ())
                record = record.after(incident)
            record = record.but(incident=None if incident.stage == "closed" else incident.id)
        news = self.services.redactor.text(news)
        self.home.save(key, record, incident, news)
        log.info("%s: %s", key.name, news)
        if incident and (message := chat.change_of_state(self.situation.incident, incident)):
            self.gate.announce(*message)
        return replace(self, situation=replace(self.situation, record=self.home.record(key)))


def _present(value: T | None) -> T:
    assert value is not None, "next_step chose a step that the situation does not allow"
    return value
