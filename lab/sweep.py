"""Every fault in turn against `sdo serve` with no model, judged by how the shop behaves after the merge."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from lab import gitops, shop, sites
from lab.cluster import Lab
from lab.faults import FAULTS, Fault
from lab.processes import LabError, wait_until
from lab.sdo import Sdo

SETTLE_SECONDS = 3
Outcome = Literal["repaired", "mitigated", "escalated", "wrong", "missed"]


@dataclass(frozen=True)
class Result:
    fault: str
    outcome: Outcome  # Mitigated: healthy again, but without the change that the commit was for.
    seconds: float  # From the push to the judged pull request, or to the issue.


def sweep(lab: Lab, names: Sequence[str]) -> Iterator[Result]:
    with lab.network(), (lab.state / "logs" / "sdo-sweep.log").open("a") as log:
        for name in names:
            site = sites.on_gitea(lab, f"{name}-{int(time.time()) % 100_000}")
            site.settle_in(SETTLE_SECONDS)
            with Sdo(lab, **site.settings).serving(log) as server:
                site.connect(server)
                result = _play(site, name, FAULTS[name])
            gitops.delete_application(lab, site.name, wait=False)
            yield result


def _play(site: sites.Site, name: str, fault: Fault) -> Result:
    site.deployed()
    time.sleep(2 * SETTLE_SECONDS)
    fault.push(site.copy)
    started = time.monotonic()
    gitops.refresh(site.lab, site.name)
    with suppress(LabError):
        wait_until(lambda: site.repairs() or site.dev.issues(), "SDO to answer", pause=0.5)
    if not site.repairs():
        return Result(name, "escalated" if site.dev.issues() else "missed", time.monotonic() - started)
    pull = site.judged_repair()
    seconds = time.monotonic() - started
    site.dev.merge(pull["number"])
    try:
        site.deployed()
        wait_until(lambda: shop.order(site.lab, site.name), "an order")
    except LabError:
        return Result(name, "wrong", seconds)
    with suppress(LabError):
        wait_until(lambda: fault.wanted_change_is_live(site.lab, site.name), "the wanted change", timeout=15)
        return Result(name, "repaired", seconds)
    return Result(name, "mitigated", seconds)
