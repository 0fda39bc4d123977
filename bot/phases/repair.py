"""Opens an incident and makes attempts at it. Nothing here writes where people look."""

import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC
from hashlib import sha256

from bot.agents import repairer
from bot.agents.brief import Assignment
from bot.agents.metrics_tools import MetricsTools
from bot.agents.records import Records, transcript
from bot.diagnosis.case import Case
from bot.diagnosis.drift import advice_on_hand_edits
from bot.diagnosis.model_free import model_free
from bot.diagnosis.owners import set_outside_git, unpinning
from bot.diagnosis.plans import plan
from bot.domain.candidates import Attempt, Candidate, Origin
from bot.domain.errors import ModelOutageError, PermanentError, UnsupportedSourceError
from bot.domain.incidents import Incident
from bot.domain.values import Json
from bot.manifests.schema import Schemas
from bot.manifests.workspace import Workspace
from bot.phases import code_pulls, commands, interruptions, publish, safeguards, understand
from bot.phases.code_judge import CodeJudge
from bot.phases.judge import Judge
from bot.phases.recall import recall
from bot.phases.turn import Turn
from bot.policy.rules import rules_for
from bot.policy.trials import Trials
from bot.reports.templating import clip

LONGEST_MESSAGE = 2000
Finder = Callable[[Turn, Case, Workspace, Attempt], Attempt]


def open_incident(turn: Turn) -> None:
    situation, key = turn.situation, turn.situation.app.key
    redactor = turn.services.redactor.knowing(pod.manifest for pod in turn.view.pods)
    symptoms = [s.but(message=clip(redactor.text(s.message), LONGEST_MESSAGE)) for s in situation.wellbeing.confirmed]
    # Applications of one name in two namespaces may share a repository, and break in the same second.
    place = "" if key.namespace == "argocd" else "-" + sha256(str(key).encode()).hexdigest()[:4]
    last = turn.home.incident(situation.record.recovered) if situation.record.recovered else None
    incident = Incident(
        id=f"{key.name[:100]}{place}-{situation.now.astimezone(UTC):%Y%m%d-%H%M%S}",
        applications=(key,),
        opened_at=situation.now,
        changed_at=situation.now,
        symptoms=tuple(symptoms),
        synced_at=situation.app.synced_at,
        relapse=last is not None and last.synced_at == situation.app.synced_at,
    )
    turn.save(incident, f"incident opened: {'; '.join(symptom.headline for symptom in symptoms[:3])}", recovered=None)


def try_without_model(turn: Turn) -> None:
    _attempt(turn, "undo", _without_model)


def try_agent(turn: Turn) -> None:
    _attempt(turn, "agent", _by_agent)


def _attempt(turn: Turn, origin: Origin, find: Finder) -> None:
    started, incident = time.monotonic(), turn.incident
    attempt = Attempt(number=len(incident.attempts) + 1, origin=origin, at=turn.services.now())
    if origin == "agent":
        if not (begun := interruptions.start(turn, attempt.number)):
            _finish(turn, incident, attempt.but(note=interruptions.GIVEN_UP, final=True))
            return
        turn = begun
    try:
        with turn.case(as_it_broke=incident.is_behind_a_rollback or incident.code_fix is not None) as case:
            symptoms = tuple(case.redactor.value(symptom) for symptom in case.symptoms)
            incident = incident.but(evidence=case.evidence, symptoms=symptoms)
            rules_for(turn.home.policies, turn.situation.app.key)  # If they are invalid, nothing is spent.
            if instructions := advice_on_hand_edits(case.symptoms) or set_outside_git(case):
                attempt = attempt.but(note=case.redactor.text(instructions), final=True)
            else:
                attempt = case.redactor.value(find(turn, case, editable_workspace(case, pull_heads(turn)), attempt))
            if attempt.candidate:
                judge = CodeJudge(turn, case) if attempt.candidate.rebuilds else Judge(turn, case)
                attempt = case.redactor.value(judge.attempt(attempt, attempt.candidate))
    except PermanentError as error:  # People should hear of the incident even if SDO cannot work on it.
        attempt = attempt.but(candidate=None, note=f"SDO cannot work on this application: {error}", final=True)
    except ModelOutageError as outage:
        attempt = attempt.but(candidate=None, note=interruptions.wait_out(turn, outage), final=True)
    _finish(turn, incident, attempt.but(seconds=time.monotonic() - started))


def _finish(turn: Turn, incident: Incident, attempt: Attempt) -> None:
    turn.save(incident.but(attempts=(*incident.attempts, attempt), starts=0, model_down_since=None), news(attempt))


def editable_workspace(case: Case, pull_heads: Mapping[str, str]) -> Workspace:
    if isinstance(case.render_error, UnsupportedSourceError):
        raise case.render_error
    if not any(checkout.branch for checkout in case.sources.checkouts):
        ways = (unpinning(case.sources.app, c.name, c.repository.default_branch()) for c in case.sources.checkouts[:1])
        raise PermanentError(
            " ".join(["none of its sources follows a Git branch, so no merge would change it.", *ways])
        )
    return case.sources.workspace(pull_heads)


def pull_heads(turn: Turn) -> dict[str, str]:
    proposal = turn.incident.proposal
    return {proposal.pull.repository: publish.head_of(turn, proposal)} if proposal else {}


def _without_model(turn: Turn, case: Case, workspace: Workspace, attempt: Attempt) -> Attempt:
    """What kb/ remembers comes first, then references. If mending those fails, the next attempt only undoes."""
    only_recalled = all(earlier.origin == "recall" for earlier in turn.incident.round_attempts)
    if only_recalled and (recalled := recall(turn, case)):
        return attempt.but(origin="recall", candidate=recalled)
    if doubt := turn.situation.standing.doubt:
        return attempt.but(note=doubt)
    chosen = plan(case, mend=only_recalled)
    attempt, found = attempt.but(origin="reference" if chosen.mends else "undo"), model_free(case, workspace, chosen)
    return attempt.but(candidate=found) if isinstance(found, Candidate) else attempt.but(note=found)


def _by_agent(turn: Turn, case: Case, workspace: Workspace, attempt: Attempt) -> Attempt:
    services, incident = turn.services, turn.incident
    assert services.model is not None
    records = Records(services.records / incident.id)
    advice = Trials.at(turn.home.repository, turn.home.head).advice_for(turn.situation.app.key)
    attempt = attempt.but(advised_by=tuple(advice))
    assignment = Assignment(
        incident=incident,
        case=case,
        workspace=workspace,
        schemas=Schemas(case.view.environment),
        shelf=turn.home.shelf(turn.situation.app.key),
        records=records,
        guidance=safeguards.guidance(turn, case, workspace),
        remarks=commands.remarks(services.forge, incident),
        advice=list(advice.values()),
        architecture=understand.provisional(turn, case, workspace),
        code=code_pulls.assignment(turn, case),
        registry=services.registry,
        metrics=MetricsTools(services.metrics, services.now) if services.metrics and case.view.app.local else None,
    )
    run = repairer.repair(assignment, services.model, turn.situation.limits)
    if run.outage:
        raise run.outage
    records.write(attempt.number, case.redactor.text(transcript(run.messages)))
    attempt = attempt.but(steps=tuple(_steps(run.messages)))
    if isinstance(run.conclusion, Candidate):
        return attempt.but(cost=run.cost, candidate=run.conclusion, final=run.conclusion.asks)
    return attempt.but(cost=run.cost, note=run.conclusion or run.note, final=run.ending != "stalled")


def _steps(messages: list[Json]) -> Iterator[str]:
    """Reflection has no transcripts, which stay on SDO's own disk."""
    for blocks in (message["content"] for message in messages if message["role"] == "assistant"):
        yield clip(", ".join(block["name"] for block in blocks if block["type"] == "tool_use") or "none", 150)


def news(attempt: Attempt) -> str:
    heading = f"attempt {attempt.number} ({attempt.origin})"
    if attempt.candidate is None or attempt.verdict is None:
        return f"{heading} found no fix. {clip(attempt.note, 300)}"
    reason = "" if attempt.passed else f". {clip(attempt.verdict.summary, 300)}"
    return f"{heading}: {attempt.candidate.title}; judged {attempt.verdict.level}{reason}"
