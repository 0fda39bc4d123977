"""What is wrong with an application, and the evidence for it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import Field

from bot.domain.applications import Revisions
from bot.domain.forge import Commit
from bot.domain.resources import FieldChange, ResourceId
from bot.domain.values import Value


class Ailment(StrEnum):
    """Most telling first: the first symptom names the incident."""

    ERROR_CONDITION = "error-condition"
    SYNC_FAILED = "sync-failed"
    STUCK_POD = "stuck-pod"
    IMAGE_PULL = "image-pull"
    CANNOT_START = "cannot-start"
    OUT_OF_MEMORY = "out-of-memory"
    CRASH_LOOP = "crash-loop"
    UNSCHEDULABLE = "unschedulable"
    POD_REFUSED = "pod-refused"
    NEVER_READY = "never-ready"
    NO_ENDPOINTS = "no-endpoints"
    BROKEN_REFERENCE = "broken-reference"
    CHECK_FAILED = "check-failed"
    ALERT = "alert"
    TUG_OF_WAR = "tug-of-war"
    HAND_EDIT = "hand-edit"
    SYNC_HUNG = "sync-hung"
    DEGRADED = "degraded"


OF_RUNNING_CODE = (
    *(Ailment.OUT_OF_MEMORY, Ailment.CRASH_LOOP, Ailment.NEVER_READY, Ailment.STUCK_POD),
    *(Ailment.CHECK_FAILED, Ailment.ALERT, Ailment.SYNC_FAILED, Ailment.DEGRADED),
)
"""With any other, no line of the program has run."""

UNDECIDED = timedelta(days=3650)
"""A patience that does not run out: such a symptom keeps an application from counting as healthy, and no more."""

PHRASES = {
    Ailment.ERROR_CONDITION: "has an error in Argo CD",
    Ailment.SYNC_FAILED: "fails to sync",
    Ailment.STUCK_POD: "keeps a broken pod of an older revision",
    Ailment.IMAGE_PULL: "cannot pull its image",
    Ailment.CANNOT_START: "cannot start its container",
    Ailment.OUT_OF_MEMORY: "runs out of memory",
    Ailment.CRASH_LOOP: "is crash-looping",
    Ailment.UNSCHEDULABLE: "cannot be scheduled",
    Ailment.POD_REFUSED: "is refused its pods",
    Ailment.NEVER_READY: "never becomes ready",
    Ailment.NO_ENDPOINTS: "has no endpoints",
    Ailment.BROKEN_REFERENCE: "has a broken reference",
    Ailment.CHECK_FAILED: "fails the check",
    Ailment.ALERT: "has the alert",
    Ailment.TUG_OF_WAR: "drifts again after each sync",
    Ailment.HAND_EDIT: "was changed by hand",
    Ailment.SYNC_HUNG: "is stuck in a sync",
    Ailment.DEGRADED: "is Degraded",
}


class LogExcerpt(Value):
    resource: ResourceId
    container: str
    previous: bool
    text: str
    error: str = Field("", description="The line of it that most likely gives the cause.")
    on_copy: bool = False

    @property
    def title(self) -> str:
        return "A copy's log" if self.on_copy else "Previous log" if self.previous else "Current log"


class Symptom(Value):
    ailment: Ailment
    resource: ResourceId = Field(description="The one in Git: a Deployment, not its pod.")
    message: str
    pod: str | None = None
    container: str | None = None
    name: str | None = Field(None, description="Of the check or the alert, if it is one.")
    reference: str | None = Field(None, description="The fingerprint of its finding, if it is one.")
    since: datetime | None = Field(None, description="When it began, if the cluster says.")
    patience: timedelta = Field(timedelta(0), description="How long a healthy rollout may look like this.")
    tried_at: datetime | None = Field(None, description="When the run that failed began, if it is a run.")
    ran_for: timedelta = Field(timedelta(0), description="How long that run lasted.")
    intermittent: bool = Field(False, description="A check that passes between its failures.")
    on_copy: bool = Field(False, description="A check that may not run in production, and fails on a copy of it.")
    logs: tuple[LogExcerpt, ...] = Field((), description="Of that copy, which is gone by the time of the repair.")

    @property
    def fingerprint(self) -> str:
        """The same for every pod and every recurrence."""
        part = self.container or self.name or ""
        return self.reference or f"{self.ailment}:{self.resource.namespace}/{self.resource}:{part}"

    @property
    def is_drift(self) -> bool:
        """The cluster differs from Git. That alone explains no failure, and must hide none."""
        return self.ailment in (Ailment.TUG_OF_WAR, Ailment.HAND_EDIT)

    @property
    def is_vague(self) -> bool:
        """It adds nothing once a cause is known."""
        return self.ailment in (Ailment.SYNC_HUNG, Ailment.DEGRADED)

    def was_tried_after(self, moment: datetime) -> bool:
        """Otherwise it says nothing of a fix deployed then: Kubernetes may still be waiting to try again."""
        backs_off = self.ailment in (Ailment.CANNOT_START, Ailment.POD_REFUSED)
        tried_at = self.tried_at or (self.since if backs_off else None)
        return tried_at is None or tried_at > moment

    @property
    def headline(self) -> str:
        how = " on a copy" if self.on_copy else " intermittently" if self.intermittent else ""
        return f"{self.resource} {PHRASES[self.ailment]}" + (f" “{self.name}”" if self.name else "") + how

    @property
    def undecided(self) -> "Symptom":
        return self.but(patience=UNDECIDED)


class Baseline(Value):
    """The revision to compare with."""

    revisions: Revisions
    seen_healthy: bool = Field(description="Otherwise it is only a hypothesis.")


class Evidence(Value):
    status: str
    revisions: Revisions
    events: tuple[str, ...] = ()
    logs: tuple[LogExcerpt, ...] = ()
    baseline: Baseline | None = None
    commits: tuple[Commit, ...] = Field((), description="Since the baseline, newest first.")
    changes: tuple[FieldChange, ...] = Field((), description="Since the baseline, most suspect first.")
    changes_omitted: int = 0
    findings: tuple[str, ...] = Field((), description="Broken references that bear on it.")
    render_error: str | None = None

    def errors(self, symptoms: Sequence[Symptom]) -> list[LogExcerpt]:
        """One log for each container, if it has an error that the last words of these crashes do not give."""
        said = {self.last_words(symptom) for symptom in symptoms if symptom.tried_at}
        first = {(log.resource, log.container): log for log in reversed(self.logs) if log.error}
        return [log for log in reversed(first.values()) if log.error not in said]

    def last_words(self, symptom: Symptom) -> str | None:
        logs = (log for log in self.logs if (log.resource, log.container) == (symptom.resource, symptom.container))
        return next((log.text.rpartition("\n")[2].strip() for log in logs), None)
