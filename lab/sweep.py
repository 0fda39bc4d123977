"""Faults against one `sdo serve` with no model, on several shops at once. Each shop is used again while it can be."""

import itertools
import secrets
from collections.abc import Sequence
from functools import partial
from multiprocessing.pool import ThreadPool

import httpx2

from lab import gitops, oracle, sites
from lab.cluster import Lab
from lab.faults import Case
from lab.forms import FormName
from lab.processes import LabError, wait_until
from lab.results import Result, Results
from lab.sdo import Sdo, Server
from lab.trial import PATIENCE_SECONDS, Trial, heads, is_calm

SETTLE_SECONDS = 3


class Bench:
    """A shop that can be brought back to its first state."""

    def __init__(self, lab: Lab, server: Server, form: FormName) -> None:
        self.site = sites.on_gitea(lab, f"{form}-{secrets.token_hex(2)}", form)
        for each in self.site.repositories:
            each.connect(server)
            each.settle_in(SETTLE_SECONDS)
        self._start = heads(self.site)

    def reset(self) -> None:
        """Return once the shop works as at first, and SDO has seen that."""
        site = self.site
        for each, revision in zip(site.repositories, self._start, strict=True):
            each.copy.restore(revision, "Put the shop back as it opened")
        gitops.refresh(site.lab, site.name)
        works = partial(oracle.require_working, site.lab, site.name, *heads(site))
        wait_until(works, f"{site.name} to work", PATIENCE_SECONDS, pause=1)
        # Or those of one fault would pass for signs of the next.
        site.lab.kubectl("delete", f"--raw=/api/v1/namespaces/{site.name}/events")
        wait_until(self._is_known_to_be_healthy, f"SDO to see {site.name} healthy", PATIENCE_SECONDS, pause=1)

    def _is_known_to_be_healthy(self) -> bool:
        if not is_calm(self.site):
            return False
        copies = [each.copy for each in self.site.repositories if each.copy.git("for-each-ref", sites.STATE)]
        state = "".join(copy.git("grep", "-h", "", sites.STATE, "--", ":!incidents") for copy in copies)
        return all(head in state for head in heads(self.site))

    def remove(self) -> None:
        gitops.delete_application(self.site.lab, self.site.name, wait=False)


def sweep(lab: Lab, cases: Sequence[Case], jobs: int, results: Results) -> None:
    # Neighbouring cases share a form, and so a shop.
    shares = [cases[len(cases) * job // jobs : len(cases) * (job + 1) // jobs] for job in range(jobs)]
    with (
        lab.network(),
        results.server_log.open("w") as log,
        Sdo(lab, **sites.gitea_settings(lab)).serving(log) as server,
        ThreadPool(jobs) as pool,  # Unlike an executor, it does not hold up an interrupt.
    ):
        pool.map(partial(_play_share, lab, server, results), shares)


def _play_share(lab: Lab, server: Server, results: Results, cases: Sequence[Case]) -> None:
    for form, group in itertools.groupby(cases, key=lambda case: case.form):
        bench = None
        for case in group:
            try:
                bench = _ready(bench, lab, server, form)
            except LabError as error:
                bench = None
                results.add(Result(*case, "void", detail=str(error)), "", "")
            else:
                _play(bench.site, case, results)
        if bench:
            bench.remove()


def _ready(used: Bench | None, lab: Lab, server: Server, form: FormName) -> Bench:
    """The used shop if it recovers, or else a new one."""
    bench = used or Bench(lab, server, form)
    try:
        bench.reset()
    except LabError as error:
        bench.remove()
        if not used:
            raise
        print(f"Opening a new shop: {error}", flush=True)
        return _ready(None, lab, server, form)
    return bench


def _play(site: sites.Site, case: Case, results: Results) -> None:
    start = results.server_log.stat().st_size
    trial = Trial(site, case)
    try:
        result = trial.play()
    except (LabError, httpx2.HTTPError) as error:
        result = Result(*case, "void", detail=str(error))
    lines = results.server_log.read_bytes()[start:].decode().splitlines(keepends=True)
    results.add(result, trial.threads(), "".join(line for line in lines if site.name in line))
