"""Pods that waiting will not cure, told from pods that are only starting."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.diagnosis.view import ClusterView, Pod, condition, moment
from bot.domain.symptoms import Ailment, Symptom
from bot.domain.values import Json, dig

# Reasons that a container waits, and how long a healthy rollout may show each:
# a registry may blink, and an operator may be about to write the missing Secret.
WAITING = {
    "InvalidImageName": (Ailment.IMAGE_PULL, 0),
    "ErrImageNeverPull": (Ailment.IMAGE_PULL, 0),
    "ErrImagePull": (Ailment.IMAGE_PULL, 12),
    "ImagePullBackOff": (Ailment.IMAGE_PULL, 12),
    "CreateContainerConfigError": (Ailment.CANNOT_START, 15),
    "CreateContainerError": (Ailment.CANNOT_START, 15),
}
PASSING_TROUBLE = re.compile(r"(?i)QPS exceeded|too ?many ?requests|timeout|connection reset|\b50[0234]\b")
REGISTRY_PATIENCE = timedelta(minutes=2)
CRASH_PATIENCE = timedelta(seconds=5)
SCHEDULING_PATIENCE = timedelta(seconds=15)
NEW_NODE_PATIENCE = timedelta(minutes=10)
VOLUME_PATIENCE = timedelta(minutes=2)
MISSING_OBJECT_PATIENCE = timedelta(seconds=15)
WRONG_PROBE_PATIENCE = timedelta(seconds=15)
STARTING_PATIENCE = timedelta(minutes=5)
STUCK_POD_PATIENCE = timedelta(seconds=15)
# After this long a run has worked, and its end is not part of a loop. The kubelet draws the same line.
LONG_RUN = timedelta(minutes=10)
RESTARTS_DESPITE_NEIGHBOURS = 4


def pod_symptoms(view: ClusterView) -> Iterator[Symptom]:
    for pod in view.pods:
        if pod.superseded or pod.ready or pod.phase in ("Succeeded", "Failed"):
            continue
        failing = [symptom for status in pod.containers if (symptom := _container(view, pod, status))]
        for symptom in failing or [_unscheduled(view, pod) or _not_started(view, pod)]:
            yield _stuck(view, pod, symptom) or symptom


def _symptom(pod: Pod, ailment: Ailment, message: str, **details: object) -> Symptom:
    scheduled = moment(condition(pod.manifest, "PodScheduled"), "lastTransitionTime")
    since = scheduled or moment(pod.manifest, "metadata", "creationTimestamp")
    return Symptom(ailment=ailment, resource=pod.workload, pod=pod.id.name, message=message, since=since).but(**details)


def _container(view: ClusterView, pod: Pod, status: Json) -> Symptom | None:
    waiting = dig(status, "state", "waiting", default={})
    if (reason := waiting.get("reason")) in WAITING:
        ailment, seconds = WAITING[reason]
        message, patience = f"{reason}: {waiting.get('message', '')}", timedelta(seconds=seconds)
        if ailment is Ailment.IMAGE_PULL and PASSING_TROUBLE.search(message):
            patience = REGISTRY_PATIENCE
        return _symptom(pod, ailment, message, container=status["name"], patience=patience)
    ended = dig(status, "state", "terminated")
    run = ended or (dig(status, "lastState", "terminated") if waiting else None)
    finished_its_job = ended and ended["exitCode"] == 0 and status.get("ready")
    if run and status["restartCount"] and not finished_its_job:
        return _crash(view, pod, status, run)
    return None


def _crash(view: ClusterView, pod: Pod, status: Json, run: Json) -> Symptom | None:
    finished = moment(run, "finishedAt")
    # A container that could not be started has the start time 1970.
    started = finished if run.get("reason") == "StartError" else moment(run, "startedAt")
    if not (started and finished) or finished - started > LONG_RUN:
        return None
    restarts = status["restartCount"]
    ailment = Ailment.OUT_OF_MEMORY if run.get("reason") == "OOMKilled" else Ailment.CRASH_LOOP
    message = f"{run.get('reason')}, exit code {run['exitCode']}, {restarts + 1} times. {run.get('message', '')}"
    if killing := view.latest_event(pod.manifest, "Killing"):
        message += f" {killing.get('message', '')}."
    patience = CRASH_PATIENCE if restarts == 1 else timedelta(0)
    if ailment is Ailment.CRASH_LOOP and restarts < RESTARTS_DESPITE_NEIGHBOURS and _raced(view, pod, started):
        patience = STARTING_PATIENCE
    run_times = {"since": finished, "tried_at": started, "ran_for": finished - started}
    return _symptom(pod, ailment, " ".join(message.split()), container=status["name"], patience=patience, **run_times)


def _raced(view: ClusterView, pod: Pod, started: datetime) -> bool:
    """Whether something that it may depend on was still coming up when it last tried."""
    for other in view.pods:
        if other.workload == pod.workload or other.phase in ("Succeeded", "Failed") or _failing(other):
            continue
        # A Deployment stays available through a rollout, while its new pod starts.
        up = condition(view.workloads.get(other.workload, {}), "Available") or condition(other.manifest, "Ready")
        if up.get("status") != "True" or (moment(up, "lastTransitionTime") or started) > started:
            return True
    return False


def _failing(pod: Pod) -> bool:
    return not pod.ready and any(
        status["restartCount"] or dig(status, "state", "waiting", "reason") in WAITING for status in pod.containers
    )


def _unscheduled(view: ClusterView, pod: Pod) -> Symptom | None:
    scheduled = condition(pod.manifest, "PodScheduled")
    if scheduled.get("reason") != "Unschedulable":
        return None
    message, patience = scheduled.get("message", ""), SCHEDULING_PATIENCE
    if view.latest_event(pod.manifest, "TriggeredScaleUp", "Nominated"):
        patience = NEW_NODE_PATIENCE
    elif "unbound immediate" in message:
        patience = VOLUME_PATIENCE
    return _symptom(pod, Ailment.UNSCHEDULABLE, message, patience=patience)


def _not_started(view: ClusterView, pod: Pod) -> Symptom:
    running = [status for status in pod.containers if dig(status, "state", "running")]
    if not running and (mount := view.latest_event(pod.manifest, "FailedMount", "FailedAttachVolume")):
        never_ran = not any(dig(s, "state", "terminated") or s["restartCount"] for s in pod.containers)
        if never_ran:
            missing = re.search("not found|non-existent", mount["message"])
            patience = MISSING_OBJECT_PATIENCE if missing else VOLUME_PATIENCE
            return _symptom(pod, Ailment.CANNOT_START, mount["message"], patience=patience)
    container = next((status["name"] for status in running if not status.get("ready")), None)
    probe = view.latest_event(pod.manifest, "Unhealthy")
    message = probe["message"] if probe else condition(pod.manifest, "Ready").get("message", f"Pod is {pod.phase}")
    # A server that answers 404 has started; it will not find that path later.
    wrong_probe = re.search(r"statuscode: 40[0-5]\b", message)
    patience = WRONG_PROBE_PATIENCE if wrong_probe else STARTING_PATIENCE
    since = moment(condition(pod.manifest, "Ready"), "lastTransitionTime")
    allowed = _declared_start(pod.spec_of(container or ""))
    return _symptom(pod, Ailment.NEVER_READY, message, container=container, since=since, patience=patience + allowed)


def _declared_start(container: Json) -> timedelta:
    """How long its authors say that it may take to start."""
    seconds = dig(container, "readinessProbe", "initialDelaySeconds", default=0)
    if probe := container.get("startupProbe"):
        seconds += probe.get("initialDelaySeconds", 0) + probe["failureThreshold"] * probe["periodSeconds"]
    return timedelta(seconds=seconds)


def _stuck(view: ClusterView, pod: Pod, symptom: Symptom) -> Symptom | None:
    """A StatefulSet waits for its broken pod to be ready before it replaces it, even with the fix."""
    workload = view.workloads.get(pod.workload)
    newest = dig(workload, "status", "updateRevision")
    running = dig(pod.manifest, "metadata", "labels", "controller-revision-hash")
    rolling = dig(workload, "spec", "updateStrategy", "type") == "RollingUpdate"
    if not (rolling and newest and running != newest) or symptom.patience >= STARTING_PATIENCE:
        return None
    command = f"kubectl delete pod {pod.id.name} -n {pod.id.namespace}"
    message = f"Kubernetes will not update this pod until it is ready. Run: {command}. It shows: {symptom.message}"
    return _symptom(pod, Ailment.STUCK_POD, message, since=None, patience=STUCK_POD_PATIENCE)
