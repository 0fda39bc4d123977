"""A stage on a virtual clock. A container's variables say how it behaves; the rest is the real code.

CRASH=text    logs the text and exits after RUNS seconds (1), again and again
START=seconds is ready only after that long (2)
DATABASE=url  crashes unless that host is a Service here
"""

import json
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlsplit

from bot.diagnosis.redaction import Redactor
from bot.diagnosis.symptoms import find_symptoms
from bot.diagnosis.view import ClusterView
from bot.domain.applications import AppKey, Application
from bot.domain.candidates import Verdict
from bot.domain.resources import ResourceId
from bot.domain.stages import RefusedError
from bot.domain.symptoms import LogExcerpt
from bot.phases.rehearse import rehearse
from bot.rehearsal.recollections import Recollection
from bot.rehearsal.scenes import Clock
from bot.rehearsal.trials import Trial
from tests.monitor.world import START, World, at, crashed, run, running, state, waiting

BACK_OFF = 10


class Theatre:
    """A namespace, its cluster and its pool."""

    def __init__(self, namespace="spare-1", outside=()):
        self.namespace, self.environment, self.outside = namespace, self, outside
        self.seconds, self.applied, self.history = 0, {}, []
        self._since, self._logs, self._seen = {}, {}, None
        self.clock = Clock(lambda: START + timedelta(seconds=self.seconds), self.sleep)

    def sleep(self, seconds):
        self.seconds += seconds
        self._seen = None

    @contextmanager
    def stage(self):
        yield self

    def apply(self, manifest):
        id_, spec = ResourceId.of(manifest, self.namespace), manifest.get("spec", {})
        old = self.applied.get(id_, {}).get("spec", {})
        if id_.kind == "Deployment" and old and old["selector"] != spec["selector"]:
            raise RefusedError(f'Deployment.apps "{id_.name}" is invalid: spec.selector: field is immutable')
        if old.get("template") != spec.get("template"):
            self._since[id_] = int(self.seconds)
        self.applied[id_], self._seen = manifest, None
        self.history.append((self.seconds, str(id_)))

    def delete(self, resource):
        self.applied.pop(resource, None)
        self._seen = None

    def run_python(self, source, argument, seconds, pod=None):
        plan = json.loads(argument or "{}")
        if "addresses" in plan:
            dialled = (address.rsplit(":", 1) for address in plan["addresses"])
            return json.dumps(
                ["" if self._answers(host, int(port)) else "Connection refused" for host, port in dialled]
            )
        return json.dumps([self._reading(check) for check in plan.get("checks", ())])

    def objects(self, group, kind, namespace):
        self._seen = self._seen or self._world()
        found = json.dumps(self._seen.objects(group, kind, "shop"))
        return json.loads(found.replace('"namespace": "shop"', f'"namespace": "{namespace}"'))

    def logs(self, namespace, pod, container, *, previous):
        return self._logs.get(pod, "")

    def view(self):
        app = Application(key=AppKey("argocd", "shop"), sources=(), namespace="shop", resources=(*self.applied,))
        return ClusterView(app, self)

    def _reading(self, check):
        step = check["steps"][0]
        servers = self._answers(step["service"], step["port"])
        passed = bool(servers) and not (step["protocol"] == "http" and "ERRORS" in _variables(servers[0]))
        detail = "answered 500" if servers else "Connection refused"
        facts = {"service": step["service"], "answered": bool(servers), "detail": detail}
        return {"check": check["name"], "passed": passed, **({} if passed else facts)}

    def _answers(self, host, port):
        service = self._service(host)
        ports = [each["targetPort"] for each in service["ports"] if each["port"] == port] if service else []
        return self._behind(service) if ports in (["http"], [8080]) else []

    def _service(self, host):
        name, _, within = host.partition(".")
        found = self.applied.get(ResourceId("", "Service", within.partition(".")[0] or self.namespace, name))
        return found and found["spec"]

    def _behind(self, service):
        return [
            manifest
            for id_, manifest in self.applied.items()
            if id_.kind == "Deployment" and manifest["spec"].get("replicas", 1) and self._status(id_)[0]["ready"]
            if service["selector"].items() <= manifest["spec"]["template"]["metadata"]["labels"].items()
        ]

    def _status(self, id_):
        """Of its container, with its log."""
        variables, since = _variables(self.applied[id_]), self._since[id_]
        age, lasts = self.seconds - since, int(variables.get("RUNS", 1))
        for reference in (value["secretKeyRef"] for value in variables.values() if isinstance(value, dict)):
            secret = self.applied.get(ResourceId("", "Secret", self.namespace, reference["name"]), {})
            if reference["key"] not in secret.get("data", {}):
                return waiting("CreateContainerConfigError", f"couldn't find key {reference['key']}", name="main"), ""
        host = urlsplit(variables.get("DATABASE", "")).hostname
        log = variables.get("CRASH") or (
            "" if not host or host in self.outside or self._service(host) else "Error: no db"
        )
        tries, into = divmod(int(age), lasts + BACK_OFF) if log else (0, age)
        began = since + tries * (lasts + BACK_OFF)
        if log and into >= lasts:
            return crashed(tries + 1, run(began, began + lasts), name="main"), log
        last = run(began - lasts - BACK_OFF, began - BACK_OFF) if tries else None
        return running(began, ready=into >= int(variables.get("START", 2)), restarts=tries, last=last, name="main"), log

    def _world(self):
        world = World()
        for id_, manifest in self.applied.items():
            spec = manifest.get("spec", {})
            if id_.kind == "Deployment":
                self._add_deployment(world, id_, spec)
            elif id_.kind == "Job":
                ending = "Failed" if "CRASH" in _variables(manifest) else "Complete"
                conditions = [state(ending)] if self.seconds - self._since[id_] >= 3 else []
                world.add("Job", id_.name, spec=spec, status={"conditions": conditions, "active": 1})
            elif id_.kind == "Service":
                world.add("Service", id_.name, spec={"clusterIP": "10.0.0.1", **spec})
                labels = {"labels": {"kubernetes.io/service-name": id_.name}}
                world.add(
                    "EndpointSlice", id_.name, None, labels, ports=[{}], endpoints=[{} for _ in self._behind(spec)]
                )
            elif id_.kind != "Secret":
                world.add(id_.kind, id_.name, **{key: manifest[key] for key in ("data", "spec") if key in manifest})
        return world

    def _add_deployment(self, world, id_, spec):
        (status, log), wanted, template = self._status(id_), spec.get("replicas", 1), spec["template"]
        counts = dict.fromkeys(("replicas", "updatedReplicas"), wanted)
        counts |= dict.fromkeys(("readyReplicas", "availableReplicas"), wanted * status["ready"])
        live = world.add("Deployment", id_.name, None, {"generation": 1}, spec=spec, status=counts)
        live["status"]["observedGeneration"] = 1
        if wanted:
            name = f"{id_.name}-{self._since[id_]}"
            pod = world.pod(status, world.replica_set(live), name=name, spec=template["spec"], **template["metadata"])
            ready_at = self._since[id_] + int(_variables(self.applied[id_]).get("START", 2)) * status["ready"]
            pod["status"]["conditions"][1]["lastTransitionTime"] = at(ready_at)
            self._logs[name] = log


def _variables(manifest):
    variables = manifest["spec"]["template"]["spec"]["containers"][0]["env"]
    return {each["name"]: each.get("value") or each.get("valueFrom") for each in variables}


def incident(broken, candidate, healthy=None, *, also=(), after=100, outside=(), **more):
    """A trial with the symptoms and logs that the broken revision has in a production of its own."""
    production = Theatre("shop", outside)
    for manifest in (*broken.values(), *also):
        production.apply(manifest)
    production.sleep(after)
    view = production.view()
    symptoms = find_symptoms(view, production.clock.now())
    logs = [
        LogExcerpt(
            resource=s.resource, container="main", previous=True, text=production.logs("", s.pod, "", previous=1)
        )
        for s in symptoms
    ]
    return Trial(view, Redactor(), candidate, broken, healthy, **{"symptoms": symptoms, "logs": logs, **more})


class Outcome:
    def __init__(self, trial, theatre=None, recollection=None):
        self.theatre = theatre = theatre or Theatre()
        self.results = rehearse(trial, theatre, recollection or Recollection(), theatre.clock)
        self.level = Verdict(commit="", results=tuple(self.results)).level
        self.text = " ".join(json.dumps(result.model_dump()) for result in self.results)
        self.seconds = theatre.seconds

    def __repr__(self):
        return f"{self.level} after {self.seconds} s: {self.text}"
