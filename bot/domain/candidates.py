"""A possible fix, and what the judge made of it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from bot.domain.applications import AppKey, Revisions
from bot.domain.conversation import Cost
from bot.domain.edits import FileEdit
from bot.domain.forge import Commit
from bot.domain.resources import FieldChange, ResourceId
from bot.domain.symptoms import OF_RUNNING_CODE, Symptom
from bot.domain.values import Value, numbers_in

Origin = Literal["recall", "reference", "undo", "agent", "person", "revert", "release"]
CI = "CI"
IMAGE = "Image"
SAFEGUARDS = "Safeguards"
AMENDED = " (amended)"
CheckOutcome = Literal["passed", "failed", "inconclusive", "not run"]
Level = Literal["verified", "unverified", "failed"]


class Patch(Value):
    """Edits to one repository, made on the merge of the commits in `onto`."""

    repository: str
    base: str = Field(description="The branch that Argo CD follows.")
    onto: tuple[str, ...] = Field(description="The pull request's head, if any, then the base's.")
    edits: tuple[FileEdit, ...]


class ImageUse(Value):
    """A container, and the source code that its image was built from."""

    resource: ResourceId
    path: tuple[str, ...] = Field(description="Of its `image` field.")
    image: str
    folder: str
    commit: str | None = None
    healthy_commit: str | None = Field(None, description="Of the image that it ran before.")

    @property
    def container(self) -> str:
        return self.path[-2].strip("[]")


class Candidate(Value):
    title: str
    cause: str
    fix: str
    culprit: Commit | None = None
    mitigation: bool = Field(False, description="It takes a change back instead of completing it.")
    narrowed: bool = Field(False, description="It takes back only some of the settings within a field.")
    patches: tuple[Patch, ...] = ()
    changes: tuple[FieldChange, ...] = Field((), description="Of the whole pull request, as the judge rendered it.")
    rendered_diff: str = ""
    guess: bool = Field(False, description="The change is suspect only for want of another.")
    for_others_too: bool = Field(False, description="It is meant to reach every application that shares its files.")
    reaches: tuple[AppKey, ...] = Field((), description="The other applications that render differently with it.")
    asks: bool = Field(False, description="The policies forbid it, and the agent sees no other way.")
    advice: tuple[str, ...] = Field((), description="What people must do besides merging it.")
    signature: str = Field("", description="Equal for candidates that render the same changes.")
    kept: tuple[FieldChange, ...] = Field((), description="The culprit's changes that stay.")
    remembers: tuple[str, ...] = Field((), description="The post-mortems in kb/ that it was recalled from.")
    rebuilds: tuple[ImageUse, ...] = Field((), description="If it edits source code: those that need a new image.")

    def amended(self) -> "Candidate":
        """Once people have changed what it does, SDO's own words about the fix no longer hold."""
        title = self.title.removesuffix(AMENDED) + AMENDED
        return self.but(title=title, fix="People have amended SDO's fix, to this.", mitigation=False, guess=False)

    @property
    def defeats_its_commit(self) -> bool:
        """An undo that leaves nothing of a commit has taken back what that commit was for."""
        return self.mitigation and bool(self.culprit and self.rendered_diff) and not self.kept

    def is_doubtful(self, symptoms: Sequence[Symptom]) -> bool:
        """It is worth offering, and worth the agent's looking for better."""
        image_ran = self.rolls_an_image_back and any(symptom.ailment in OF_RUNNING_CODE for symptom in symptoms)
        return self.defeats_its_commit or self.guess or image_ran or (self.mitigation and self._takes_back_a_decision)

    @property
    def _takes_back_a_decision(self) -> bool:
        """Nobody moves to a later version by a slip, nor adds a whole block, unless as half of a renaming."""
        images = (change for change in self.changes if change.path[-1:] == ("image",))
        blocks = (change for change in self.changes if change.new is None and isinstance(change.old, dict | list))
        only_removes = all(change.old is not None for change in self.changes)
        return any(numbers_in(str(c.old)) > numbers_in(str(c.new)) for c in images) or (only_removes and any(blocks))

    @property
    def rolls_an_image_back(self) -> bool:
        return self.mitigation and any(change.path[-1:] == ("image",) for change in self.changes)


class CheckResult(Value):
    check: str
    outcome: CheckOutcome
    detail: str
    log: str = Field("", description="The end of the log of what failed.")
    proves: bool = Field(False, description="Running pods failed without the change, and pass with it.")

    def __str__(self) -> str:
        last_words = self.log.rpartition("\n")[2].replace("`", "'").strip()
        return f"{self.check}: {self.detail}" + (f" Its log ends: `{last_words}`" if last_words else "")


class Verdict(Value):
    commit: str
    results: tuple[CheckResult, ...]
    base: Revisions = Field((), description="What the commit was merged into, to be judged.")

    @property
    def level(self) -> Level:
        """Follows from the results alone, so that no verdict can claim more than what ran."""
        outcomes = {result.outcome for result in self.results}
        if "failed" in outcomes:
            return "failed"
        return "verified" if outcomes == {"passed"} and any(r.proves for r in self.results) else "unverified"

    @property
    def ci(self) -> CheckResult | None:
        return next((result for result in self.results if result.check == CI), None)

    @property
    def awaits_image(self) -> bool:
        return any(result.check == IMAGE and result.outcome == "not run" for result in self.results)

    def with_ci(self, ci: CheckResult | None) -> "Verdict":
        return self.but(results=(*(result for result in self.results if result.check != CI), *filter(None, [ci])))

    @property
    def summary(self) -> str:
        telling = ("failed",) if self.level == "failed" else ("inconclusive", "not run")
        return " ".join(str(result) for result in self.results if result.outcome in telling)


class Attempt(Value):
    number: int
    origin: Origin
    at: datetime
    seconds: float = 0
    cost: Cost = Field(default_factory=Cost)
    candidate: Candidate | None = None
    verdict: Verdict | None = None
    note: str = Field("", description="With no candidate: the diagnosis, or what went wrong.")
    final: bool = Field(False, description="Another attempt would end the same way.")
    advised_by: tuple[str, ...] = Field((), description="The files of policies/trials/ whose advice the agent had.")
    steps: tuple[str, ...] = Field((), description="For each model call of the agent's, the tools that it used.")

    @property
    def judged(self) -> tuple[Candidate, Verdict]:
        """For an attempt that is known to have come that far, such as one that a pull request shows."""
        if self.candidate is None or self.verdict is None:
            raise ValueError(f"attempt {self.number} has no judged candidate")
        return self.candidate, self.verdict

    @property
    def forbidden(self) -> str | None:
        """What the policies say against it, if nothing else has failed it."""
        failed = [result for result in self.verdict.results if result.outcome == "failed"] if self.verdict else []
        return failed[0].detail if [result.check for result in failed] == [SAFEGUARDS] else None

    @property
    def passed(self) -> bool:
        return self.verdict is not None and self.verdict.level != "failed"
