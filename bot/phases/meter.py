"""Counts every model call against the caps on tokens.

The most that a call can cost is stored before it is made, and put right with the next write. So neither calls
side by side nor a kill in the middle of one can get past a cap.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce

from bot.domain.applications import AppKey
from bot.domain.caps import Charge, Ledger, usage
from bot.domain.conversation import Reply, Request
from bot.domain.errors import PermanentError, TemporaryError
from bot.domain.ports import Model
from bot.phases.gate import refuse_if_paused
from bot.phases.home import Home
from bot.phases.services import Services
from bot.phases.shares import Shares

CHARACTERS_IN_A_TOKEN = 3  # On the safe side: most text has four.
SHORTEST_REPLY = 1000


class Meter:
    def __init__(self, services: Services, ledgers: Shares[Ledger]) -> None:
        self._now, self._ledgers = services.now, ledgers
        self._unwritten: dict[Home, list[Charge]] = {}

    def reply(self, account: "Account", request: Request) -> Reply:
        """Raises PermanentError at a cap, and while SDO is paused."""
        asked = len(json.dumps([request.system, request.tools, request.messages])) // CHARACTERS_IN_A_TOKEN
        with self._ledgers.lock:
            request = replace(request, max_tokens=min(request.max_tokens, self._room(account, asked)))
            most = Charge(
                application=account.key, incident=account.incident, tokens=asked + request.max_tokens, at=self._now()
            )
            self._unwritten.setdefault(account.home, []).append(most)
        spent = 0
        try:
            if not account.model_was_down:  # Asking whether it is back is not worth a commit.
                self.flush(account.home)
            reply = account.model.reply(request)
            spent = reply.cost.tokens
            return reply
        finally:
            self._put_right(account, most, spent)

    def _put_right(self, account: "Account", most: Charge, spent: int) -> None:
        with self._ledgers.lock:
            unwritten = self._unwritten.pop(account.home, [])
            if not spent and most in unwritten:
                unwritten.remove(most)
            else:
                unwritten.append(most.but(tokens=spent - most.tokens))
            if unwritten:
                self._unwritten[account.home] = unwritten
            if account.model_was_down or not spent:
                self.flush(account.home)

    def flush(self, home: Home) -> None:
        if home in self._unwritten:
            # A run that is half paid for goes on without the forge. What it spends is held here until that is back.
            with self._ledgers.lock, suppress(TemporaryError):
                self._ledgers.change(home, partial(self._charged, home), "Count tokens")
                self._unwritten.pop(home, None)

    def _charged(self, home: Home, ledger: Ledger) -> Ledger:
        return reduce(Ledger.charged, self._unwritten.get(home, ()), ledger)

    def _room(self, account: "Account", asked: int) -> int:
        """For the reply."""
        policies = account.home.policies
        refuse_if_paused(policies)
        self._ledgers.of(account.home)
        ledgers = {home: self._charged(home, ledger) for home, ledger in self._ledgers.all().items()}
        spent = {"daily_tokens": usage(ledgers.values(), self._now()).daily_tokens}
        spent |= {"incident_tokens": ledgers[account.home].tab(account.incident)} if account.incident else {}
        room, cap = min((getattr(policies.limits, cap) - tokens - asked, cap) for cap, tokens in spent.items())
        if room < SHORTEST_REPLY:
            raise PermanentError(
                f"{spent[cap]:,} tokens are spent, and another call could exceed "
                f"`{cap}: {getattr(policies.limits, cap)}` in policies/limits.yaml."
            )
        return int(room)


@dataclass(frozen=True)
class Account:
    """The model, as the work on one application sees it."""

    meter: Meter
    model: Model
    home: Home
    key: AppKey
    incident: str | None
    model_was_down: bool

    def reply(self, request: Request) -> Reply:
        return self.meter.reply(self, request)
