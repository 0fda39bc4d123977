"""What a rule can be about. Each kind turns a rendering into small values, so that rules stay short."""

from bot.policy.subjects import access, manifests, pods, settings
from bot.policy.subjects.scene import Kind

KINDS: dict[str, Kind] = {
    "resource": Kind(manifests.resources, {}),
    "field": Kind(manifests.fields, None, ("path", "raised_before")),
    "setting": Kind(settings.settings, "", ("name", "source", "renamed")),
    "container": Kind(pods.containers, {}, ("name",)),
    "command": Kind(pods.commands, ""),
    "image": Kind(pods.images, pods.image_parts(""), ("name", "origins")),
    "probe": Kind(pods.probes, pods.NO_PROBE, ("name",)),
    "pod": Kind(pods.pods, pods.NO_POD),
    "service": Kind(access.services, access.NO_SERVICE, ("namesakes",)),
    "grant": Kind(access.grants, {}),
    "opening": Kind(access.openings, {}, ("had_ports",)),
}
