"""One service's manifests."""

import re
from collections.abc import Iterator
from typing import Any

from bot.deployment.compose.units import is_on, mebibytes, millicores, seconds, whole
from bot.deployment.network import NAME_LABEL, port_name, ports_of, protocol, services
from bot.deployment.parts import Part, Whole
from bot.deployment.probes import probes
from bot.deployment.settings import with_settings
from bot.deployment.storage import Storage
from bot.domain.values import Json
from bot.rehearsal.pods import ORDINARY_CAPABILITIES
from bot.rehearsal.waves import ARGO_CD

VOLUME_GROUP = 1000
_CARRIED = {
    *(
        "image",
        "build",
        "command",
        "entrypoint",
        "environment",
        "working_dir",
        "user",
        "read_only",
        "tty",
        "stdin_open",
    ),
    *("ports", "expose", "networks", "links", "hostname", "container_name", "depends_on", "healthcheck", "profiles"),
    *("volumes", "tmpfs", "shm_size", "secrets", "configs", "cap_add", "cap_drop", "stop_grace_period", "restart"),
    *("deploy", "scale", "cpus", "mem_limit", "mem_reservation"),
    *("develop", "pull_policy", "attach"),  # These only steer `docker compose` itself.
}
_CARRIED_OF_DEPLOY = {"replicas", "resources", "restart_policy"}


def manifests(part: Part, image: str, project: Whole) -> tuple[list[Json], dict[str, Json]]:
    """Its own, and the claims that it shares."""
    ports, storage = ports_of(part, project), Storage(part, project)
    container = {
        "name": part.name,
        "image": image,
        "workingDir": part.get("working_dir"),
        "ports": [{"name": port_name(port), "containerPort": port[0], **protocol(port)} for port in ports],
        **({} if part.is_job else probes(part, ports, project)),
        "resources": _resources(part, project),
        "securityContext": _security(part, project),
        "volumeMounts": storage.mounts,
        "stdin": is_on(part.get("stdin_open")) or None,
        "tty": is_on(part.get("tty")) or None,
    }
    has_claims = bool(storage.own_claims or storage.shared_claims)
    grace = part.get("stop_grace_period")
    pod = {
        "restartPolicy": "Never" if part.is_job else None,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,  # Or a Service `db` would set DB_PORT to `tcp://…`.
        "terminationGracePeriodSeconds": seconds(grace) if grace else None,
        "securityContext": {
            "seccompProfile": {"type": "RuntimeDefault"},
            # Docker gives a new volume to the image's user; Kubernetes, to root and this group.
            **({"fsGroup": VOLUME_GROUP, "fsGroupChangePolicy": "OnRootMismatch"} if has_claims else {}),
        },
        "containers": [_filled(with_settings(container, part, project))],
        "volumes": [{"name": name, **volume} for name, volume in storage.volumes.items()],
    }
    if dropped := [f"`{key}`" for key in _not_carried(part)]:
        project.notes.left_out(part.name, f"Not translated: {', '.join(dropped)}.")
    workload = _workload(part, _filled(pod), list(storage.own_claims.values()))
    return [workload, *services(part, ports, project, governing=bool(storage.own_claims))], storage.shared_claims


def in_wave(wave: int) -> Json:
    return {f"{ARGO_CD}sync-wave": str(wave)} if wave else {}


def _workload(part: Part, pod: Json, claims: list[Json]) -> Json:
    labels, annotations = {NAME_LABEL: part.name}, in_wave(part.wave)
    template = {"metadata": {"labels": labels}, "spec": pod}
    if part.is_job:
        version, kind, spec = "batch/v1", "Job", {"backoffLimit": 3, "template": template}
        annotations |= {f"{ARGO_CD}hook": "Sync", f"{ARGO_CD}hook-delete-policy": "BeforeHookCreation"}
    else:
        version, kind = "apps/v1", "StatefulSet" if claims else "Deployment"
        spec = {
            "serviceName": part.name if claims else None,
            "replicas": whole(part.get("deploy", "replicas") or part.get("scale") or 1),
            "selector": {"matchLabels": labels},
            "template": template,
            "volumeClaimTemplates": claims,
        }
    metadata = _filled({"name": part.name, "labels": labels, "annotations": annotations})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": _filled(spec)}


def _resources(part: Part, project: Whole) -> Json:
    def given(section: str, name: str, older: str = "") -> Any:
        return part.get("deploy", "resources", section, name) or part.get(older) or "0"

    wanted = mebibytes(given("reservations", "memory", "mem_reservation"))
    limit = mebibytes(given("limits", "memory", "mem_limit"))
    if not limit:
        heaps = re.findall(r"-Xmx(\d+[mMgG])", " ".join([*part.environment.values(), *part.command]))
        limit = max(part.known.memory, 2 * wanted, *(2 * mebibytes(heap) for heap in heaps))
        project.notes.assumed("Resources", "Where none were given, they are a starting point. Adjust them to real use.")
    most_cpu = millicores(given("limits", "cpus", "cpus"))
    cpu = millicores(given("reservations", "cpus")) or 50
    return {
        "requests": {"cpu": f"{min(cpu, most_cpu or cpu)}m", "memory": f"{min(wanted or limit // 4 or 1, limit)}Mi"},
        "limits": ({"cpu": f"{most_cpu}m"} if most_cpu else {}) | {"memory": f"{limit}Mi"},
    }


def _security(part: Part, project: Whole) -> Json:
    context: Json = {"allowPrivilegeEscalation": False}
    user, _, group = (part.get("user") or ["", *part.instructions("USER")][-1]).partition(":")
    if user.isdecimal() and int(user):
        context |= {"runAsNonRoot": True, "runAsUser": int(user)}
        context |= {"runAsGroup": int(group)} if group.isdecimal() and int(group) else {}
    elif part.get("user"):
        project.notes.left_out(part.name, f"`user: {user}`. It runs as the image's user; give a number other than 0.")
    if is_on(part.get("read_only")):
        context["readOnlyRootFilesystem"] = True
    added, dropped = (
        {c.upper().removeprefix("CAP_") for c in part.get(k, default=())} for k in ("cap_add", "cap_drop")
    )
    usual = ORDINARY_CAPABILITIES | {"NET_RAW"}
    if more := sorted(added - usual):
        project.notes.left_out(part.name, f"The capabilities {', '.join(more)}: privilege is for a person to give.")
    if "ALL" in dropped and added & usual:
        dropped = set(usual - added)
    return context | ({"capabilities": {"drop": sorted(dropped)}} if dropped else {})


def _not_carried(part: Part) -> Iterator[str]:
    yield from (key for key, value in part.service.items() if value and key not in _CARRIED and key[:2] != "x-")
    yield from (f"deploy.{key}" for key in part.get("deploy", default={}) if key not in _CARRIED_OF_DEPLOY)
    if part.get("deploy", "resources", "reservations", "devices"):
        yield "deploy.resources.reservations.devices"


def _filled(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}
