"""Pods, their containers, and what those run."""

import re
from collections.abc import Iterator

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.selectors import Selector
from bot.domain.values import Json
from bot.policy.subjects.scene import Pod, Scene, Subject

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
NO_PROBE: Json = {**dict.fromkeys(("handler", "path", "host", "port", "command"), ""), "seconds": 0} | dict.fromkeys(
    ("foreign", "like_liveness"), False
)
NO_POD: Json = {"volumes": [], "isolated": [], "account": "", "borrows_rights": False}


def containers(scene: Scene) -> Iterator[Subject]:
    for owner, _, container in scene.containers:
        name = owner[1]
        yield Subject((owner[0], ""), f"container `{name}`", container.value, {"name": name}, key=name)


def commands(scene: Scene) -> Iterator[Subject]:
    for owner, _, container in scene.containers:
        yield Subject(owner, "command", " ".join(container.texts("command") + container.texts("args")))
    for root in scene.changed:
        for key, script in root.labels("data").items():
            if root.resource.kind == "ConfigMap" and (key.endswith(".sh") or script.startswith("#!")):
                yield Subject((root.resource, ""), f"script `{key}`", script, key=key)


def images(scene: Scene) -> Iterator[Subject]:
    for owner, _, container in scene.containers:
        yield Subject(owner, "image", image_parts(container.text("image")), {"name": owner[1]})
    for root in scene.changed:
        if image := root.text("spec", "image"):  # As most operators spell it.
            yield Subject((root.resource, ""), "image", image_parts(image), {"name": root.resource.name})


def image_parts(image: str) -> Json:
    rest, _, digest = image.partition("@")
    *folders, last = rest.split("/")
    name, _, tag = last.partition(":")
    if not (folders and re.search(r"[.:]|^localhost$", folders[0])):
        folders.insert(0, "docker.io")
    if folders == ["docker.io"]:
        folders.append("library")
    # On a public registry the host says nothing about who made an image; its first folder does.
    origin, repository = ("/".join(folders[:2]), "/".join([*folders, name])) if image else ("", "")
    return {"repository": repository, "origin": origin, "name": name, "tag": tag, "digest": digest}


def probes(scene: Scene) -> Iterator[Subject]:
    for owner, pod, container in scene.containers:
        others = [each for each in pod.containers if each.path != container.path]
        foreign = {port.text("containerPort") for each in others for port in each.each("ports")}
        foreign -= {port.text("containerPort") for port in container.each("ports")}
        for name in PROBES:
            if (probe := _probe(container.at(name)))["handler"]:
                same = probe["path"] == container.text("livenessProbe", "httpGet", "path") != ""
                probe |= {"foreign": probe["port"] in foreign, "like_liveness": same}
                yield Subject(owner, f"`{name}`", probe, {"name": name}, name)


def _probe(probe: Field) -> Json:
    handler = next((key for key in ("httpGet", "grpc", "exec", "tcpSocket") if probe.entries(key)), "")
    period = max(probe.number("periodSeconds") or 10, probe.number("timeoutSeconds") or 1)
    seconds = (probe.number("initialDelaySeconds") or 0) + period * (probe.number("failureThreshold") or 3)
    return {key: probe.text(handler, key) for key in ("path", "host", "port")} | {
        "handler": handler,
        "command": " ".join(probe.texts("exec", "command")),
        "seconds": seconds,
    }


def pods(scene: Scene) -> Iterator[Subject]:
    policies = [(policy, Selector.of(policy.at("spec", "podSelector"))) for policy in scene.of_kind("NetworkPolicy")]
    bindings = scene.of_kind("RoleBinding", "ClusterRoleBinding")
    bound = {subject.text("name") for binding in bindings for subject in binding.each("subjects")}
    for pod in scene.pods:
        isolated = {
            direction
            for policy, selector in policies
            if policy.resource.namespace == pod.id.namespace and selector.matches(pod.labels)
            for direction in directions(policy)
        }
        borrows = pod.account in bound and any(o.account == pod.account and o.id != pod.id for o in scene.pods)
        facts = {"volumes": _mounted(pod), "isolated": sorted(isolated), "account": pod.account}
        yield Subject((pod.id, ""), "", facts | {"borrows_rights": borrows}, key=pod.spec.path)


def directions(policy: Field) -> list[str]:
    return policy.texts("spec", "policyTypes") or ["Ingress", *(["Egress"] if policy.each("spec", "egress") else [])]


def _mounted(pod: Pod) -> list[str]:
    """The type of each volume that a container uses."""
    types = {
        volume.text("name"): next((key for key, _ in volume.entries().items() if key != "name"), "emptyDir")
        for volume in pod.spec.each("volumes")
    }
    for claim in pod.resource.each("spec", "volumeClaimTemplates"):
        types[claim.text("metadata", "name")] = "persistentVolumeClaim"
    uses = (use for each in pod.containers for key in ("volumeMounts", "volumeDevices") for use in each.each(key))
    return sorted(types[name] for name in {use.text("name") for use in uses} if name in types)
