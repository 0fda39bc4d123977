"""Judges any pull request, a person's too, for every application whose manifests it changes."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.domain.applications import Application
from bot.domain.candidates import Attempt, CheckResult, Verdict
from bot.domain.conversation import Cost
from bot.domain.errors import PermanentError, RenderError, UnsupportedSourceError
from bot.domain.forge import Thread, ThreadRef
from bot.manifests.workspace import Checkout, FileError, Sources, combine
from bot.phases import checks
from bot.phases.ci import ci_result
from bot.phases.gate import refuse_if_paused
from bot.phases.judge import Judge
from bot.phases.operator import Operator
from bot.phases.services import Services
from bot.phases.turn import Turn

log = logging.getLogger(__name__)
MOST_REHEARSED = 3
LOOKS, LOOK_SECONDS = 30, 1
UNASKED = "It comes from a fork, or from someone who may not write here. Read it, then use `sdo judge --trust`."
TOO_MANY = f"Only {MOST_REHEARSED} applications are rehearsed for one pull request, the unhealthy ones first."
UNTOUCHED = CheckResult(check="Rendering", outcome="not run", detail="It changes the manifests of no application.")


@dataclass(frozen=True)
class Review:
    pull: Thread
    verdict: Verdict
    cost: Cost


def review(operator: Operator, ref: ThreadRef, *, trust: bool) -> Review:
    services = operator.services
    pull, repository = services.forge.thread(ref), services.repositories[ref.repository]
    if pull.state != "open" or not (pull.head and pull.base):
        raise PermanentError(f"pull request {ref.number} of {ref.repository} is {pull.state}")
    repository.fetch()
    if repository.resolve(pull.head) is None:
        repository.fetch_pull(ref.number)
    trusted = trust or (not pull.from_fork and services.forge.can_write(ref.repository, pull.author or ""))
    base = repository.resolve(f"refs/heads/{pull.base}") or pull.head
    try:
        reached = list(_reached(services, pull, combine(repository, (pull.head, base))))
    except FileError:
        conflict = checks.result("Rendering", f"It conflicts with `{pull.base}`.", "")
        return Review(pull, Verdict(commit=pull.head, results=(conflict,)), Cost())
    turns = [(turn, changed) for app, changed in reached if (turn := _looked_at(operator, app))]
    for turn, _ in turns if not services.dry_run else ():
        refuse_if_paused(turn.home.policies)
    # An edit that changes nothing is harmless, unless it was the repair that an application is waiting for.
    chosen = [turn for turn, changed in turns if changed] or [turn for turn, _ in turns if turn.symptoms]
    results: list[CheckResult] = []
    cost = Cost()
    for place, turn in enumerate(sorted(chosen, key=lambda turn: not turn.symptoms)):
        attempt = _judged(turn, pull, UNASKED if not trusted else TOO_MANY if place >= MOST_REHEARSED else None)
        label = f" of {turn.situation.app.key.name}" if len(chosen) > 1 else ""
        results += (result.but(check=result.check + label) for result in attempt.judged[1].results)
        cost += attempt.cost
    ci = ci_result(services.forge, ref.repository, pull.head, base)
    return Review(pull, Verdict(commit=pull.head, results=tuple(results or [UNTOUCHED])).with_ci(ci), cost)


def _reached(services: Services, pull: Thread, merged: str) -> Iterator[tuple[Application, bool]]:
    """Those that read a file which the merge would change, and whether their manifests would differ."""
    name = pull.ref.repository.lower()
    with services.sources_of_many() as sources_of:
        for app in services.applications.all():
            if any((source.repository or "").lower() == name for source in app.sources):
                try:
                    sources = sources_of(app)
                except PermanentError as error:  # It follows a branch that is gone, and so not this one.
                    log.warning("%s is left out: %s", app.key, error)
                    continue
                if (checkout := _following(sources, pull)) and _reads_an_edit(sources, checkout, merged):
                    yield app, _differs(sources, checkout, merged)


def _following(sources: Sources, pull: Thread) -> Checkout | None:
    wanted = pull.ref.repository.lower(), pull.base
    return next((each for each in sources.checkouts if (each.name.lower(), each.branch) == wanted), None)


def _reads_an_edit(sources: Sources, checkout: Checkout, merged: str) -> bool:
    folders, edited = sources.folders(checkout), checkout.repository.changed_files(checkout.head, merged)
    return not folders or any(PurePosixPath(path).is_relative_to(folder) for path in edited for folder in folders)


def _differs(sources: Sources, checkout: Checkout, merged: str) -> bool:
    with suppress(RenderError, UnsupportedSourceError):
        return sources.render(sources.heads) != sources.render(checkout.moved(sources.heads, merged))
    return True


def _looked_at(operator: Operator, app: Application) -> Turn | None:
    """Waits a little for what is seen to turn out a symptom, or only a rollout."""
    for _ in range(LOOKS):
        turn = operator.observe(app.key, asked=True)
        if turn is None or turn.symptoms or not (turn.situation.wellbeing.seen or app.health == "Progressing"):
            break
        time.sleep(LOOK_SECONDS)
    return turn


def _judged(turn: Turn, pull: Thread, withheld: str | None) -> Attempt:
    attempt = Attempt(number=1, origin="person", at=turn.situation.now)
    with turn.case(alone=True) as case:
        checkout = _following(case.sources, pull)
        if checkout is None or pull.head is None:
            raise PermanentError(f"{case.sources.app.key} no longer follows {pull.base}")
        return case.redactor.value(Judge(turn, case, withheld=withheld).pull(attempt, checkout, pull.head))
