"""Names of resources that are not in the rendering."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.flaws import Flaw, suggesting
from bot.diagnosis.topology.graph import Topology, holds_key
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.names import Name
from bot.diagnosis.topology.spelling import only
from bot.domain.resources import ResourceId

_IN_EVERY_CLUSTER = {
    "ServiceAccount": {"default"},
    "ConfigMap": {"kube-root-ca.crt"},
    "ClusterRole": {"admin", "cluster-admin", "edit", "view"},
    "Role": {"extension-apiserver-authentication-reader"},
}
_HARMLESS_IF_MISSING = ("service-name", "subject")
"""A StatefulSet runs without its Service, and a binding may wait for an account."""


def flaws(topology: Topology) -> Iterator[Flaw]:
    objects = _Objects(topology)
    for name in topology.names:
        wanted = name.wanted
        is_built_in = wanted.name in _IN_EVERY_CLUSTER.get(wanted.kind, ()) or wanted.name.startswith("system:")
        if (
            not is_built_in
            and not topology.provider(wanted)
            and (flaw := objects.misplaced(name) or objects.missing(name))
        ):
            yield flaw


class _Objects:
    def __init__(self, topology: Topology) -> None:
        self._inventory = inventory = topology.inventory
        self._used = {(name.type, topology.provider(name.wanted)) for name in topology.names}
        self._subjects = {(name.field.resource, name.wanted) for name in topology.names if name.type == "subject"}
        self._accounts: defaultdict[str, list[ResourceId]] = defaultdict(list)
        for account in inventory.all("", "ServiceAccount"):
            self._accounts[account.resource.name].append(account.resource)
        self._idle_claims: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for claim in inventory.all("", "PersistentVolumeClaim"):
            if ("claim", claim.resource) not in self._used:
                self._idle_claims[claim.resource[:3]].append(claim.resource.name)

    def misplaced(self, name: Name) -> Flaw | None:
        """A binding's subject that the application has in another namespace."""
        account = only(self._accounts.get(name.wanted.name, ()))
        if not name.namespace or not account or (name.field.resource, account) in self._subjects:
            return None
        message = f"{account} is in namespace {account.namespace}, not {name.wanted.namespace}"
        fix = name.namespace.becomes(account.namespace)
        return Flaw("subject", name.namespace, message, fix=fix, is_met=partial(_exists, name))

    def missing(self, name: Name) -> Flaw | None:
        wanted = name.wanted
        spelling = self._inventory.spelling(*wanted[:3])
        typo = spelling.typo(wanted.name)
        if name.optional and not typo:
            return None
        near = typo or spelling.relative(wanted.name) or only(self._idle_claims.get(wanted[:3], ()))
        fits = bool(near) and self._fits(name, wanted._replace(name=near or ""))
        meant = wanted._replace(name=near) if near and (typo or fits) else None
        where = "" if wanted.namespace in ("", name.field.resource.namespace) else f" in namespace {wanted.namespace}"
        return Flaw(
            name.type,
            name.field,
            f"there is no {wanted.kind} {wanted.name}{where}{suggesting(meant and meant.name)}",
            # No cluster could ever clear a Secret of the suspicion.
            is_proven=bool(typo) and fits and not name.optional and wanted.kind != "Secret",
            fix=name.field.becomes(self._inventory.name_of(meant)) if meant else None,
            is_met=partial(_exists, name),
            is_needed=not name.optional and name.type not in _HARMLESS_IF_MISSING,
        )

    def _fits(self, name: Name, candidate: ResourceId) -> bool:
        """Whether nothing else uses it in this way, or it holds the very keys that are asked for."""
        source = self._inventory.roots[candidate]
        return (
            all(holds_key(source, key.text()) for key in name.keys)
            if name.keys
            else (name.type, candidate) not in self._used
        )


def _exists(name: Name, live: Live) -> bool | None:
    found = live.has(name.wanted)
    if found is not False or name.type != "storage-class":
        return found
    volumes = live.inventory("", "PersistentVolume", "")
    return (
        any(each.text("spec", "storageClassName") == name.wanted.name for each in volumes.roots.values())
        if volumes
        else None
    )
