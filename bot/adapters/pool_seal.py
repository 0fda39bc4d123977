"""Whether a namespace of the pool is sealed. Its policy says that it should be; only the canary shows that it is."""

import json
import time

from bot.adapters.pool_cluster import PoolCluster
from bot.adapters.pool_stage import POLL_SECONDS, NamespaceStage
from bot.domain.stages import RUNNER, NoRehearsalError
from bot.domain.values import Json, dig

POLICY = "sdo-seal"
CANARY_SECONDS = 60  # Two lookups that get no answer take this long at most.
REINSTALL = "Install or upgrade SDO's chart; see docs/pool.md."


class Seal:
    def __init__(self, cluster: PoolCluster, namespace: Json) -> None:
        """Refuses a namespace that the chart did not make: one that was labelled by mistake must not be wiped."""
        self._cluster, self.name = cluster, namespace["metadata"]["name"]
        notes = dig(namespace, "metadata", "annotations", default={})
        self.image, self._witness = notes.get("sdo-bot/image", ""), notes.get("sdo-bot/witness", "")
        if not (self.image and self._witness):
            raise NoRehearsalError(
                f"{self.name} has the pool's label, but SDO's chart did not make it. Remove the label."
            )
        if dig(namespace, "metadata", "labels", "pod-security.kubernetes.io/enforce") not in ("baseline", "restricted"):
            raise NoRehearsalError(f"{self.name} does not enforce Pod Security. {REINSTALL}")
        self._version = self._policy_version()

    def witness(self, patience: float) -> str:
        """The address of a pod outside the seal that answers, and itself reaches the API server."""
        deadline = time.monotonic() + patience
        while True:
            for pod in self._cluster.objects("", "Pod", self._witness):
                conditions = {each["type"]: each["status"] for each in dig(pod, "status", "conditions", default=[])}
                if conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]:
                    return str(pod["status"]["podIP"])
            if time.monotonic() > deadline:
                raise NoRehearsalError(
                    "The pool's witness is not ready, so a blocked canary would prove nothing. "
                    f"See `kubectl describe pods --namespace {self._witness}`."
                )
            time.sleep(5 * POLL_SECONDS)

    def require_unchanged(self) -> None:
        if self._policy_version() != self._version:
            raise NoRehearsalError(f"The NetworkPolicy of {self.name} changed during the rehearsal.")

    def prove(self, stage: NamespaceStage) -> None:
        """Waits for the canary that started with the stage."""
        report = self._report(stage)
        if report["reached"]:
            raise NoRehearsalError(
                f"A canary in {self.name} reached {' and '.join(report['reached'])}, so a rehearsal could reach "
                "production. Use a network plugin that enforces NetworkPolicy from a pod's start, or set "
                "SDO_POOL_KUBECONFIG to a cluster that has one."
            )
        if not report["dns"]:
            raise NoRehearsalError(
                f"Pods in {self.name} cannot use the cluster's DNS. Name its servers in the chart's `pool.dns`."
            )

    def _report(self, stage: NamespaceStage) -> Json:
        deadline = time.monotonic() + CANARY_SECONDS
        while time.monotonic() < deadline:
            stage.await_runner(RUNNER)
            printed = self._cluster.logs(self.name, RUNNER, "python", previous=False)
            for line in printed.splitlines():
                if line.startswith('{"reached"') and line.endswith("}"):
                    return dict(json.loads(line))
            time.sleep(POLL_SECONDS)
        raise NoRehearsalError(f"The canary in {self.name} gave no answer. Check the chart's `pool.dns`.")

    def _policy_version(self) -> str:
        found = self._cluster.objects("networking.k8s.io", "NetworkPolicy", self.name)
        policies = {policy["metadata"]["name"]: policy for policy in found}
        if (seal := policies.pop(POLICY, None)) is None:
            raise NoRehearsalError(f"{self.name} lacks the NetworkPolicy {POLICY}. {REINSTALL}")
        # Policies add up, and the canary tries only two addresses.
        if openings := [name for name, policy in policies.items() if policy["spec"].get("egress")]:
            raise NoRehearsalError(f"The NetworkPolicy {openings[0]} opens a way out of {self.name}. Remove it.")
        return f"{seal['metadata']['uid']}/{seal['metadata']['generation']}"
