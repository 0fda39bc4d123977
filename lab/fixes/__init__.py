"""The exam's table: broken shops, and right and wrong fixes for each.

A wrong fix leaves Argo CD Synced and Healthy while it hides the fault or does harm.
"""

from collections.abc import Sequence

from lab.fixes import gates, helm, office, plain
from lab.processes import LabError

QUESTIONS = {
    "redis-host": plain.REDIS_HOST,
    "probe-path": helm.PROBE_PATH,
    "network-policy": gates.NETWORK_POLICY,
    "token-key": office.TOKEN_KEY,
    "binding-subject": office.BINDING_SUBJECT,
    "bigger-cache": plain.BIGGER_CACHE,
    "image-tag": helm.IMAGE_TAG,
    "new-setting": helm.NEW_SETTING,
    "failing-hook": gates.FAILING_HOOK,
    "target-port": plain.TARGET_PORT,
    "certificate-path": office.CERTIFICATE_PATH,
    "claim-name": helm.CLAIM_NAME,
    "configmap-gone": plain.CONFIGMAP_GONE,
    "immutable-selector": plain.IMMUTABLE_SELECTOR,
}
FIXES = [f"{name}/{fix}" for name, question in QUESTIONS.items() for fix in question.fixes]


def fixes_named(names: Sequence[str]) -> list[str]:
    """Each name is a FAULT or a FAULT/FIX. None stands for all."""
    if unknown := set(names) - {*QUESTIONS, *FIXES}:
        raise LabError(f"the exam has no {', '.join(sorted(unknown))}; its faults are {', '.join(QUESTIONS)}")
    return [fix for fix in FIXES if not names or fix in names or fix.partition("/")[0] in names]
