"""A cluster in memory, with objects shaped like those of the lab. Times are seconds after the first pod was made."""

from datetime import UTC, datetime, timedelta

from bot.adapters.argocd import IN_CLUSTER, parse_application
from bot.diagnosis.view import ClusterView
from bot.domain.incidents import AppRecord
from bot.domain.resources import ResourceId
from bot.phases.monitor import Monitor

START = datetime(2027, 1, 1, tzinfo=UTC)
GROUPS = dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision"), "apps") | {
    "Job": "batch",
    "CronJob": "batch",
    "EndpointSlice": "discovery.k8s.io",
    "HorizontalPodAutoscaler": "autoscaling",
}


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def state(kind, holds=True, since=0, **details):
    return {"type": kind, "status": str(holds), "lastTransitionTime": at(since), **details}


def run(started, finished, code=1, reason="Error"):
    return {"terminated": {"exitCode": code, "reason": reason, "startedAt": at(started), "finishedAt": at(finished)}}


def container(now, restarts=0, last=None, ready=False, name="app"):
    return {"name": name, "state": now, "lastState": last or {}, "restartCount": restarts, "ready": ready}


def running(since=0, **details):
    return container({"running": {"startedAt": at(since)}}, **details)


def waiting(reason, message="", **details):
    return container({"waiting": {"reason": reason, "message": message}}, **details)


def crashed(times, last, **details):
    return waiting("CrashLoopBackOff", restarts=times - 1, last=last, **details)


class World:
    def __init__(self):
        self.status = {"health": {"status": "Progressing", "lastTransitionTime": at(0)}}
        self.status["sync"] = {"status": "Synced", "revision": "new"}
        self.healthy, self.record, self.monitor = None, AppRecord(), Monitor()
        self._objects, self._managed = {}, {}

    def objects(self, group, kind, namespace):
        return [item for id_, item in self._objects.items() if id_[:3] == (group, kind, namespace)]

    def add(self, kind, name, owner=None, metadata=None, **fields):
        """Replaces one of the same name. Those without an owner are the application's own."""
        own = {"name": name, "namespace": "shop", "uid": f"{kind}-{name}", "creationTimestamp": at(0)}
        item = {"apiVersion": f"{GROUPS.get(kind, '')}/v1".lstrip("/"), "kind": kind, **fields}
        item["metadata"] = own | (metadata or {})
        self._objects[id_ := ResourceId.of(item)] = item
        if owner:
            item["metadata"]["ownerReferences"] = [_reference(owner)]
        else:
            self._managed[id_] = id_._asdict()
        return item

    def deployment(self, name="web", *conditions, replicas=1):
        spec = {"replicas": replicas, "template": {"metadata": {"labels": {"app": name}}}}
        return self.add("Deployment", name, spec=spec, status={"conditions": list(conditions)})

    def replica_set(self, deployment=None, revision=1, app=None):
        deployment = deployment or self.deployment()
        name = deployment["metadata"]["name"]
        metadata = {"annotations": {"deployment.kubernetes.io/revision": str(revision)}}
        template = {"spec": {"containers": [{"name": "app", **(app or {})}]}}
        return self.add("ReplicaSet", f"{name}-{revision}", deployment, metadata, spec={"template": template})

    def pod(self, status=None, owner=None, *, name=None, init=None, app=None, spec=None, phase="Running", **metadata):
        """Without a container's status it is unscheduled."""
        owner = owner or self.replica_set(app=app)
        message = "0/1 nodes are available: pod has unbound immediate" if (spec or {}).get("volumes") else "no room"
        unscheduled = state("PodScheduled", False, reason="Unschedulable", message=message)
        scheduled = [state("PodScheduled"), state("Ready", status["ready"])] if status else [unscheduled]
        statuses = {"containerStatuses": [status] if status else [], "initContainerStatuses": [init] if init else []}
        return self.add(
            "Pod",
            name or f"{owner['metadata']['name']}-0",
            owner,
            {"labels": {"app": owner["metadata"]["name"].partition("-")[0]}} | metadata,
            spec={"containers": [{"name": "app", **(app or {})}], "nodeName": status and "node", **(spec or {})},
            status={"phase": phase, "conditions": scheduled, **statuses},
        )

    def event(self, subject, reason, message, seconds=0, container="app"):
        about = _reference(subject) | {"namespace": "shop", "fieldPath": f"spec.containers{{{container}}}"}
        fields = {"involvedObject": about, "reason": reason, "message": message, "lastTimestamp": at(seconds)}
        self.add("Event", f"event-{len(self._objects)}", subject, **fields)

    def synced(self, *seconds):
        self.status["history"] = [{"revision": "new", "deployedAt": at(moment)} for moment in seconds]

    def look(self, seconds, asked=False):
        spec = {"destination": {"server": IN_CLUSTER, "namespace": "shop"}, "syncPolicy": {"automated": {}}}
        status = self.status | {"resources": list(self._managed.values())}
        app = parse_application({"metadata": {"namespace": "argocd", "name": "shop"}, "spec": spec, "status": status})
        now, settle = START + timedelta(seconds=seconds), timedelta(seconds=30)
        view = ClusterView(app, self)
        return self.monitor.examine(view, self.record, self.healthy, now=now, settle=settle, asked=asked)

    def confirmed(self, seconds, asked=False):
        return [f"{symptom.ailment} {symptom.resource}" for symptom in self.look(seconds, asked).confirmed]

    def first_confirmed(self, start=0, asked=False):
        """The second and the symptom, when watched for a quarter of an hour."""
        for second in range(start, start + 900):
            if symptoms := self.confirmed(second, asked):
                return second, *symptoms
        return None


def _reference(item):
    return {"apiVersion": item["apiVersion"], "kind": item["kind"]} | {k: item["metadata"][k] for k in ("name", "uid")}
