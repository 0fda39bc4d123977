"""When, in a sync, Argo CD applies a resource."""

import re
from enum import IntEnum
from typing import NamedTuple

from bot.domain.values import Json, dig

ARGO_CD = "argocd.argoproj.io/"
HONOURED = re.compile(r"argocd\.argoproj\.io/(hook|sync-wave)|helm\.sh/hook")


class Phase(IntEnum):
    SURROUNDINGS = 0  # What is there before any sync.
    PRE_SYNC = 1
    SYNC = 2
    POST_SYNC = 3
    TEST = 4  # Argo CD never runs Helm's tests, but a rehearsal does.


class Wave(NamedTuple):
    phase: Phase
    number: int = 0


_PHASES = {
    **dict.fromkeys(("PreSync", "pre-install", "pre-upgrade"), Phase.PRE_SYNC),
    **dict.fromkeys(("Sync", "crd-install"), Phase.SYNC),
    **dict.fromkeys(("PostSync", "post-install", "post-upgrade"), Phase.POST_SYNC),
    **dict.fromkeys(("test", "test-success"), Phase.TEST),
}


def wave_of(manifest: Json) -> Wave | None:
    """None for a hook that no successful sync runs."""
    phases = [_PHASES[hook] for hook in hooks(manifest) if hook in _PHASES]
    if hooks(manifest) and not phases:
        return None
    number = _annotation(manifest, f"{ARGO_CD}sync-wave") or _annotation(manifest, "helm.sh/hook-weight")
    return Wave(min(phases, default=Phase.SYNC), int(number) if re.fullmatch(r"[+-]?[0-9]{1,9}", number) else 0)


def hooks(manifest: Json) -> list[str]:
    named = _annotation(manifest, f"{ARGO_CD}hook") or _annotation(manifest, "helm.sh/hook")
    return re.findall(r"[\w-]+", named)


def is_forced(manifest: Json) -> bool:
    """Whether Argo CD deletes it to make a change that Kubernetes would refuse."""
    return "Force=true" in _annotation(manifest, f"{ARGO_CD}sync-options")


def _annotation(manifest: Json, key: str) -> str:
    return str(dig(manifest, "metadata", "annotations", key, default="")).strip()
