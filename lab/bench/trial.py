"""One scenario against `sdo serve`, with a developer who merges whatever the judge lets pass, once SDO is done."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from lab import sites
from lab.bench import memory
from lab.bench.correspondence import Correspondence, Offer, explains, moment
from lab.bench.relay import Meter
from lab.bench.results import Outcome, Result
from lab.bench.stage import RECOVERY_SECONDS, Stage
from lab.processes import LabError, happens

SETTLE_SECONDS = 3
WORK_SECONDS = 420
MERGES = 4
# An hour for each attempt, since a relay may keep a conversation waiting.
_LIMITS = f"format: 1\nsettle_seconds: {SETTLE_SECONDS}\nseconds: 3600\n{sites.UNCAPPED}"


class Trial:
    def __init__(self, stage: Stage, meter: Meter) -> None:
        self._stage, self._scenario, self._meter = stage, stage.scenario, meter
        self._sdo = Correspondence(stage.site)
        self._merged: list[Offer] = []
        self._diffs: list[str] = []
        self._answered_at: float | None = None
        self._recovered_at: float | None = None

    def play(self, kb: Mapping[str, str], *, learn_into: Path | None = None) -> Result:
        stage = self._stage
        opted_in = f"format: 1\nrepair: [{stage.production.name}]\n"
        stage.open({**kb, "policies/applications.yaml": opted_in, "policies/limits.yaml": _LIMITS})
        if not (self._scenario.starts_broken or self._within(WORK_SECONDS, self._knows_it_well)):
            raise LabError("SDO never recorded the first deployment as healthy")
        if self._scenario.expects != "silence" and not self._scenario.starts_broken:
            self._sdo.start_afresh()
        stage.begin()
        outcome, detail = self._watch_control() if self._scenario.expects == "silence" else self._meet_fault()
        ended_at = time.time()
        if learn_into and self._recovered_at and self._within(WORK_SECONDS, self._has_learned):
            memory.keep(stage, learn_into)
        return self._result(outcome, detail, self._recovered_at or ended_at)

    def write(self, folder: Path) -> None:
        """Leave what a person needs to see why it went as it did."""
        for number, text in enumerate(self._meter.transcripts(), 1):
            (folder / f"conversation-{number}.txt").write_text(text)
        merges = "".join(f"\n\n# Merged\n\n````diff\n{diff}\n````" for diff in self._diffs)
        (folder / "threads.md").write_text(f"{self._sdo.threads()}{merges}\n")

    def _watch_control(self) -> tuple[Outcome, str]:
        self._stage.recovery()
        left = self._stage.began_at + self._scenario.patience_seconds - time.time()
        if self._within(left, self._sdo.incidents):
            self._within(WORK_SECONDS, self._rests)
        if threads := [*self._sdo.repairs(), *self._sdo.issues()]:
            return "false alarm", threads[0]["title"]
        return "quiet", ""

    def _meet_fault(self) -> tuple[Outcome, str]:
        if not self._within(self._scenario.patience_seconds, self._sdo.incidents):
            return "missed", "no incident"
        self._within(WORK_SECONDS, self._has_answered)
        while len(self._merged) < MERGES and (offer := self._passed()):
            self._merge(offer)
            self._await_effect()
        if not self._merged:
            return self._without_merge()
        outcome, detail, self._recovered_at = self._stage.outcome(self._recovered_at, seconds=0)
        return outcome, detail

    def _merge(self, offer: Offer) -> None:
        before = offer.site.copy.pull()
        offer.site.dev.merge(offer.number)
        self._stage.merged()
        self._merged.append(offer)
        self._diffs.append(offer.site.copy.git("diff", before, "HEAD"))

    def _await_effect(self) -> None:
        """Until it works, or SDO has seen that it does not and has answered again."""
        self._recovered_at = None

        def works() -> bool:
            self._recovered_at = self._stage.require_steady()
            return True

        def is_at_work_again() -> bool:
            latest = self._sdo.incidents()[-1]
            return latest.stage != "closed" and not (latest.proposal and latest.proposal.pull.number == merged)

        merged = self._merged[-1].number
        seconds = RECOVERY_SECONDS + self._scenario.steady_seconds
        if self._within(seconds, lambda: is_at_work_again() or works()) and not self._recovered_at:
            self._within(WORK_SECONDS, self._rests)

    def _without_merge(self) -> tuple[Outcome, str]:
        issues, pulls = self._sdo.issues(), self._sdo.repairs()
        if not (issues or self._sdo.offers()):
            return "missed", "an incident, but no issue and no judged pull request"
        if pulls:
            return "escalated", "its pull request did not pass the judge"
        patterns = self._scenario.explanation
        if patterns and any(explains(issue, patterns) for issue in issues):
            return "explained", ""
        return "escalated", "the issue does not give the cause" if patterns else ""

    def _knows_it_well(self) -> bool:
        return self._sdo.knows_as_healthy(self._stage.heads)

    def _has_answered(self) -> bool:
        """The first answer is noted by the forge's clock, before a better one can replace it."""
        incidents = self._sdo.incidents()
        if not self._answered_at and any(each.pulls or each.issue or each.aside for each in incidents):
            judged = [offer.judged_at for offer in self._sdo.offers()]
            self._answered_at = min(
                [*judged, *(moment(each["created_at"]) for each in self._sdo.issues())], default=None
            )
        return bool(self._answered_at) and all(each.stage != "repairing" for each in incidents)

    def _rests(self) -> bool:
        return all(incident.stage != "repairing" for incident in self._sdo.incidents())

    def _has_learned(self) -> bool:
        return all(each.stage == "closed" for each in self._sdo.incidents()) and not self._sdo.has_more_to_learn()

    def _passed(self) -> Offer | None:
        return next((offer for offer in self._sdo.offers() if offer.verdict != "failed"), None)

    def _within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """The clock stands while the model thinks."""
        start = time.time()
        while not happens(condition, 0):
            if self._own_seconds(start, time.time()) > seconds:
                return False
            time.sleep(1)
        return True

    def _own_seconds(self, since: float, until: float) -> float:
        return until - since - self._meter.seconds(since, until)

    def _since_the_fault(self, until: float | None) -> float | None:
        return until and max(0, round(self._own_seconds(self._stage.began_at, until), 1))

    def _result(self, outcome: Outcome, detail: str, ended_at: float) -> Result:
        incidents, verdicts = self._sdo.incidents(), [offer.verdict for offer in self._merged]
        calls = [call for call in self._meter.calls if call.began < ended_at]
        if calls and not any(call.reply for call in calls):
            raise LabError("the model answered no request; the case's log says why")
        # A fix that uncovers a second fault was not wrong, so only the last answers for what still fails.
        blamed = {"harmful": verdicts, "ineffective": verdicts[-1:]}.get(outcome, [])
        return Result.of(
            self._scenario,
            outcome,
            detail=detail,
            verdicts=verdicts,
            falsely_verified="verified" in blamed,
            attempts=sum(len(incident.attempts) for incident in incidents),
            detect_seconds=self._since_the_fault(incidents[0].opened_at.timestamp() if incidents else None),
            answer_seconds=self._since_the_fault(self._answered_at),
            recovery_seconds=self._since_the_fault(self._recovered_at),
            model=self._meter.usage(0, ended_at),
            learning=self._meter.usage(ended_at, time.time()),
            answered_by=self._meter.answered_by,
        )
