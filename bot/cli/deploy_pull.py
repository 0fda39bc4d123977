"""`sdo deploy` without `--out`. It needs the forge, and uses a model and a pool if there are any."""

import logging
from dataclasses import replace
from pathlib import Path

from bot.adapters.templater import Programs
from bot.agents.deployer import Errand
from bot.agents.explorers import Expedition
from bot.agents.records import Records
from bot.cli.settings import Settings
from bot.cli.terminal import redacting_errors, start_logging
from bot.cli.wiring import connect_pool
from bot.cli.wiring_forge import forge_services
from bot.deployment.bench import Bench
from bot.deployment.draft import Order, draft
from bot.deployment.first_run import FirstRun, images_of
from bot.deployment.folder import Folder
from bot.deployment.handover import as_markdown, handover
from bot.diagnosis.redaction import Redactor
from bot.domain.applications import AppKey, Source
from bot.domain.errors import PermanentError
from bot.domain.values import Json
from bot.knowledge.architecture.forms import Reading
from bot.knowledge.architecture.page import Page
from bot.knowledge.architecture.summary import FILE, Summary
from bot.knowledge.checks import paths_of, read_checks, with_checks
from bot.knowledge.postmortems import app_folder
from bot.phases.deploy import Deployment, Rehearse
from bot.phases.deploy_proposal import Proposal
from bot.phases.gate import refuse_if_paused
from bot.rehearsal import wishes
from bot.rehearsal.scenes import Clock

log = logging.getLogger(__name__)
SUMMARY_CHARACTERS = 16_000


def propose(folder: Folder, order: Order, *, use_model: bool, use_summary: bool) -> tuple[Json, str, str]:
    repository = order.repository_url and Source(repo_url=order.repository_url).repository
    if not repository:
        raise PermanentError(
            f"{folder.root} is in no clone with a remote called origin. --out DIR only writes the files."
        )
    settings = Settings.load()
    services = forge_services(settings)
    start_logging(services.redactor.text)
    with redacting_errors(services.redactor.text):
        proposal = Proposal(services, repository, order.name, order.path)
        return _propose(folder, order, settings, proposal, use_model=use_model, use_summary=use_summary)


def _propose(
    folder: Folder, order: Order, settings: Settings, proposal: Proposal, *, use_model: bool, use_summary: bool
) -> tuple[Json, str, str]:
    services, key, cache = proposal.services, AppKey("argocd", order.name), settings.cache
    home = replace(proposal, repository=settings.sdo_home or proposal.repository)
    is_at_home = home.repository.lower() == proposal.repository.lower()
    home = proposal if is_at_home else home
    refuse_if_paused(home.policies)
    proposal.require_free()
    if thread := proposal.taken_over():
        report = {
            "outcome": "exists",
            "pull_request": thread.ref.number,
            "verdict": None,
            "attempts": 0,
            "model_calls": 0,
        }
        return report, thread.url, "People have closed its pull request or committed to it, so SDO leaves that alone."

    order = replace(order, branch=proposal.base)
    made, templater = draft(folder, order), Programs(cache / "templating")
    redactor = services.redactor.knowing([{"password": value} for value in made.secret_values])
    bench = Bench(made.files, key, templater, home.policies)
    limits = bench.policies.limits_of(key)
    model = services.model if use_model and limits.attempts else None
    checks_path = next((path for path in paths_of(key) if home.read(path) is not None), paths_of(key)[0])
    kept_checks = home.read(checks_path)
    errand = Errand(made, bench, folder.codebase, redactor, None, read_checks(kept_checks or b"", checks_path))
    expedition = None
    if model and use_summary:
        expedition = Expedition(_summary(folder, key, home, templater, redactor), model, limits, log.info)
        expedition.explore_all()
        summary = expedition.summary
        errand.architecture = summary.told(summary.facts.components, SUMMARY_CHARACTERS, settings=True, overview=True)
    records = Records(cache / "records" / Path(proposal.branch).name)
    outcome = Deployment(errand, model, _rehearsal(settings, bench, redactor), records).run()
    deployer_calls = outcome.cost.model_calls
    if expedition:
        outcome.cost += expedition.cost

    facts = handover(made, outcome.files, redactor, outcome.supply, outcome.settled)
    text = as_markdown(facts, order)
    own = outcome.files | {"README.md": f"# Deploying {order.name}\n\n{text}"}
    files: dict[str, str | None] = {f"{order.path}/{path}": content for path, content in own.items()}
    pages: dict[str, str | None] = {}
    if kept_checks is None:
        proved = list(outcome.checks.values()) if any(result.proves for result in outcome.results) else []
        pages[checks_path] = with_checks(None, proved, checks_path)
    # The page's paths start at the top of the repository.
    if expedition and expedition.explored and (folder.root / ".git").exists() and home.read(_page(key)) is None:
        pages[_page(key)] = str(expedition.summary.page(onto=Page.parse(b"", _page(key))))
    thread, verdict = proposal.open(files | pages if is_at_home else files, outcome, text, redactor)
    if not is_at_home and any(pages.values()):
        log.info("%s: its pages of kb/ are in %s", order.name, home.open_beside(thread, pages).url)
    report = {
        "outcome": "proposed",
        "pull_request": thread.ref.number,
        "verdict": verdict.level,
        "results": [result.model_dump(exclude={"proves"}) for result in verdict.results],
        "attempts": outcome.rehearsals,
        "summary": expedition is not None,
        "deployer_calls": deployer_calls,
        "remark": redactor.text(outcome.remark),
    }
    return report | outcome.cost.model_dump() | {"files": sorted(own), **facts}, thread.url, thread.body


def _page(key: AppKey) -> str:
    return f"{app_folder(key)}/{FILE}"


def _summary(folder: Folder, key: AppKey, home: Proposal, templater: Programs, redactor: Redactor) -> Summary:
    """Notes that `sdo understand` has left in kb/ are not made again."""
    path = _page(key)
    with Reading(folder.root, ".", folder.codebase, templater, key.name) as reading:
        facts = reading.from_source()
    page = Page.parse(home.read(path) or b"", path)
    return Summary(facts, folder.codebase, page, redactor.knowing(facts.manifests), links=True)


def _rehearsal(settings: Settings, bench: Bench, redactor: Redactor) -> Rehearse | str:
    wished = wishes.of(bench.policies, bench.key)
    try:
        return FirstRun(bench.key, connect_pool(settings), wished, redactor, images_of(bench.first), Clock())
    except PermanentError as error:
        return f"No rehearsal was possible. {error}"
