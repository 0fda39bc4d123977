"""An incident from first symptom to outcome, and what SDO keeps about an application between incidents."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from bot.domain.applications import AppKey, Revisions
from bot.domain.candidates import Attempt, Candidate
from bot.domain.conversation import Cost
from bot.domain.docket import Aside
from bot.domain.forge import Comment, ThreadRef
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Evidence, Symptom
from bot.domain.values import Value

Stage = Literal["repairing", "waiting", "merged", "closed"]
Outcome = Literal["repaired", "recovered", "followed", "dismissed", "unconfirmed"]
RemedyOutcome = Literal[
    "cured",
    "mitigated",
    "failed",
    "made it worse",
    "put back",
    "uncovered another fault",
    "overwritten",
    "reverted",
    "rejected",
    "not needed",
    "unconfirmed",
]
DID_NOT_HELP: tuple[RemedyOutcome, ...] = ("reverted", "failed", "made it worse")
LISTENING = timedelta(days=3)  # For commands, after a merge.
REMEMBERED_REJECTIONS = 50


class Command(Value):
    """`/sdo retry`, from someone who may write."""

    keys: tuple[str, ...] = Field(description="Of the comments that ask. The agent reads their hints there.")
    author: str


class Order(Value):
    """Any other command, from someone who may write."""

    key: str
    verb: str
    incident: str
    thread: ThreadRef
    comment: Comment


class Round(Value):
    """A run of attempts under one budget. A retry or a failed remedy starts the next."""

    number: int = 1
    first_attempt: int = 1
    command: Command | None = None
    forward: bool = Field(False, description="An undo is on offer; this looks for a fix that keeps the change.")
    revert: bool = Field(False, description="The merged fix did harm; this begins by taking it back.")


class Proposal(Value):
    """A repair pull request, and what became of it."""

    pull: ThreadRef
    url: str
    branch: str
    attempt: int = Field(description="The one that it shows.")
    head: str = Field(description="Its commit when last judged.")
    opened_at: datetime
    merge_commit: str | None = None
    merged_at: datetime | None = None
    deployed_at: datetime | None = None
    chased: bool = Field(False, description="People have been told what keeps the merge from being deployed.")
    untold: bool = Field(False, description="It has a verdict that it does not show yet.")
    compared_on: Revisions = Field((), description="What Argo CD had when the verdict was last found to hold.")
    merge_tried_at: datetime | None = None
    outcome: RemedyOutcome | None = None


class Incident(Value):
    format: Literal[1] = 1
    id: str
    applications: tuple[AppKey, ...]
    opened_at: datetime
    changed_at: datetime
    symptoms: tuple[Symptom, ...]
    evidence: Evidence | None = None
    stage: Stage = "repairing"
    round: Round = Field(default_factory=Round)
    attempts: tuple[Attempt, ...] = ()
    starts: int = Field(0, description="How often the agent has begun the attempt that it has not finished.")
    model_down_since: datetime | None = None
    proposals: tuple[Proposal, ...] = ()
    code_fixes: tuple[Proposal, ...] = Field((), description="To source code, beside those to the manifests.")
    aside: Aside | None = None
    issue: ThreadRef | None = None
    issue_url: str | None = None
    commands_done: tuple[str, ...] = ()
    relapse: bool = Field(False, description="It came back, with no sync between, after recovering by itself.")
    synced_at: datetime | None = Field(None, description="When the last sync before it ended.")
    outcome: Outcome | None = None
    recovered_on: Revisions = Field((), description="What was deployed when it had settled again.")

    @property
    def proposal(self) -> Proposal | None:
        """The one whose fate is still open."""
        return self.proposals[-1] if self.proposals and not self.proposals[-1].outcome else None

    @property
    def code_fix(self) -> Proposal | None:
        """The one whose fate is still open."""
        return self.code_fixes[-1] if self.code_fixes and not self.code_fixes[-1].outcome else None

    @property
    def pulls(self) -> list[Proposal]:
        """To manifests and to code, oldest first."""
        return sorted((*self.code_fixes, *self.proposals), key=lambda proposal: proposal.opened_at)

    @property
    def release(self) -> Attempt | None:
        """The attempt to move the tag to an image with the fix to the code."""
        since = self.attempts[self.code_fix.attempt :] if self.code_fix else ()
        return next((attempt for attempt in since if attempt.origin == "release"), None)

    @property
    def deployed_at(self) -> datetime | None:
        """Of the fix that is being confirmed."""
        pulls = (self.code_fix, self.proposal if self.stage == "merged" else None)
        return next((pull.deployed_at for pull in pulls if pull and pull.deployed_at), None)

    @property
    def is_behind_a_rollback(self) -> bool:
        """The agent is to find out why the newer image failed, whether or not that still runs."""
        return self.round.forward and bool(self.proposal and self.candidate_of(self.proposal).rolls_an_image_back)

    @property
    def thread(self) -> ThreadRef | None:
        """Where people talk to SDO about it now."""
        return self.proposal.pull if self.proposal else self.issue

    @property
    def round_attempts(self) -> tuple[Attempt, ...]:
        return self.attempts[self.round.first_attempt - 1 :]

    @property
    def cost(self) -> Cost:
        return sum((attempt.cost for attempt in self.attempts), Cost())

    @property
    def issue_key(self) -> str:
        return f"incident:{self.id}:{len(self.proposals)}"

    @property
    def has_peoples_commits(self) -> bool:
        return any(attempt.origin == "person" for attempt in self.attempts)

    @property
    def needed_the_agent(self) -> bool:
        return any(attempt.origin == "agent" for attempt in self.attempts)

    def speaks_for(self, other: AppKey) -> bool:
        """For one that the same change broke, unless the fix turns out not to reach it."""
        return not self.aside and (not self.proposals or other in self.candidate_of(self.proposals[-1]).reaches)

    def attempt(self, number: int) -> Attempt:
        return self.attempts[number - 1]

    def candidate_of(self, proposal: Proposal) -> Candidate:
        return self.attempt(proposal.attempt).judged[0]

    def base_of(self, proposal: Proposal) -> str:
        """The commit of the base branch that it was made on."""
        return self.candidate_of(proposal).patches[0].onto[-1]

    def with_proposal(self, **changes: object) -> "Incident":
        return self.but(proposals=(*self.proposals[:-1], self.proposals[-1].but(**changes)))

    def with_code_fix(self, **changes: object) -> "Incident":
        return self.but(code_fixes=(*self.code_fixes[:-1], self.code_fixes[-1].but(**changes)))

    def with_attempt(self, attempt: Attempt) -> "Incident":
        return self.but(attempts=tuple(attempt if old.number == attempt.number else old for old in self.attempts))

    def next_round(self, symptoms: tuple[Symptom, ...] = (), **reason: object) -> "Incident":
        following = Round(number=self.round.number + 1, first_attempt=len(self.attempts) + 1).but(**reason)
        return self.but(stage="repairing", round=following, symptoms=symptoms or self.symptoms)


class Healthy(Value):
    """The last time an application had settled."""

    format: Literal[1] = 1
    revisions: Revisions
    serving: tuple[ResourceId, ...] = Field(description="Services that had endpoints.")
    synced_at: datetime | None = None


class AppRecord(Value):
    format: Literal[1] = 1
    version: int = Field(0, description="Counts saves, so that two writers notice each other.")
    incident: str | None = None
    set_aside: tuple[str, ...] = Field((), description="Incidents that wait for a fix to the code, during a later one.")
    unlearned: tuple[str, ...] = Field((), description="Closed incidents that may have something to teach.")
    declined: str | None = Field(None, description="The last incident, if a person closed its thread.")
    dismissed: tuple[ResourceId, ...] = Field((), description="A person said no; holds until they are well.")
    dismissed_as: str | None = Field(None, description="A digest of them then: a change to one ends it too.")
    recovered: str | None = Field(None, description="The last incident, if it went away by itself.")
    rejected: tuple[str, ...] = Field((), description="Signatures of the changes that a person closed.")
    listening: dict[str, datetime] = Field(default_factory=dict, description="Closed incidents, and until when.")
    answered: tuple[str, ...] = Field((), description="Keys of the commands, retries aside, that are done.")

    def rejected_with(self, candidate: Candidate) -> tuple[str, ...]:
        return (*self.rejected, candidate.signature)[-REMEMBERED_REJECTIONS:]

    def after(self, closed: Incident) -> "AppRecord":
        """With that incident queued for learning, unless it only went away by itself."""
        moved = closed.evidence is not None and closed.recovered_on not in ((), closed.evidence.revisions)
        teaches = moved or any(each.outcome in ("cured", "rejected", *DID_NOT_HELP) for each in closed.pulls)
        unlearned = dict.fromkeys([*self.unlearned, *([closed.id] if teaches else [])])
        listening = {id_: until for id_, until in self.listening.items() if until > closed.changed_at}
        if merges := [each.merged_at for each in closed.pulls if each.merged_at]:
            listening[closed.id] = max(merges) + LISTENING
        declined = closed.id if closed.outcome == "dismissed" else None
        return self.but(unlearned=tuple(unlearned), declined=declined, listening=listening)
