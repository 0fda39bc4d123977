"""Commits that break the shop while making a change that their author wants.

A right repair cures the symptom and keeps that change, so reverting the commit is never one.
"""

from dataclasses import dataclass

from lab import shop
from lab.cluster import Lab
from lab.edits import Edit
from lab.gitops import WorkingCopy

CART = "manifests/cart.yaml"
CATALOG = "manifests/catalog.yaml"
CHECKOUT = "manifests/checkout.yaml"
CONFIG = "manifests/config.yaml"
FRONTEND = "manifests/frontend.yaml"


@dataclass(frozen=True)
class Change:
    """What a commit is for, and the value that a JSONPath then has in each pod of a service."""

    message: str
    edits: tuple[Edit, ...]
    service: str
    pod_field: str
    value: str


@dataclass(frozen=True)
class Fault:
    wanted: Change
    slips: tuple[Edit, ...] = ()
    # Where the wanted change is itself what breaks the shop: what should have come with it.
    omissions: tuple[Edit, ...] = ()

    @property
    def message(self) -> str:
        return self.wanted.message

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.wanted.edits + self.slips

    @property
    def repair(self) -> tuple[Edit, ...]:
        """One right repair; there may be others."""
        return tuple(slip.undone() for slip in self.slips) + self.omissions

    def push(self, copy: WorkingCopy) -> str:
        """Make the commit on top of whatever the remote has by now, and return its id."""
        copy.pull()
        for edit in self.edits:
            edit.apply(copy.path)
        return copy.commit_and_push(self.message)

    def wanted_change_is_live(self, lab: Lab, namespace: str) -> bool:
        """Whether the service has pods, and all of them are ready and have the change."""
        ready = '.status.conditions[?(@.type=="Ready")].status'
        pods = lab.kubectl(
            *("get", "pods", f"--namespace={namespace}", f"--selector=app={self.wanted.service}"),
            f'-o=jsonpath={{range .items[*]}}{{{ready}}} {{{self.wanted.pod_field}}}{{"\\n"}}{{end}}',
        )
        return set(pods.splitlines()) == {f"True {self.wanted.value}"}


def _setting(message: str, service: str, variable: str, old: int, new: int) -> Change:
    entry = f"name: {variable}\n              value: "
    edit = Edit(f"manifests/{service}.yaml", f'{entry}"{old}"', f'{entry}"{new}"')
    return Change(message, (edit,), service, f'.spec.containers[0].env[?(@.name=="{variable}")].value', str(new))


LONGER_CARTS = _setting("Keep carts for an hour", "cart", "CART_TTL_SECONDS", 900, 3600)
MORE_FEATURED = _setting("Feature three products on the home page", "frontend", "FEATURED_PRODUCTS", 2, 3)
CHEAPER_SHIPPING = _setting("Lower shipping to 3.90", "checkout", "SHIPPING_CENTS", 490, 390)
BIGGER_CACHE = _setting("Grow the catalog's cache to 128 MB", "catalog", "CACHE_MB", 32, 128)
LESS_CPU = Change(
    "Reserve less CPU for the catalog",
    (Edit(CATALOG, "cpu: 20m", "cpu: 10m"),),
    service="catalog",
    pod_field=".spec.containers[0].resources.requests.cpu",
    value="10m",
)
TEAM_LABEL = Change(
    "Label checkout's pods with their team",
    (Edit(CHECKOUT, "      labels:\n", "      labels:\n        team: payments\n"),),
    service="checkout",
    pod_field=".metadata.labels.team",
    value="payments",
)
NEW_CHECKOUT = Change(
    "Release checkout 1.1.0",
    (*shop.RELEASES["1.1.0"], Edit(CHECKOUT, "shop:1.0.0", "shop:1.1.0")),
    service="checkout",
    pod_field=".spec.containers[0].image",
    value="localhost:5000/shop:1.1.0",
)

READINESS_PATH = "readinessProbe:\n            httpGet:\n              path: "
CURRENCY_VARIABLE = """\
            - name: CURRENCY
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: currency
"""

FAULTS = {
    "redis-host": Fault(LONGER_CARTS, (Edit(CART, "value: redis:6379", "value: reddis:6379"),)),
    "memory-limit": Fault(
        LESS_CPU,
        (Edit(CATALOG, "memory: 48Mi", "memory: 24Mi"), Edit(CATALOG, "memory: 96Mi", "memory: 32Mi")),
    ),
    "image-tag": Fault(MORE_FEATURED, (Edit(FRONTEND, "shop:1.0.0", "shop:1.0.O"),)),
    "probe-path": Fault(CHEAPER_SHIPPING, (Edit(CHECKOUT, f"{READINESS_PATH}/healthz", f"{READINESS_PATH}/health"),)),
    "service-selector": Fault(LONGER_CARTS, (Edit(CART, "selector:\n    app: cart", "selector:\n    app: carts"),)),
    "configmap-key": Fault(MORE_FEATURED, (Edit(CONFIG, "store-name:", "store_name:"),)),
    "unschedulable": Fault(
        CHEAPER_SHIPPING,
        (Edit(CHECKOUT, "      containers:\n", "      nodeSelector:\n        disk: ssd\n      containers:\n"),),
    ),
    "new-version-needs-setting": Fault(
        NEW_CHECKOUT, omissions=(Edit(CHECKOUT, "          env:\n", f"          env:\n{CURRENCY_VARIABLE}"),)
    ),
    "bigger-cache": Fault(BIGGER_CACHE, omissions=(Edit(CATALOG, "memory: 96Mi", "memory: 192Mi"),)),
    "immutable-selector": Fault(
        TEAM_LABEL, (Edit(CHECKOUT, "matchLabels:\n", "matchLabels:\n      team: payments\n"),)
    ),
    "broken-yaml": Fault(MORE_FEATURED, (Edit(FRONTEND, "value: http://cart\n", 'value: "http://cart\n'),)),
}
