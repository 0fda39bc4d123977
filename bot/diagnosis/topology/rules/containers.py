"""What is wrong within one pod: images, mounts, and ports that two containers take."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from bot.diagnosis.topology.fields import Field
from bot.diagnosis.topology.flaws import Flaw, listed, suggesting
from bot.diagnosis.topology.graph import Topology
from bot.diagnosis.topology.live import Live, is_ready
from bot.diagnosis.topology.spelling import Spelling, only
from bot.diagnosis.topology.workloads import Workload

_COMPONENT = r"[a-z0-9]++(?:(?:\.|__?|-++)[a-z0-9]++)*+"
_IMAGE = re.compile(
    rf"(?:(?:[\w.\-]++|\[[0-9a-fA-F:]++])(?::[0-9]++)?/)?{_COMPONENT}(?:/{_COMPONENT})*+"
    r"(?::\w[\w.\-]{0,127})?(?:@[\w+.\-]++:[0-9a-fA-F]{32,})?",
    re.ASCII,
)
_PLACEHOLDER = re.compile(r"\$|\{|<(?!nil>|no value>)|://|^[^:]*[A-Z]{3}")
_FLOAT_TAG = re.compile(r"(.+):([0-9](?:\.[0-9]+)?e\+[0-9]{2})")


def flaws(topology: Topology) -> Iterator[Flaw]:
    for workload in topology.inventory.workloads.values():
        for container in workload.containers:
            yield from _invalid_image(container.at("image"))
        yield from _unknown_volumes(workload)
        yield from _shared_ports(workload)


def _invalid_image(field: Field) -> Iterator[Flaw]:
    image = field.text()
    if not image.strip() or _IMAGE.fullmatch(image):
        return
    shown = re.sub(r"^.*@(?!sha)", "", image)  # Someone may have put a registry's login there.
    if number := _FLOAT_TAG.fullmatch(image):
        message = f"{shown} is no valid image name: the tag was read as a number, so quote it"
        yield Flaw("image", field, message, is_proven=True, fix=field.becomes(f"{number[1]}:{int(Decimal(number[2]))}"))
    elif _PLACEHOLDER.search(image):
        yield Flaw("image", field, f"{shown} is no valid image name until something fills it in")
    else:
        yield Flaw("image", field, f"{shown} is no valid image name", is_proven=True)


def _unknown_volumes(workload: Workload) -> Iterator[Flaw]:
    volumes = {volume.text("name"): volume for volume in workload.pod.each("volumes")}
    claims = workload.root.each("spec", "volumeClaimTemplates")
    known = [*volumes, *(claim.text("metadata", "name") for claim in claims)]
    mounts = [mount for each in workload.containers for mount in each.each("volumeMounts") + each.each("volumeDevices")]
    mounted = {mount.text("name") for mount in mounts}
    for mount in mounts:
        if (name := mount.text("name")) in volumes:
            yield from _unknown_file(mount.at("subPath"), volumes[name])
        elif name and name not in known:
            meant = Spelling(known).typo(name) or only(set(known) - mounted)
            message = f"the pod has no volume {name}" + (suggesting(meant) or f"; it has {listed(known)}")
            yield Flaw("mount", mount.at("name"), message, True, mount.at("name").becomes(meant) if meant else None)


def _unknown_file(sub_path: Field, volume: Field) -> Iterator[Flaw]:
    """A volume with `items` holds those files alone."""
    files = [item.text("path") for source in ("configMap", "secret") for item in volume.each(source, "items")]
    wanted = sub_path.text().removeprefix("./").rstrip("/")
    if files and wanted and not any(f"{file.removeprefix('./')}/".startswith(f"{wanted}/") for file in files):
        meant = Spelling(files).typo(wanted) or only(files)
        message = f"volume {volume.text('name')} has no file {wanted}; it has {listed(files)}"
        yield Flaw("mount", sub_path, message, is_proven=True, fix=sub_path.becomes(meant) if meant else None)


def _shared_ports(workload: Workload) -> Iterator[Flaw]:
    owners: dict[tuple[int | None, str], Field] = {}
    for container in workload.servers:
        for port in container.each("ports"):
            number = port.number("containerPort")
            owner = owners.setdefault((number, port.text("protocol") or "TCP"), container)
            if number and owner is not container:
                message = f"containers {owner.text('name')} and {container.text('name')} both take port {number}"
                is_met = partial(_runs, workload)
                yield Flaw("port-clash", port.at("containerPort"), message, is_proven=True, is_met=is_met)


def _runs(workload: Workload, live: Live) -> bool | None:
    """Whether these containers are ready side by side, so that one of them only declares the port."""

    def ports(of: Workload) -> set[tuple[str, str]]:
        return {(each.text("name"), port.text("containerPort")) for each in of.servers for port in each.each("ports")}

    def is_steady(pod: Workload) -> bool:
        return is_ready(pod) and not any(
            each.number("restartCount") for each in pod.root.each("status", "containerStatuses")
        )

    return live.any_pod_of(workload, lambda pod: is_steady(pod) and ports(pod) >= ports(workload))
