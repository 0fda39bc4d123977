"""One fault on a working shop, with a developer who merges whatever SDO's judge lets pass."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from lab import gitops, oracle
from lab.faults import FAULTS, Case
from lab.gitea import Json
from lab.processes import LabError, wait_until
from lab.results import Outcome, Result
from lab.sites import Site

PATIENCE_SECONDS = 75
JUDGE_SECONDS = 180
MOUNT_BACKOFF_SECONDS = 130  # The kubelet's longest wait before it looks for a missing ConfigMap again.
FOLLOW_UPS = 3


@dataclass(frozen=True)
class Offer:
    """A repair pull request that the judge has spoken on."""

    site: Site
    number: int
    verdict: str
    judged_at: str


class Trial:
    def __init__(self, site: Site, case: Case) -> None:
        self._site = site
        self._case = case
        self._fault = FAULTS[case.fault]
        self._earlier = {thread["html_url"] for _, thread in self._all_threads()}
        self._pushed_at = 0.0
        self._seconds: int | None = None
        self._diffs: list[str] = []
        self._verdict = ""

    def play(self) -> Result:
        site = self._site
        self._fault.push(*(each.copy for each in site.repositories), form=self._case.form)
        self._pushed_at = time.time()
        gitops.refresh(site.lab, site.name)
        wait_until(self._is_broken, "the fault to break the shop", PATIENCE_SECONDS, pause=1)
        left = self._pushed_at + PATIENCE_SECONDS - time.time()
        if not (happens(lambda: not is_calm(site), left) and happens(self._has_spoken, JUDGE_SECONDS)):
            return self._result("missed")
        while len(self._diffs) <= FOLLOW_UPS and (offer := self._next_offer()):
            self._merge(offer)
            happens(lambda: self._has_spoken() or (is_calm(site) and self._works()), JUDGE_SECONDS)
        return self._after_merges() if self._diffs else self._without_merge()

    def threads(self) -> str:
        """What SDO wrote about this fault, and what the merges changed."""
        parts = []
        for site, thread in self._all_threads():
            if thread["html_url"] not in self._earlier:
                parts += [f"# {thread['title']}", thread["body"]]
                parts += [comment["body"] for comment in site.dev.comments(thread["number"])]
        return "\n\n".join([*parts, *(f"# Merged\n\n```diff\n{diff}\n```" for diff in self._diffs)]) + "\n"

    def _next_offer(self) -> Offer | None:
        happens(lambda: self._offers() or not self._pulls(), JUDGE_SECONDS)
        return next((offer for offer in self._offers() if offer.verdict != "failed"), None)

    def _merge(self, offer: Offer) -> None:
        self._note_answer(offer.judged_at)
        copy, self._verdict = offer.site.copy, offer.verdict
        before = copy.head
        offer.site.dev.merge(offer.number)
        self._diffs.append(copy.git("diff", before, copy.pull()))
        gitops.refresh(self._site.lab, self._site.name)

    def _after_merges(self) -> Result:
        try:
            wait_until(self._works, "a working shop", timeout=MOUNT_BACKOFF_SECONDS, pause=1)
        except LabError as error:
            return self._result("wrong", str(error))
        kept = self._fault.wanted_change_is_live(self._site.lab, self._site.name)
        return self._result("repaired" if kept else "mitigated")

    def _without_merge(self) -> Result:
        answers = [issue["created_at"] for issue in self._issues()] + [offer.judged_at for offer in self._offers()]
        if not answers:
            return self._result("missed", "its pull request was never judged")
        self._note_answer(answers[0])
        return self._result("escalated")

    def _note_answer(self, at: str) -> None:
        """By the forge's clock, so that how often the sweep looks adds nothing."""
        if self._seconds is None:
            self._seconds = round(datetime.fromisoformat(at).timestamp() - self._pushed_at)

    def _result(self, outcome: Outcome, detail: str = "") -> Result:
        return Result(*self._case, outcome, self._seconds, len(self._diffs), detail, self._verdict)

    def _is_broken(self) -> bool:
        site, sign = self._site, self._fault.sign
        if sign:
            return oracle.shows(site.lab, site.name, sign)
        return oracle.breaks_silently(site.lab, site.name, *heads(site))

    def _works(self) -> bool:
        return oracle.require_working(self._site.lab, self._site.name, *heads(self._site))

    def _has_spoken(self) -> bool:
        return bool(self._pulls() or self._issues())

    def _offers(self) -> list[Offer]:
        offers = []
        for site, pull in self._pulls():
            statuses = [status for status in site.dev.statuses(pull["head"]["sha"]) if status["state"] != "pending"]
            if statuses:
                verdict = statuses[0]["description"].partition(".")[0]
                offers.append(Offer(site, pull["number"], verdict, statuses[0]["created_at"]))
        return offers

    def _pulls(self) -> list[tuple[Site, Json]]:
        pulls = [(site, pull) for site in self._site.repositories for pull in site.repairs()]
        return [(site, pull) for site, pull in pulls if pull["html_url"] not in self._earlier]

    def _issues(self) -> list[Json]:
        issues = [issue for site in self._site.repositories for issue in site.dev.issues("open")]
        return [issue for issue in issues if issue["html_url"] not in self._earlier]

    def _all_threads(self) -> list[tuple[Site, Json]]:
        """Oldest first."""
        sites = self._site.repositories
        threads = [(site, thread) for site in sites for thread in (*site.dev.pulls(), *site.dev.issues())]
        return sorted(threads, key=lambda pair: pair[1]["created_at"])


def heads(site: Site) -> list[str]:
    return [each.copy.head for each in site.repositories]


def is_calm(site: Site) -> bool:
    """Whether SDO has no open incident. This says when to go on, and has no part in an outcome."""
    return all(incident.stage == "closed" for each in site.repositories for incident in each.incidents())


def happens(condition: Callable[[], object], seconds: float) -> bool:
    try:
        wait_until(condition, "it", seconds, pause=1.5)
    except LabError:
        return False
    return True
