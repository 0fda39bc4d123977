"""What policies/ lets SDO do with each application, and an issue for as long as it cannot tell."""

import logging
from datetime import datetime
from threading import Lock
from typing import Literal

from bot.domain.applications import AppKey
from bot.domain.forge import ThreadRef
from bot.domain.steps import Step
from bot.domain.values import Value
from bot.phases.gate import Gate, refuse_if_paused
from bot.phases.home import Home
from bot.phases.services import Services
from bot.phases.turn import Turn
from bot.policy.policies import Mode
from bot.policy.rules import rules_for
from bot.policy.user_files import UserFileError
from bot.reports.templating import render
from bot.reports.threads import Post

log = logging.getLogger(__name__)
NOTICE = "invalid-policy.json"
NEWS = {
    "propose": "watching",
    "observe": "only observing, as policies/applications.yaml of {} says",
    "new": "only observing, until `repair` in policies/applications.yaml of {} names it",
    "paused": "paused, so only observing",
    "ignore": "left alone: policies/applications.yaml of {} does not name it",
}


class Notice(Value):
    format: Literal[1] = 1
    number: int = 0
    since: datetime | None = None
    issue: ThreadRef | None = None


class Consent:
    def __init__(self, services: Services, gate: Gate) -> None:
        self._services, self._gate = services, gate
        self._lock = Lock()
        self._modes: dict[AppKey, Mode] = {}
        self._observed: dict[AppKey, str] = {}
        self._reviewed: dict[str, str] = {}

    def mode(self, home: Home, key: AppKey) -> Mode:
        """Raises UserFileError. Invalid rules do not: they stop only proposals, and incidents are still reported."""
        try:
            mode = home.policies.mode(key)
        except UserFileError:
            # A repository that never asked for SDO may have a policies/ folder for something else.
            if not self._services.paused and (home.healthy(key) or home.record(key).version):
                self._review(home, key)
            raise
        if self._modes.get(key) != mode:
            self._modes[key] = mode
            log.info("%s: %s", key.name, NEWS[mode].format(home.name))
        if mode == "propose":
            self._review(home, key)
        return mode

    def holds_back(self, turn: Turn, step: Step, *, asked: bool) -> bool:
        """Whether the application is only observed. Its symptoms are then logged, as they change."""
        situation, key = turn.situation, turn.situation.app.key
        if asked and not turn.services.dry_run:
            refuse_if_paused(turn.home.policies)
        if asked or self._modes.get(key) == "propose":
            return False
        news = "; ".join(symptom.headline for symptom in situation.wellbeing.confirmed[:5])
        if news != self._observed.get(key, ""):
            self._observed[key] = news
            log.warning("%s: observed: %s", key.name, news or "no symptom is left")
        # Where it is named, what was healthy is kept for the day when repairs are turned on.
        return not (step is Step.RECORD_HEALTHY and self._modes[key] == "observe")

    def _review(self, home: Home, key: AppKey) -> None:
        with self._lock:
            if self._reviewed.get(home.name) == (head := home.head) or self._services.dry_run:
                return
            notice = home.read(NOTICE, Notice) or Notice()
            try:
                rules_for(home.policies, key)
            except UserFileError as error:
                self._complain(home, notice, error)
            else:
                if notice.issue:
                    self._gate.close(notice.issue, "The policies are valid again.")
                    home.update(lambda: {NOTICE: Notice(number=notice.number + 1)}, "The policies are valid again")
            self._reviewed[home.name] = head

    def _complain(self, home: Home, notice: Notice, error: UserFileError) -> None:
        log.error("%s: %s", home.name, error)
        post = Post(f"SDO cannot read {error.file}", render("reports/invalid_policy.md", error=error, head=home.head))
        since = notice.since or self._services.now()
        thread = self._gate.issue(home.name, key=f"policies:{notice.number}", since=since, post=post)
        if notice.issue is None:
            home.update(lambda: {NOTICE: notice.but(since=since, issue=thread.ref)}, f"{error.file} is invalid")
