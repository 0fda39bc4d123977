"""Records one real incident for `sdo demo` and for the tests that need no cluster."""

import re
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bot.adapters.argocd import ArgoCd
from bot.adapters.kubernetes import Cluster
from bot.adapters.recording import Frame, Recording, log_key
from bot.adapters.templater import Programs
from bot.cli.demo import RECORDING
from bot.diagnosis.symptoms import find_symptoms
from bot.diagnosis.view import ClusterView
from bot.domain.values import Json
from bot.manifests.render import Renderer
from lab import gitops, shop, sites
from lab.cluster import Lab
from lab.faults import FAULTS
from lab.processes import LabError, wait_until
from lab.sdo import Sdo

KINDS = (
    *(("", kind) for kind in ("Pod", "Service", "ConfigMap", "Event")),
    *(("apps", kind) for kind in ("Deployment", "ReplicaSet")),
    ("discovery.k8s.io", "EndpointSlice"),
)
SCHEMAS = {"v1": ("Service", "ConfigMap"), "apps/v1": ("Deployment",)}
BULK = ("managedFields", "kubectl.kubernetes.io/last-applied-configuration")
SETTLED_SECONDS = 35


def record(lab: Lab) -> Path:
    with lab.network():
        site, cluster = sites.on_gitea(lab, "shop"), Cluster(str(lab.reader_kubeconfig))
        time.sleep(SETTLED_SECONDS)
        healthy = _frame(cluster)

        FAULTS["redis-host"].push(site.copy)
        history = site.copy.git("fast-export", "main") + "\n"
        gitops.refresh(lab, site.name)
        site.first_crash("cart")
        wait_until(lambda: _is_an_incident(cluster), "a confirmed symptom", pause=1)
        broken = _frame(cluster)
        if (repair := Sdo(lab, **site.settings).run("repair", site.name)).returncode:
            raise LabError(repair.stderr)

        site.dev.merge(site.judged_repair()["number"])
        site.deployed()
        time.sleep(SETTLED_SECONDS)
        shop.order(lab, site.name)
        recovered = _frame(cluster)
        with tempfile.TemporaryDirectory() as cache:
            renderer = Renderer(Programs(Path(cache)), cluster.version(), cluster.api_versions())
            manifests = renderer.render(recovered.application, [site.copy.path])
        recording = Recording(
            version=cluster.version(),
            openapi={version: _schemas(cluster.openapi(version) or {}, kinds) for version, kinds in SCHEMAS.items()},
            history=history,
            healthy=healthy,
            broken=broken,
            recovered=recovered,
            recovered_manifests=list(manifests.values()),
        )
    RECORDING.write_text(recording.model_dump_json() + "\n")
    return RECORDING


def _view(cluster: Cluster) -> ClusterView:
    return ClusterView(ArgoCd(cluster, "argocd").all()[0], cluster)


def _is_an_incident(cluster: Cluster) -> bool:
    return any(s.since and datetime.now(UTC) - s.since >= s.patience for s in find_symptoms(_view(cluster)))


def _frame(cluster: Cluster) -> Frame:
    view = _view(cluster)
    app = view.app
    objects = [item for kind in KINDS for item in view.objects(*kind).values() if item.get("type") != "Normal"]
    logs = {
        log_key(pod.id.name, name, previous=previous): cluster.logs(app.namespace, pod.id.name, name, previous=previous)
        for pod in view.pods
        if not pod.ready
        for name in (status["name"] for status in pod.containers)
        for previous in (False, True)
    }
    return Frame(at=datetime.now(UTC), application=app, objects=_without(objects, BULK), logs=logs)


def _schemas(document: Json, kinds: tuple[str, ...]) -> Json:
    """Only what these kinds refer to, and without the prose: the whole is megabytes."""
    schemas = document["components"]["schemas"]
    wanted = [name for name in schemas if name.rpartition(".")[2] in kinds]
    for name in wanted:
        wanted += sorted(set(re.findall(r"#/components/schemas/([\w.\-]+)", str(schemas[name]))) - set(wanted))
    return {"components": {"schemas": {name: _without(schemas[name], ("description",)) for name in wanted}}}


def _without(node: Any, keys: tuple[str, ...]) -> Any:
    if isinstance(node, dict):
        return {key: _without(value, keys) for key, value in node.items() if key not in keys}
    return [_without(item, keys) for item in node] if isinstance(node, list) else node
