"""`sdo judge NUMBER`: the verdict on any pull request, as a comment and a commit status."""

import json

from bot.cli.settings import Settings
from bot.cli.terminal import console, page, redacting_errors, start_logging
from bot.cli.wiring import connect
from bot.cli.wiring_forge import checkouts_repository
from bot.domain.forge import ThreadRef
from bot.phases.gate import Gate
from bot.phases.operator import Operator
from bot.phases.review import review
from bot.phases.services import Services
from bot.reports.templating import render


def run(number: int, *, repository: str | None, trust: bool, dry_run: bool, as_json: bool) -> int:
    ref = ThreadRef(repository=repository or checkouts_repository(), kind="pull", number=number)
    services = connect(Settings.load(), dry_run=dry_run)
    start_logging(services.redactor.text)
    with redacting_errors(services.redactor.text):
        return report(services, ref, trust=trust, as_json=as_json)


def report(services: Services, ref: ThreadRef, *, trust: bool, as_json: bool) -> int:
    judged = review(Operator(services), ref, trust=trust)
    verdict = judged.verdict
    text = render("reports/review.md", verdict=verdict, cost=judged.cost)
    if not services.dry_run:
        gate = Gate(services)
        gate.comment(ref, "review", text)
        gate.status(ref.repository, verdict)
    if as_json:
        results = [result.model_dump(exclude={"proves"}) for result in verdict.results]
        facts = {"commit": verdict.commit, "model_calls": judged.cost.model_calls}
        print(json.dumps({"verdict": verdict.level, "results": results} | facts))
    else:
        console().print(page(judged.pull.title, text))
    return int(verdict.level == "failed")
