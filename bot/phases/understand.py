"""The architecture summary in the loop.

Before a repair it costs no model call: the facts are drawn afresh, and joined by the merged notes that still hold.
Explorers go out after the recovery, when nobody is waiting and the manifests no longer hold the fault.
"""

import logging
from collections.abc import Sequence

from bot.agents.explorers import Expedition
from bot.diagnosis.case import Case
from bot.diagnosis.redaction import Redactor
from bot.domain.conversation import Cost
from bot.domain.errors import PermanentError
from bot.domain.incidents import Incident
from bot.domain.resources import Rendering
from bot.domain.symptoms import Symptom
from bot.knowledge.architecture.codebase import Codebase
from bot.knowledge.architecture.components import Component
from bot.knowledge.architecture.forms import Form, facts_of, traced
from bot.knowledge.architecture.page import DamagedError, Page
from bot.knowledge.architecture.source_map import SourceMap
from bot.knowledge.architecture.summary import FILE, Summary
from bot.knowledge.postmortems import app_folder
from bot.manifests.workspace import Sources, Workspace
from bot.phases.knowledge import propose_knowledge
from bot.phases.turn import Turn

log = logging.getLogger(__name__)
BRIEF_CHARACTERS = 3500
MOST_FAILING = 3


def provisional(turn: Turn, case: Case, workspace: Workspace) -> str:
    """For the repairer's brief: what the summary says of the failing components."""
    rendering = case.broken or (case.comparison.rendering if case.comparison else {})
    summary = merged_summary(turn, case.sources, workspace, rendering, case.redactor)
    return summary.told(_failing(summary, case.symptoms), BRIEF_CHARACTERS)


def merged_summary(
    turn: Turn, sources: Sources, workspace: Workspace, rendering: Rendering, redactor: Redactor
) -> Summary:
    try:
        page = Page.parse(turn.home.repository.read(turn.home.head, _path(turn)) or b"", _path(turn))
    except DamagedError as error:
        log.warning("Skipped the architecture summary: %s", error)
        page = Page([], {})
    return _summary(turn, sources, workspace, rendering, page, redactor)


def revise(turn: Turn, incident: Incident) -> Cost:
    """After an incident that needed the agent: propose the summary, with the code of what failed explored."""
    if not incident.needed_the_agent:
        return Cost()
    path, key, cost = _path(turn), f"architecture after {incident.id}", Cost()
    proposed: list[str | None] = []

    def look(text: str | None) -> str | None:
        proposed.append(text)
        return text

    def parsed(text: str | None) -> Page:
        return Page.parse((text or "").encode(), path)

    try:
        # What is proposed already need not be paid for again, and no other page should wait for an explorer.
        propose_knowledge(turn, path, look, "", key=key)
        if not proposed:
            return cost
        with turn.services.sources(turn.situation.app) as sources:
            workspace = sources.workspace()
            rendering = workspace.render()
            redactor = turn.services.redactor.knowing(rendering.values())
            summary = _summary(turn, sources, workspace, rendering, parsed(proposed[0]), redactor)
            cost = _explore(turn, summary, incident.symptoms)
            summary.page(parsed(proposed[0]))  # Traces the settings, which is slow, before the lock is taken.

            def rewrite(old: str | None) -> str | None:
                text = str(summary.page(page := parsed(old)))
                return old if text == str(page) or not summary.facts.components else text

            news = f"{'Bring up to date' if proposed[0] else 'Write'} the architecture summary"
            propose_knowledge(turn, path, rewrite, news, key=key)
    except PermanentError as error:
        log.warning("%s is left as it is: %s", path, error)
    return cost


def _explore(turn: Turn, summary: Summary, symptoms: Sequence[Symptom]) -> Cost:
    model, name = turn.services.model, turn.situation.app.key.name
    if model is None or not turn.situation.limits.attempts:
        return Cost()
    expedition = Expedition(summary, model, turn.situation.limits, lambda news: log.info("%s: %s", name, news))
    unexplored = summary.unexplored
    expedition.explore([component for component in _failing(summary, symptoms) if component in unexplored])
    for problem in expedition.problems:
        log.warning("%s: %s", name, problem)
    return expedition.cost


def _summary(
    turn: Turn, sources: Sources, workspace: Workspace, rendering: Rendering, page: Page, redactor: Redactor
) -> Summary:
    app, codebase = sources.app, Codebase(workspace)
    origins = [c.prefix + (app.sources[i].path or ".") for c in sources.checkouts for i in c.indexes]
    form = Form(list(dict.fromkeys(origins)), rendering, traced(workspace))
    facts = facts_of(app.key.name, form, SourceMap(codebase, app.key.name, origins[0] if origins else "."))
    is_at_home = [checkout.name for checkout in sources.checkouts] == [turn.home.name]
    return Summary(facts, codebase, page, redactor, links=is_at_home)


def _failing(summary: Summary, symptoms: Sequence[Symptom]) -> list[Component]:
    ill = {symptom.resource for symptom in symptoms}
    services = {resource.name for resource in ill if resource.kind == "Service"}
    return [c for c in summary.facts.components if c.resource in ill or services & set(c.hosts)][:MOST_FAILING]


def _path(turn: Turn) -> str:
    return f"{app_folder(turn.situation.app.key)}/{FILE}"
