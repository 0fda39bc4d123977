"""`sdo reflect`: needs the home repository and its forge, and no cluster."""

import json
from dataclasses import replace

from bot.adapters.templater import Programs
from bot.cli.settings import Settings
from bot.cli.terminal import console, page, redacting_errors, start_logging
from bot.cli.wiring_forge import checkouts_repository, forge_services
from bot.domain.errors import PermanentError
from bot.domain.values import Json
from bot.phases.reflect import hear, reflect
from bot.phases.reflect_books import Books

LONGEST_QUESTION = 1000


def run(
    question: str, *, repository: str | None, answers_only: bool, model: bool, web: bool, dry_run: bool, as_json: bool
) -> None:
    if len(question) > LONGEST_QUESTION:
        raise PermanentError(f"the question is longer than {LONGEST_QUESTION:,} characters")
    if answers_only and (question or dry_run):
        raise PermanentError("--answers-only goes with neither a question nor --dry-run")
    settings = Settings.load()
    services, cache = forge_services(settings, dry_run=dry_run), settings.cache
    services = services if model else replace(services, model=None)
    start_logging(services.redactor.text)
    with redacting_errors(services.redactor.text):
        books = Books(services, repository or settings.sdo_home or checkouts_repository())
        if answers_only:
            result: Json = {"queue": hear(books)}
        else:
            result = _reflect(books, Programs(cache / "templating"), question, web=web)
    if as_json:
        print(json.dumps(result | {"states": {each.id: each.state for each in books.ledger.proposals}}))
        return
    if "report" in result:
        console().print(page("Reflection", result["report"]))
    for name, key in (("Pull request", "pull_request"), ("Review queue", "queue")):
        if result.get(key):
            print(f"{name}: {result[key]}")


def _reflect(books: Books, templater: Programs, question: str, *, web: bool) -> Json:
    reflection = reflect(books, templater, question=question, use_web=web)
    report = reflection.report
    return {
        "found": report.has_news,
        "proposals": [{"id": proposal.id, "title": proposal.idea.title} for proposal in report.proposals],
        "pull_request": reflection.pull_request,
        "queue": reflection.queue,
        "model_calls": report.research.cost.model_calls,
        "report": books.gate.redacted(report.text()),
    }
