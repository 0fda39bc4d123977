"""One fault, four times: with the agent, in a sibling service, in another application, and in the first again.

Release 1.2.0 of the shop's image needs `CURRENCY` in every service, and nobody says so.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.domain.incidents import Incident
from lab import gitops, sites
from lab import places as at
from lab.cluster import Lab
from lab.edits import Edit
from lab.forms import FOLDER, FORMS
from lab.processes import wait_until
from lab.shop import RELEASES
from lab.sites import Site

RELEASE = "1.2.0"
SETTLE_SECONDS = 2
CART_TAG = Edit(at.CART, "1.0.0\n          args: [-m, shop.cart]", f"{RELEASE}\n          args: [-m, shop.cart]")


@dataclass(frozen=True)
class Shops:
    """Two applications of one repository: plain manifests, and a Kustomize overlay. Use it on the lab's network."""

    first: Site
    second: Site
    patience: float  # For each wait, in seconds.

    def play(self) -> Iterator[Incident]:
        """Each incident once it is over. SDO must be serving."""
        checkout, before = at.CHECKOUT_TAG.to(RELEASE), self._settled()
        self._release("checkout", *RELEASES[RELEASE], *checkout.plain)
        yield from self._repaired(1)
        self.first.copy.git("checkout", before, "--", at.CHECKOUT)
        self.first.copy.git("commit", "--message", "Roll checkout back")
        self._release("cart, and the outlet's checkout,", CART_TAG, *checkout.kustomize)
        yield from self._repaired(3, skip=1)
        self._release("checkout", *checkout.plain)
        yield from self._repaired(4, skip=3)

    def _release(self, what: str, *edits: Edit) -> None:
        self.first.copy.pull()
        for edit in edits:
            edit.apply(self.first.copy.path)
        self.first.copy.commit_and_push(f"Release {what} {RELEASE}")
        self._refresh()

    def _repaired(self, total: int, skip: int = 0) -> list[Incident]:
        """Merges each fix once SDO has no more to add, and then what it has learned."""
        site, merged = self.first, set[int]()

        def learned() -> bool:
            incidents = site.incidents()
            for incident in incidents:
                pull = incident.proposal.pull.number if incident.proposal else None
                if pull and pull not in merged and incident.stage == "waiting":
                    site.dev.merge(pull, "squash")
                    merged.add(pull)
                    self._refresh()
            written = sum(pull["body"].count("/incidents/") for pull in site.knowledge())
            return len(incidents) == total and written == total - skip

        wait_until(learned, f"{total} incidents to be repaired and written up", self.patience, pause=0.5)
        site.dev.merge(site.knowledge()[0]["number"], "squash")
        site.copy.pull()
        return sorted(site.incidents(), key=lambda incident: incident.opened_at)[skip:]

    def _refresh(self) -> None:
        for site in (self.first, self.second):
            gitops.refresh(site.lab, site.name)

    def _settled(self) -> str:
        self._refresh()
        self.first.deployed()
        self.second.deployed()
        time.sleep(SETTLE_SECONDS + 2)  # So that SDO has seen them healthy.
        return self.first.copy.head


def open_shops(lab: Lab, first: str, second: str, patience: float) -> Shops:
    site = sites.on_gitea(lab, first)
    site.copy.seed(FOLDER / "kustomize", at="kustomize")
    site.copy.write("policies/applications.yaml", f"format: 1\nrepair: [{first}, {second}]\n")
    site.copy.commit_and_push("Open an outlet")
    site.settle_in(SETTLE_SECONDS)
    gitops.create_from_sources(lab, second, {site.copy.remote_url: FORMS["kustomize"].repositories[0].source}, second)
    return Shops(site, replace(site, name=second), patience)
