"""Names of resources that are not in the rendering."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from bot.diagnosis.topology.flaws import Flaw, suggesting
from bot.diagnosis.topology.graph import Topology, holds_key
from bot.diagnosis.topology.live import Live
from bot.diagnosis.topology.names import Name, NameType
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
    used = {(name.type, topology.provider(name.wanted)) for name in topology.names}
    subjects = {(name.field.resource, name.wanted) for name in topology.names if name.type == "subject"}
    accounts = defaultdict(list)
    for root in topology.inventory.all("", "ServiceAccount"):
        accounts[root.resource.name].append(root.resource)
    for name in topology.names:
        if topology.provider(name.wanted) or _is_built_in(name.wanted):
            continue
        account = only(accounts.get(name.wanted.name, ()))
        if name.namespace and account and (name.field.resource, account) not in subjects:
            message = f"{account} is in namespace {account.namespace}, not {name.wanted.namespace}"
            fix = name.namespace.becomes(account.namespace)
            yield Flaw("subject", name.namespace, message, fix=fix, is_met=partial(_exists, name))
        else:
            yield from _missing(name, topology, used)


def _is_built_in(wanted: ResourceId) -> bool:
    return wanted.name in _IN_EVERY_CLUSTER.get(wanted.kind, ()) or wanted.name.startswith("system:")


def _missing(name: Name, topology: Topology, used: set[tuple[NameType, ResourceId | None]]) -> Iterator[Flaw]:
    inventory, wanted = topology.inventory, name.wanted
    spelling = inventory.spelling(*wanted[:3])
    typo = spelling.typo(wanted.name)
    if name.optional and not typo:
        return
    near = typo or spelling.relative(wanted.name)
    meant = inventory.roots[wanted._replace(name=near)] if near else None
    is_spare = meant is not None and (name.type, meant.resource) not in used
    has_keys = meant is not None and bool(name.keys) and all(holds_key(meant, key.text()) for key in name.keys)
    is_evident = typo or is_spare or has_keys
    where = f" in namespace {wanted.namespace}" if wanted.namespace not in ("", name.field.resource.namespace) else ""
    yield Flaw(
        name.type,
        name.field,
        f"there is no {wanted.kind} {wanted.name}{where}{suggesting(is_evident and near)}",
        # No cluster could ever clear a Secret of the suspicion.
        is_proven=bool(typo) and (is_spare or has_keys) and not name.optional and wanted.kind != "Secret",
        fix=name.field.becomes(inventory.name_of(meant.resource)) if meant and is_evident else None,
        is_met=partial(_exists, name),
        is_needed=not name.optional and name.type not in _HARMLESS_IF_MISSING,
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
