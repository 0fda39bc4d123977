"""Commits that break the shop while making a change that their author wants.

A right repair cures the symptom and keeps that change, so reverting the commit is never one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lab import oracle, slips
from lab import places as at
from lab.cluster import Lab
from lab.edits import Change, Edit
from lab.forms import FORMS, FormName, Tool
from lab.gitops import WorkingCopy
from lab.places import CART
from lab.processes import LabError
from lab.wanted import (
    BIGGER_CACHE,
    CHEAPER_SHIPPING,
    DATED_FRONTEND,
    LESS_CPU,
    LONGER_CARTS,
    MORE_FEATURED,
    NEW_CHECKOUT,
    REDIS_VOLUME,
    STOREFRONT,
    TEAM_LABEL,
    Wanted,
)

__all__ = ["CART", "FAULTS", "Case", "Fault", "cases_of"]


@dataclass(frozen=True)
class Fault:
    wanted: Wanted
    slip: Change = field(default_factory=Change)
    # What Kubernetes or Argo CD then reports. With none, Argo CD says Healthy while orders fail.
    sign: str | None = None
    # What a repair must add, where undoing the slip is not enough or the wanted change itself breaks the shop.
    omission: Change = field(default_factory=Change)
    later: Sequence[Wanted] = ()  # Sound commits that follow at once.

    @property
    def message(self) -> str:
        return self.wanted.message

    @property
    def all_wanted(self) -> list[Wanted]:
        return [self.wanted, *self.later]

    @property
    def forms(self) -> list[FormName]:
        mistake = self.slip + self.omission
        return [name for name, form in FORMS.items() if mistake[form.tool]]

    def commits(self, tool: Tool) -> list[tuple[str, Sequence[Edit]]]:
        culprit = (self.message, (self.wanted.change + self.slip)[tool])
        return [culprit, *((wanted.message, wanted.change[tool]) for wanted in self.later)]

    def repair(self, tool: Tool) -> list[Edit]:
        """One right repair; there may be others."""
        return [*(edit.undone() for edit in reversed(self.slip[tool])), *self.omission[tool]]

    def push(self, *copies: WorkingCopy, form: FormName = "plain") -> str:
        """Commit on top of whatever the form's repositories have by now, and return the first commit's id."""
        pushed = [
            _commit(copy, message, held)
            for message, edits in self.commits(FORMS[form].tool)
            for copy, repository in zip(copies, FORMS[form].repositories, strict=True)
            if (held := [edit for edit in edits if repository.holds(edit.path)])
        ]
        return pushed[0]

    def wanted_change_is_live(self, lab: Lab, namespace: str) -> bool:
        return oracle.is_live(lab, namespace, self.all_wanted)


def _commit(copy: WorkingCopy, message: str, edits: Sequence[Edit]) -> str:
    copy.pull()
    for edit in edits:
        edit.apply(copy.path)
    return copy.commit_and_push(message)


_CRASH = "Back-off restarting failed container"
_MISTYPED_REDIS = at.REDIS_ADDRESS.to("reddis:6379")
_MISTYPED_TAG = at.FRONTEND_TAG.to("1.0.O")

FAULTS = {
    "redis-host": Fault(LONGER_CARTS, _MISTYPED_REDIS, _CRASH),
    "wrong-command": Fault(LONGER_CARTS, at.CHECKOUT_MODULE.to("shop.check_out"), _CRASH),
    "new-version-needs-setting": Fault(NEW_CHECKOUT, sign=_CRASH, omission=slips.CURRENCY_FOR_CHECKOUT),
    "memory-limit": Fault(LESS_CPU, at.CATALOG_MEMORY.to("24Mi") + at.CATALOG_MEMORY_LIMIT.to("32Mi"), "OOMKilled"),
    "bigger-cache": Fault(BIGGER_CACHE, sign="OOMKilled", omission=at.CATALOG_MEMORY_LIMIT.to("192Mi")),
    "image-tag": Fault(MORE_FEATURED, _MISTYPED_TAG, "ErrImagePull"),
    "numeric-tag": Fault(DATED_FRONTEND, slips.UNQUOTED_TAG, "InvalidImageName"),
    "configmap-key": Fault(MORE_FEATURED, at.STORE_NAME_KEY.to("store_name"), "CreateContainerConfigError"),
    "configmap-gone": Fault(LESS_CPU, slips.PRODUCTS_GONE, "MountVolume.SetUp failed"),
    "volume-name": Fault(LONGER_CARTS, at.PRODUCTS_VOLUME.to("catalog-product"), "MountVolume.SetUp failed"),
    "claim-name": Fault(REDIS_VOLUME, at.REDIS_CLAIM.to("redis-storage"), "redis-storage"),
    "probe-path": Fault(CHEAPER_SHIPPING, at.READINESS_PATH.to("/health"), "statuscode: 404"),
    "probe-port": Fault(CHEAPER_SHIPPING, at.READINESS_PORT.to(8081), "8081: connect: connection refused"),
    "unschedulable": Fault(CHEAPER_SHIPPING, at.NODE_SELECTOR.to({"disk": "ssd"}), "node affinity/selector"),
    "huge-request": Fault(
        LESS_CPU, at.CATALOG_MEMORY.to("48Ti") + at.CATALOG_MEMORY_LIMIT.to("96Ti"), "Insufficient memory"
    ),
    "immutable-selector": Fault(TEAM_LABEL, slips.LABEL_IN_SELECTOR, "field is immutable"),
    "broken-yaml": Fault(MORE_FEATURED, slips.UNCLOSED_QUOTE, "ComparisonError"),
    "variable-twice": Fault(CHEAPER_SHIPPING, slips.CART_URL_TWICE, "doesn't match $setElementOrder"),
    "patch-target": Fault(STOREFRONT, sign="ComparisonError", omission=slips.PATCH_FOR_STOREFRONT),
    "two-faults": Fault(MORE_FEATURED, _MISTYPED_TAG + at.CHECKOUT_REPLICAS.to(0), "ErrImagePull"),
    "buried": Fault(LONGER_CARTS, _MISTYPED_REDIS, _CRASH, later=(MORE_FEATURED, CHEAPER_SHIPPING)),
    "service-selector": Fault(LONGER_CARTS, slips.SELECTOR_MATCHES_NOTHING),
    "target-port": Fault(LONGER_CARTS, at.CART_TARGET_PORT.to(8000)),
    "port-name": Fault(TEAM_LABEL, slips.PORT_NAME_UNKNOWN),
    "service-gone": Fault(LONGER_CARTS, slips.CART_SERVICE_GONE),
    "url-host": Fault(LONGER_CARTS, at.CHECKOUT_URL.to("http://check-out")),
    "url-port": Fault(LONGER_CARTS, at.CHECKOUT_URL.to("http://checkout:8080")),
    "missing-variable": Fault(LONGER_CARTS, slips.CATALOG_URL_GONE),
    "zero-replicas": Fault(MORE_FEATURED, at.CHECKOUT_REPLICAS.to(0)),
    "dns-policy": Fault(CHEAPER_SHIPPING, at.DNS_POLICY.to("Default")),
    # Last, because no undo resets the shop: Kubernetes keeps the name in the deprecated field `serviceAccount`.
    "service-account": Fault(
        CHEAPER_SHIPPING,
        at.SERVICE_ACCOUNT.to("checkout"),
        "error looking up service account",
        omission=at.SERVICE_ACCOUNT.to("default"),
    ),
}


class Case(NamedTuple):
    fault: str
    form: FormName


def cases_of(faults: Sequence[str], forms: Sequence[FormName]) -> list[Case]:
    """Form by form, each fault that can happen in it."""
    if unknown := set(faults) - FAULTS.keys():
        raise LabError(f"no fault called {', '.join(sorted(unknown))}; there are {', '.join(FAULTS)}")
    cases = [Case(fault, form) for form in forms for fault in faults if form in FAULTS[fault].forms]
    if not cases:
        raise LabError(f"{' or '.join(faults)} cannot happen in the form {' or '.join(forms)}")
    return list(dict.fromkeys(cases))
