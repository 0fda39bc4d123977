"""One incident on the real cluster, from the bad commit to the post-mortem."""

import sys
import time

from rich.console import Console

from bot.cli.terminal import page
from lab import gitops, shop, sites
from lab.cluster import Lab
from lab.faults import FAULTS
from lab.processes import wait_until
from lab.sdo import Sdo

SETTLE_SECONDS = 10


def play(lab: Lab, fault_name: str, console: Console) -> None:
    fault = FAULTS[fault_name]
    lab.install_pool()
    with lab.network():
        console.rule("Deploying the shop")
        site = sites.on_gitea(lab, "shop")
        site.settle_in(SETTLE_SECONDS)
        with Sdo(lab, **site.settings).serving(sys.stderr) as server:
            site.connect(server)
            site.deployed()
            time.sleep(SETTLE_SECONDS + 2)  # So that SDO has seen it healthy.

            console.rule(f"A developer pushes “{fault.message}”")
            fault.push(site.copy)
            gitops.refresh(lab, site.name)
            pull = site.judged_repair()
            console.print(page(pull["title"], pull["body"]), page("Judge", site.verdict(pull["number"])))

            console.rule("The developer merges it")
            site.dev.merge(pull["number"], "squash")
            wait_until(site.knowledge, "the post-mortem")
            shop.order(lab, site.name)
            kept = "kept" if fault.wanted_change_is_live(lab, site.name) else "lost"
            console.rule(f"The shop takes orders, and the wanted change is {kept}")
