"""Everything that is wrong with an application right now, or may turn out to be."""

from collections.abc import Iterator
from datetime import timedelta

from bot.diagnosis.pod_symptoms import pod_symptoms
from bot.diagnosis.view import ClusterView, condition, moment, selects
from bot.domain.applications import Application
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.domain.values import Json, dig

CONDITION_PATIENCE = timedelta(seconds=15)
DEGRADED_PATIENCE = timedelta(seconds=45)  # A rollout with an autoscaler is Degraded for up to 30 s.
SYNC_PATIENCE = timedelta(minutes=10)
REFUSAL_PATIENCE = timedelta(seconds=12)
ENDPOINTS_PATIENCE = timedelta(seconds=10)
SERVICE_LABEL = "kubernetes.io/service-name"
SYNC_RETRIES = 2  # Argo CD would go on for three minutes.


def find_symptoms(view: ClusterView) -> list[Symptom]:
    """One for each fingerprint, most telling first. Those within their patience are included."""
    found = [
        *_argo_cd(view.app),
        *pod_symptoms(view),
        *_refusals(view),
        *_unserved(view),
        *_degraded(view),
    ]
    order = list(Ailment)
    found.sort(key=lambda s: (order.index(s.ailment), s.resource, s.patience, str(s.since)))
    distinct: dict[str, Symptom] = {}
    for symptom in found:
        distinct.setdefault(symptom.fingerprint, symptom)
    return list(distinct.values())


def serving(view: ClusterView) -> tuple[ResourceId, ...]:
    """The application's Services that lead somewhere."""
    services = view.managed("", "Service")
    slices = view.objects("discovery.k8s.io", "EndpointSlice") if services else {}
    backed = set()
    for id_, item in slices.items():
        service = ResourceId("", "Service", id_.namespace, dig(item, "metadata", "labels", SERVICE_LABEL))
        ready = any(dig(endpoint, "conditions", "ready", default=True) for endpoint in item.get("endpoints") or [])
        # Pods that lack a named target port are still listed, in a slice with no ports.
        if service in services and ready and (item.get("ports") or not dig(services[service], "spec", "ports")):
            backed.add(service)
    return tuple(sorted(backed))


def _itself(app: Application) -> ResourceId:
    return ResourceId("argoproj.io", "Application", app.key.namespace, app.key.name)


def _argo_cd(app: Application) -> Iterator[Symptom]:
    failures = list(_sync_failures(app))
    yield from failures
    for item in app.conditions:
        # SyncError repeats the sync's failure, and outlives it when a revert needs no sync.
        stale = item.type == "SyncError" and (failures or app.sync == "Synced")
        if item.type.endswith("Error") and not stale:
            yield Symptom(
                ailment=Ailment.ERROR_CONDITION,
                resource=_itself(app),
                message=f"{item.type}: {item.message}",
                since=item.since,
                patience=CONDITION_PATIENCE,
            )
    if (operation := app.operation) and operation.phase in ("Running", "Terminating") and not failures:
        yield Symptom(
            ailment=Ailment.SYNC_HUNG,
            resource=_itself(app),
            message=operation.message,
            since=operation.started_at,
            patience=SYNC_PATIENCE,
        )


def _sync_failures(app: Application) -> Iterator[Symptom]:
    operation = app.operation
    if operation is None:
        return
    retrying = operation.phase == "Running" and operation.retries >= SYNC_RETRIES
    # Argo CD keeps the last operation for ever, also when later commits have made it irrelevant.
    outdated = operation.revisions != app.revisions and app.sync == "Synced"
    if (retrying or operation.phase in ("Failed", "Error")) and not outdated:
        for resource, message in operation.failures or [(_itself(app), operation.message)]:
            yield Symptom(ailment=Ailment.SYNC_FAILED, resource=resource, message=message, since=operation.started_at)


def _refusals(view: ClusterView) -> Iterator[Symptom]:
    """Admission, a quota or a missing account: there is no pod to look at."""
    for id_, workload in view.workloads.items():
        failure = condition(workload, "ReplicaFailure")
        if not failure and _lacks_pods(workload):
            failure = view.latest_event(workload, "FailedCreate") or {}
        if failure:
            yield Symptom(
                ailment=Ailment.POD_REFUSED,
                resource=id_,
                message=failure.get("message", ""),
                since=moment(failure, "lastTransitionTime"),
                patience=REFUSAL_PATIENCE,
            )


def _lacks_pods(workload: Json) -> bool:
    status = dig(workload, "status", default={})
    match workload["kind"]:
        case "StatefulSet":
            return bool(status.get("replicas", 0) < workload["spec"].get("replicas", 1))
        case "DaemonSet":
            return bool(status.get("currentNumberScheduled", 0) < status.get("desiredNumberScheduled", 0))
        case "Job":
            return not any(status.get(key) for key in ("active", "succeeded", "failed"))
    return False


def _unserved(view: ClusterView) -> Iterator[Symptom]:
    served = serving(view)
    for id_, service in view.managed("", "Service").items():
        selector = dig(service, "spec", "selector")
        if selector and id_ not in served and (message := _why_unserved(view, id_, service, selector)):
            yield Symptom(ailment=Ailment.NO_ENDPOINTS, resource=id_, message=message, patience=ENDPOINTS_PATIENCE)


def _why_unserved(view: ClusterView, id_: ResourceId, service: Json, selector: Json) -> str | None:
    """None where the Service is not to blame: its pods' own symptoms tell, or an autoscaler parked them."""
    wanted = ", ".join(f"{key}={value}" for key, value in selector.items())
    pods = [
        pod
        for pod_id, pod in view.objects("", "Pod").items()
        if pod_id.namespace == id_.namespace and selects(selector, dig(pod, "metadata", "labels", default={}))
    ]
    if any(condition(pod, "Ready").get("status") == "True" for pod in pods):
        ports = ", ".join(str(port.get("targetPort")) for port in dig(service, "spec", "ports", default=[]))
        return f"Pods match {wanted}, but none has the port {ports}."
    if pods:
        return None
    for workload_id, workload in view.workloads.items():
        if selects(selector, dig(workload, "spec", "template", "metadata", "labels", default={})):
            parked = dig(workload, "spec", "replicas") == 0 and not _autoscaled(view, workload_id)
            return f"{workload_id} has 0 replicas." if parked else None
    return f"No pod matches the selector {wanted}."


def _autoscaled(view: ClusterView, workload: ResourceId) -> bool:
    autoscalers = view.objects("autoscaling", "HorizontalPodAutoscaler").values()
    return any(dig(autoscaler, "spec", "scaleTargetRef", "name") == workload.name for autoscaler in autoscalers)


def _degraded(view: ClusterView) -> Iterator[Symptom]:
    app = view.app
    if app.health != "Degraded":
        return
    blamed = [
        (id_, f"{state['reason']}: {state.get('message', '')}")
        for id_, workload in view.workloads.items()
        for state in (condition(workload, "Failed"), condition(workload, "Progressing"))
        if state.get("type") == "Failed" or state.get("reason") == "ProgressDeadlineExceeded"
    ]
    for resource, message in blamed or [(_itself(app), "Argo CD reports the application as Degraded.")]:
        yield Symptom(
            ailment=Ailment.DEGRADED,
            resource=resource,
            message=message,
            since=app.health_since,
            patience=timedelta(0) if blamed else DEGRADED_PATIENCE,
        )
