"""How each class of failure can be stopped before it is deployed."""

from typing import NamedTuple

from bot.domain.symptoms import Ailment, Symptom


class Prevention(NamedTuple):
    what: str
    title: str
    recommendation: str
    new_information: str = ""


BY_AILMENT = {
    Ailment.BROKEN_REFERENCE: Prevention(
        "A name, port or selector led nowhere",
        "Check references before a change is merged",
        "Run `sdo check` on pull requests, as a required check.",
        "Whether each name, port and selector still has its target, which no schema tells.",
    ),
    Ailment.IMAGE_PULL: Prevention(
        "An image could not be pulled",
        "Let only images that exist reach the manifests",
        "Have the build write the image's tag after its push, or have CI resolve each changed image in its registry.",
        "Whether the registry holds the image, which is otherwise first known when a node pulls it.",
    ),
    Ailment.OUT_OF_MEMORY: Prevention(
        "A container ran out of memory",
        "Set memory limits from measured use",
        "Take each limit from the workload's peak, with headroom, and size its heap or cache from that same value.",
    ),
    Ailment.UNSCHEDULABLE: Prevention(
        "A pod fitted no node",
        "Hold requests and placement against the nodes that exist",
        "Offer sizes and node pools as named presets, instead of free values in each manifest.",
    ),
    **dict.fromkeys(
        (Ailment.ERROR_CONDITION, Ailment.SYNC_FAILED),
        Prevention(
            "Argo CD could not render or apply a change",
            "Render and dry-run each change before it is merged",
            "Render each pull request as Argo CD would, and pass the result to `kubectl apply --dry-run=server`.",
            "Whether the API server would take the change, which is otherwise first known at the sync.",
        ),
    ),
}
BAD_REPAIRS = Prevention(
    "SDO's fix was rejected, was taken back or did not work",
    "Tell SDO what its failed repairs had in common",
    "Put what SDO must not do in policies/rules.yaml, and what its judge missed in the application's checks.yaml.",
)


def rehearsing(symptom: Symptom) -> Prevention:
    return Prevention(
        f"The same error was behind “{symptom.headline}”",
        f"Catch it before the merge when {symptom.headline}",
        "Remove the cause that these incidents share, such as a setting with no default or a value kept in two "
        "places. Failing that, run `sdo judge` on pull requests, which deploys a copy.",
        "Whether the changed pods start, which no reading of the manifests tells.",
    )
