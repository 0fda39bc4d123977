"""One observation of one application: what the next step is chosen from, and what it has to work with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from bot.diagnosis.case import Case
from bot.diagnosis.view import ClusterView
from bot.domain.forge import Thread
from bot.domain.incidents import Incident, Proposal
from bot.domain.steps import Situation
from bot.phases.gate import Gate
from bot.phases.home import Home
from bot.phases.services import Services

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
    def thread(self) -> Thread:
        return _present(self.situation.thread)

    @contextmanager
    def case(self) -> Iterator[Case]:
        healthy = self.situation.healthy
        # Between two crashes there is no symptom to see, so the incident remembers them.
        seen = {symptom.fingerprint: symptom for symptom in self.situation.wellbeing.confirmed}
        symptoms = list(({symptom.fingerprint: symptom for symptom in self.incident.symptoms} | seen).values())
        services, baseline = self.services, healthy.revisions if healthy else None
        with services.sources(self.situation.app) as sources:
            yield Case(self.view, sources, symptoms, baseline, services.redactor, services.applications.all)

    def save(self, incident: Incident | None, news: str, **record_changes: object) -> None:
        """`news` is the log's line and the state's commit message."""
        key, record = self.situation.app.key, self.situation.record.but(**record_changes)
        if incident:
            incident = incident.but(changed_at=self.services.now())
            record = record.but(incident=None if incident.stage == "closed" else incident.id)
        news = self.services.redactor.text(news)
        self.home.save(key, record, incident, news)
        log.info("%s: %s", key.name, news)


def _present(value: T | None) -> T:
    assert value is not None, "next_step chose a step that the situation does not allow"
    return value
