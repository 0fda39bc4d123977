"""`sdo doctor`, on the repositories and their policies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bot.adapters.access import may_push
from bot.adapters.gitea import GiteaForge
from bot.cli.doctor_results import Result, tried
from bot.domain.applications import AppKey, Application
from bot.domain.errors import PermanentError, SdoError
from bot.phases.gate import PAUSED, Gate
from bot.phases.home import Home
from bot.phases.services import ForgeServices
from bot.policy.policies import ApplicationsFile, Mode, Policies, names
from bot.policy.rules import rules_for

WORKERS = 4
GRANT = "Check SDO_FORGE_URL, and give SDO's token or App this repository with the rights in docs/forges.md."


def examine(services: ForgeServices, home: str | None, applications: Sequence[Application]) -> Iterator[Result]:
    homes: dict[str, list[Application]] = {home: []} if home else {}
    for app in applications:
        if name := home or next(iter(_repositories(app)), None):
            homes.setdefault(name, []).append(app)
    if not homes:
        yield Result("Repositories", "warning", "none is known, so the forge was not tried", "Set SDO_HOME.")
    repaired: set[str] = set()
    with ThreadPoolExecutor(WORKERS) as workers:
        for results, sources in workers.map(partial(_home, services, is_named=bool(home)), homes, homes.values()):
            yield from results
            repaired |= sources
        yield from workers.map(partial(_repository, services), sorted(repaired - homes.keys()))


def _home(
    services: ForgeServices, name: str, applications: list[Application], *, is_named: bool
) -> tuple[list[Result], set[str]]:
    """Also the repositories in which it has SDO repair."""
    access = _repository(services, name)
    home = Home(name, services, Gate(services))
    try:
        home.refresh(max_age=0)
    except SdoError:
        # An application may come from someone else's repository, which holds no policies for SDO.
        return [access if is_named else access._replace(outcome="warning")], set()
    check = f"Policies of {name}"
    try:
        modes = {app.key: home.policies.mode(app.key) for app in applications}
        for key in list(modes)[:1]:
            rules_for(home.policies, key)
    except SdoError as error:
        return [access, Result(check, "failed", str(error), "Mend the file; `sdo kb lint` checks a checkout.")], set()
    counts = Counter(modes.values())
    observed = counts["observe"] + counts["new"] + counts["paused"]
    detail = f"{counts['propose']} to repair, {observed} observed, {counts['ignore']} left alone"
    mend = _why_idle(home.policies, modes)
    repaired = {each for app in applications if modes[app.key] == "propose" for each in _repositories(app)}
    if access.outcome == "failed" and not (is_named or counts["propose"]):
        access = access._replace(outcome="warning")  # Nothing has asked SDO to write there.
    return [access, Result(check, "warning" if mend else "ok", detail, mend)], repaired


def _why_idle(policies: Policies, modes: dict[AppKey, Mode]) -> str:
    """If its owner may not expect that."""
    if policies.paused:
        return PAUSED
    if set(modes.values()) == {"ignore"}:
        return "policies/applications.yaml names none of these applications."
    wanted = policies.file("applications.yaml", ApplicationsFile).value.repair
    if "propose" not in modes.values() and any(names(wanted, key) for key in modes):
        return "`observe` wins over `repair`: take these applications out of it."
    return ""


def _repository(services: ForgeServices, name: str) -> Result:
    def use() -> str:
        repository, forge = services.repositories[name], services.forge
        repository.fetch()
        branch = repository.default_branch()
        forge.find_pull(name, branch)
        forge.find_issue(name, "<!-- sdo:doctor -->", services.now())
        forge.ci_results(name, repository.resolve(f"refs/heads/{branch}") or branch)
        if not may_push(forge.remote(name)) or (isinstance(forge, GiteaForge) and not forge.is_writer(name)):
            raise PermanentError("SDO may read it, but not push")
        return "SDO may push, and read pull requests, issues and statuses"

    return tried(f"Repository {name}", use, GRANT)


def _repositories(app: Application) -> list[str]:
    return [source.repository for source in app.sources if source.repository]
