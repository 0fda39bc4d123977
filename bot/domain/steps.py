"""The next step for an application, as a pure function of what is true now.

Nothing here depends on which event led to the question, so lost, repeated and late events are harmless.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Literal

from bot.domain.applications import Application
from bot.domain.candidates import Attempt, CheckResult
from bot.domain.caps import Hold
from bot.domain.code import CodeState
from bot.domain.forge import Thread
from bot.domain.incidents import AppRecord, Command, Healthy, Incident, Order, Proposal
from bot.domain.limits import Limits
from bot.domain.standing import Standing
from bot.domain.symptoms import Ailment, Symptom

LONGEST_WATCH = timedelta(days=1)
LONGEST_POLL = timedelta(minutes=10)
ROLLOUT_GRACE = timedelta(seconds=20)
# The kubelet waits up to five minutes before it runs a crashed container again, and two before it mounts again.
LONGEST_BACKOFF = timedelta(minutes=6)
BEFORE_A_MERGE = timedelta(minutes=1)  # For CI to start, and for people to object.
LONGEST_BUILD = timedelta(hours=1)
LONGEST_RELEASE = timedelta(days=30)

Landing = Literal["pinned", "unsynced", "pending", "deployed", "overwritten"]
"""Whether Argo CD can reach a merged fix, whether it has, and whether that revision still renders it."""


class Step(Enum):
    WAIT = auto()
    RECORD_HEALTHY = auto()
    OPEN_INCIDENT = auto()
    TRY_WITHOUT_MODEL = auto()
    TRY_AGENT = auto()
    TRY_REVERT = auto()
    PROPOSE = auto()
    ESCALATE = auto()
    START_ROUND = auto()
    REJUDGE = auto()
    NOTE_CI = auto()
    DISMISS = auto()
    WITHDRAW = auto()
    NOTE_MERGE = auto()
    CHASE_DEPLOYMENT = auto()
    NOTE_DEPLOYMENT = auto()
    FAIL_REMEDY = auto()
    GIVE_UP_CONFIRMING = auto()
    CONFIRM = auto()
    LEARN = auto()
    TRIAGE = auto()
    STAND_BY = auto()
    STEP_UP = auto()
    NOTE_FOLLOWERS = auto()
    ANSWER = auto()
    RECONSIDER = auto()
    SHOW_VERDICT = auto()
    MERGE = auto()
    PROPOSE_CODE = auto()
    REJUDGE_CODE = auto()
    SHOW_CODE = auto()
    DROP_CODE = auto()
    NOTE_CODE_MERGE = auto()
    CHASE_IMAGE = auto()
    RELEASE = auto()
    NOTE_CODE_DEPLOYMENT = auto()
    CONFIRM_CODE = auto()
    FAIL_CODE = auto()
    END_STOPGAP = auto()
    SET_ASIDE = auto()
    RESUME = auto()


@dataclass(frozen=True)
class Wellbeing:
    """How an application is doing."""

    seen: tuple[Symptom, ...] = ()
    confirmed: tuple[Symptom, ...] = ()  # Those that outlasted their patience.
    calm: bool = False  # Synced, Healthy, and nothing seen.
    settled: Healthy | None = None  # Calm for the whole settling period.


@dataclass(frozen=True)
class Situation:
    now: datetime
    app: Application
    wellbeing: Wellbeing
    record: AppRecord
    healthy: Healthy | None
    limits: Limits
    has_model: bool
    incident: Incident | None = None
    thread: Thread | None = None
    closed_by_sdo: bool = False
    command: Command | None = None
    landing: Landing = "pending"
    code: CodeState = field(default_factory=CodeState)
    ci: CheckResult | None = None  # Of the open pull request.
    hold: Hold | None = None  # The cap that keeps the next step waiting.
    standing: Standing = field(default_factory=Standing)
    order: Order | None = None
    listening: str | None = None  # The repository of a merged fix on which commands are still heard.
    may_merge: bool = False  # As far as policies and CI go.


def next_step(situation: Situation) -> Step:
    step = _unbidden(situation)
    # The answer to a command depends on whether its pull request is merged.
    return Step.ANSWER if situation.order and step not in (Step.NOTE_MERGE, Step.NOTE_CODE_MERGE) else step


def _unbidden(situation: Situation) -> Step:
    incident, thread = situation.incident, situation.thread
    if incident is None:
        return _between_incidents(situation)
    if step := _among_others(situation, incident) or _for_the_code(situation, incident):
        return step
    if incident.stage == "merged":
        return _after_merge(situation, incident)
    if thread and thread.state == "merged":
        return Step.NOTE_MERGE
    if thread and thread.state == "closed":
        # SDO closes a thread before it saves the reason, and may have been stopped in between.
        if situation.closed_by_sdo:
            return Step.PROPOSE if incident.stage == "repairing" and incident.attempts[-1].passed else Step.WITHDRAW
        return Step.DISMISS
    if situation.wellbeing.settled:
        return Step.WITHDRAW
    if incident.stage == "repairing":
        return _while_repairing(situation, incident)
    return _while_waiting(situation, incident)


def _between_incidents(situation: Situation) -> Step:
    wellbeing = situation.wellbeing
    if wellbeing.confirmed:
        return Step.OPEN_INCIDENT
    if situation.record.unlearned:
        return Step.LEARN
    lapsed = set(situation.record.dismissed) - {symptom.resource for symptom in wellbeing.seen}
    if wellbeing.settled and (wellbeing.settled != situation.healthy or lapsed):
        return Step.RECORD_HEALTHY
    return Step.RESUME if situation.record.set_aside else Step.WAIT


def _among_others(situation: Situation, incident: Incident) -> Step | None:
    standing, settled, round_ = situation.standing, situation.wellbeing.settled, incident.round
    if incident.aside:
        if settled or (standing.leader and standing.leader.outcome == "dismissed"):
            return Step.WITHDRAW if settled else Step.DISMISS
        if standing.due:
            return Step.TRIAGE
        return Step.WAIT if standing.aside == incident.aside else Step.STAND_BY if standing.aside else Step.STEP_UP
    if standing.applications(incident) != incident.applications:
        return Step.NOTE_FOLLOWERS
    if settled or not _may_stand_by(situation, incident):
        return None
    untried = incident.stage == "repairing" and not (incident.round_attempts or round_.forward)
    if untried and standing.due:
        return Step.TRIAGE
    return Step.STAND_BY if standing.aside else Step.WAIT if untried and standing.expects_others else None


def _may_stand_by(situation: Situation, incident: Incident) -> bool:
    """Not once people have had a hand in it, nor with a fix on offer that is more than an undo."""
    proposal, thread = incident.proposal, situation.thread
    if thread and thread.state != "open" and not situation.closed_by_sdo:
        return False
    if proposal and not (incident.candidate_of(proposal).mitigation and thread and thread.head == proposal.head):
        return False
    merged = any(each.merge_commit for each in incident.proposals)
    return not (merged or incident.code_fixes or incident.round.command or incident.has_peoples_commits)


def _while_repairing(situation: Situation, incident: Incident) -> Step:
    attempts = incident.round_attempts
    if attempts and attempts[-1].passed:
        return Step.PROPOSE
    if attempts and attempts[-1].final:
        return Step.ESCALATE
    if incident.round.revert and not attempts:
        return Step.TRY_REVERT
    agent_attempts = sum(attempt.origin == "agent" for attempt in attempts)
    agent_may_try = situation.has_model and agent_attempts < situation.limits.attempts
    # Only the agent can read what a person has to say, or complete a change.
    for_the_agent = agent_may_try and (incident.round.command or incident.round.forward)
    if not for_the_agent and all(map(_leaves_a_plain_undo, attempts)):
        return Step.TRY_WITHOUT_MODEL
    return Step.TRY_AGENT if agent_may_try else Step.ESCALATE


def _leaves_a_plain_undo(attempt: Attempt) -> bool:
    """What the policies forbid in part, they forbid in whole."""
    narrowed = bool(attempt.candidate and attempt.candidate.narrowed)
    return attempt.origin in ("recall", "reference") or (narrowed and not attempt.forbidden)


def _while_waiting(situation: Situation, incident: Incident) -> Step:
    proposal, thread = incident.proposal, situation.thread
    if proposal and thread and thread.head != proposal.head:
        return Step.REJUDGE
    if situation.command or _has_a_new_fault(situation, incident):
        return Step.START_ROUND
    return _while_on_offer(situation, incident, proposal) if proposal else Step.WAIT


def _while_on_offer(situation: Situation, incident: Incident, proposal: Proposal) -> Step:
    shown = incident.attempt(proposal.attempt)
    candidate, verdict = shown.judged
    if proposal.untold:
        return Step.SHOW_VERDICT
    if verdict.ci != situation.ci:
        return Step.NOTE_CI
    if situation.wellbeing.calm or incident.code_fix or not verdict.base:
        return Step.WAIT
    if situation.app.revisions not in (verdict.base, proposal.compared_on):
        return Step.RECONSIDER
    proven = verdict.level == "verified" and verdict.commit == proposal.head
    if not (situation.may_merge and proven) or candidate.advice or incident.has_peoples_commits:
        return Step.WAIT
    # While the forge waits for an approval, it is asked ever less often.
    since = proposal.merge_tried_at or max(proposal.opened_at, shown.at + timedelta(seconds=shown.seconds))
    pause = max(BEFORE_A_MERGE, (since - proposal.opened_at) / 2 if proposal.merge_tried_at else BEFORE_A_MERGE)
    return Step.MERGE if situation.now - since >= pause else Step.WAIT


def _has_a_new_fault(situation: Situation, incident: Incident) -> bool:
    known, confirmed = {symptom.resource for symptom in incident.symptoms}, situation.wellbeing.confirmed
    if all(symptom.is_drift for symptom in incident.symptoms):
        return not all(symptom.is_drift for symptom in confirmed)
    spread = any(symptom.resource not in known for symptom in confirmed)
    if incident.code_fix and incident.recovered_on and situation.healthy:  # It has been well since.
        return spread or (bool(confirmed) and situation.healthy.revisions != situation.app.revisions)
    return spread and incident.evidence is not None and incident.evidence.revisions != situation.app.revisions


def _after_merge(situation: Situation, incident: Incident) -> Step:
    proposal = incident.proposals[-1]
    watched_for = situation.now - (proposal.deployed_at or proposal.merged_at or situation.now)
    if situation.landing in ("pinned", "unsynced", "pending"):
        if watched_for > LONGEST_WATCH:
            return Step.GIVE_UP_CONFIRMING
        blocked = any(symptom.ailment is Ailment.SYNC_HUNG for symptom in situation.wellbeing.confirmed)
        manual = situation.app.sync == "OutOfSync" and not situation.app.auto_sync
        overdue = watched_for > LONGEST_POLL or situation.landing != "pending"
        return Step.CHASE_DEPLOYMENT if (blocked or manual or overdue) and not proposal.chased else Step.WAIT
    if proposal.deployed_at is None:
        return Step.NOTE_DEPLOYMENT
    return _once_deployed(situation, proposal.deployed_at, chased=proposal.chased)


def _once_deployed(situation: Situation, deployed_at: datetime, *, chased: bool) -> Step:
    watched_for = situation.now - deployed_at
    if situation.wellbeing.settled:
        return Step.CONFIRM
    # Pods that Kubernetes will not replace have never run the fix, and say nothing about it.
    if {symptom.ailment for symptom in situation.wellbeing.confirmed} == {Ailment.STUCK_POD}:
        waited = Step.GIVE_UP_CONFIRMING if watched_for > LONGEST_WATCH else Step.WAIT
        return waited if chased else Step.CHASE_DEPLOYMENT
    fresh = any(symptom.was_tried_after(deployed_at) for symptom in situation.wellbeing.confirmed)
    if situation.wellbeing.confirmed and watched_for >= (ROLLOUT_GRACE if fresh else LONGEST_BACKOFF):
        return Step.FAIL_REMEDY
    return Step.GIVE_UP_CONFIRMING if watched_for > LONGEST_WATCH else Step.WAIT


def _for_the_code(situation: Situation, incident: Incident) -> Step | None:
    """A fix to the code has a pull request of its own, and keeps the incident open until production runs it."""
    fix, thread = incident.code_fix, situation.code.thread
    if thread and thread.state != "open":
        return Step.NOTE_CODE_MERGE if thread.state == "merged" else Step.DROP_CODE
    if incident.stage == "repairing":
        step = _while_repairing(situation, incident)
        if step is Step.PROPOSE and incident.attempts[-1].judged[0].rebuilds:
            return Step.PROPOSE_CODE
        # A rollback that is merged at once must not end the search for the cause.
        if step is Step.TRY_AGENT and incident.is_behind_a_rollback and _is(situation.thread, "merged"):
            return step
    if fix is None:
        return None
    if fix.untold:
        return Step.SHOW_CODE
    if fix.deployed_at:
        return _once_the_code_runs(situation, incident, fix.deployed_at)
    if situation.code.live:
        return Step.NOTE_CODE_DEPLOYMENT
    step = _beside_the_code(situation, incident)
    return _follow_the_code(situation, incident, fix) if step is Step.WAIT else step


def _beside_the_code(situation: Situation, incident: Incident) -> Step:
    """For the incident's own thread, which first offers a stopgap, if any, and then the release."""
    proposal, release, thread = incident.proposal, incident.release, situation.thread
    releasing = release is not None and (proposal is None or proposal.attempt >= release.number)
    if incident.stage == "merged":
        if releasing and incident.proposals[-1].deployed_at and situation.landing == "deployed":
            return Step.NOTE_CODE_DEPLOYMENT
        step = _after_merge(situation, incident)
        return Step.END_STOPGAP if step in (Step.CONFIRM, Step.FAIL_REMEDY, Step.GIVE_UP_CONFIRMING) else step
    if _is(thread, "merged"):
        return Step.NOTE_MERGE
    if _is(thread, "closed"):
        return Step.END_STOPGAP
    if incident.stage == "repairing":
        step = _while_repairing(situation, incident)
        return Step.SHOW_CODE if step is Step.ESCALATE and not releasing else step
    if situation.wellbeing.settled and not (releasing and thread) and (thread or not incident.recovered_on):
        return Step.END_STOPGAP
    return Step.SET_ASIDE if _has_a_new_fault(situation, incident) else _while_waiting(situation, incident)


def _follow_the_code(situation: Situation, incident: Incident, fix: Proposal) -> Step:
    code, settled = situation.code, situation.wellbeing.settled
    if code.thread:
        ci = incident.attempt(fix.attempt).judged[1].ci
        if code.thread.head != fix.head or code.images or code.ci != ci:
            return Step.REJUDGE_CODE
    elif incident.stage == "waiting":
        waited = situation.now - (fix.merged_at or situation.now)
        if code.images:
            return Step.RELEASE
        if waited > LONGEST_RELEASE:
            return Step.DROP_CODE
        if waited > LONGEST_BUILD and not fix.chased:
            return Step.CHASE_IMAGE
    return Step.RECORD_HEALTHY if settled and settled != situation.healthy else Step.WAIT


def _once_the_code_runs(situation: Situation, incident: Incident, deployed_at: datetime) -> Step:
    if _is(situation.thread, "merged"):
        return Step.NOTE_MERGE
    if incident.stage == "merged" and _after_merge(situation, incident) is Step.NOTE_DEPLOYMENT:
        return Step.NOTE_DEPLOYMENT
    step = _once_deployed(situation, deployed_at, chased=True)
    if step is Step.CONFIRM:  # The calm may still be that of the rollback.
        is_its_own = situation.now - deployed_at >= timedelta(seconds=situation.limits.settle_seconds)
        return Step.CONFIRM_CODE if is_its_own else Step.WAIT
    return {Step.FAIL_REMEDY: Step.FAIL_CODE, Step.GIVE_UP_CONFIRMING: Step.DROP_CODE}.get(step, step)


def _is(thread: Thread | None, state: str) -> bool:
    return thread is not None and thread.state == state
