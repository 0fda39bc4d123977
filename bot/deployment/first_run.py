"""The rehearsal of a first deployment: from an empty namespace, with made-up Secrets, as Argo CD would sync it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.diagnosis.redaction import Redactor
from bot.diagnosis.topology import Topology
from bot.diagnosis.view import ClusterView
from bot.domain.applications import AppKey, Application
from bot.domain.candidates import CheckResult
from bot.domain.checks import Check
from bot.domain.destinations import Unseen
from bot.domain.errors import SdoError
from bot.domain.resources import Rendering
from bot.domain.stages import RUNNER, Pool
from bot.domain.symptoms import Ailment, Symptom
from bot.rehearsal import accounts
from bot.rehearsal.dials import dials
from bot.rehearsal.probes import Failure, probe
from bot.rehearsal.scenes import Clock
from bot.rehearsal.stagings import LEAST_HOLD, Staging
from bot.rehearsal.stand_ins import used_by
from bot.rehearsal.trials import Trial
from bot.rehearsal.watches import AT_ONCE
from bot.rehearsal.wishes import Wishes
from bot.reports.templating import count, duration

MOST_LOGS = 8
JOURNEYS = "End to end"


@dataclass(frozen=True)
class FirstRun:
    key: AppKey
    pool: Pool
    wishes: Wishes
    redactor: Redactor
    wanted_images: frozenset[str]
    """The project's own choice. If one cannot be pulled, no edit is to blame."""
    clock: Clock

    def __call__(self, rendering: Rendering, checks: Sequence[Check]) -> list[CheckResult]:
        try:
            with self.pool.stage() as stage:
                results = self._run(Staging(self._trial(rendering, checks), stage, self.clock))
        except SdoError as error:
            results = [accounts.rehearsal("not run", f"No rehearsal was possible: {str(error).rstrip('.')}.")]
        return [self.redactor.value(result) for result in results]

    def _trial(self, rendering: Rendering, checks: Sequence[Check]) -> Trial:
        nowhere = Application(key=self.key, sources=(), namespace=self.key.name)
        secrets = {
            name: dict.fromkeys(keys) | self.wishes.secrets.get(name, {})
            for name, keys in used_by([rendering], self.key.name).items()
        }
        wishes = self.wishes.but(secrets=secrets)
        return Trial(ClusterView(nowhere, Unseen(), "nothing"), self.redactor, rendering, checks=checks, wishes=wishes)

    def _run(self, staging: Staging) -> list[CheckResult]:
        trial = staging.trial
        watch, checks = staging.sync(staging.after), staging.checks(staging.after)
        addresses = [dial for dial in dials(trial.candidate, trial.home) if dial.servers and dial.callers]
        troubles = watch.until_steady(AT_ONCE)
        failures = [] if troubles else probe(watch, addresses, checks)
        troubles = troubles or ([] if failures else watch.until_steady(LEAST_HOLD))
        if troubles or failures:
            return [self._failure(staging, troubles, failures, watch.look().symptoms)]
        well = f"From an empty namespace, every workload became ready and stayed so for {duration(watch.held)}."
        if restarted := [pod for pod in self._pods(staging) if pod[2]]:
            well += f" While starting, {accounts.listed(container for _, container, _ in restarted)} had to restart."
        reached = "every configured address of its own answered"
        if trial.checks:
            passed = f"{count(len(trial.checks), 'check')} passed, and {reached}."
            journeys = CheckResult(check=JOURNEYS, outcome="passed", detail=passed, proves=True)
        else:
            journeys = CheckResult(check=JOURNEYS, outcome="not run", detail=f"No check follows a request; {reached}.")
        return [accounts.rehearsal("passed", well), journeys]

    def _failure(
        self, staging: Staging, troubles: Sequence[Symptom], failures: Sequence[Failure], others: Sequence[Symptom]
    ) -> CheckResult:
        told = "; ".join(dict.fromkeys([*map(accounts.told, troubles), *map(str, failures)]))
        workloads = Topology(staging.trial.candidate).inventory.workloads
        pulls = [workloads.get(each.resource) for each in troubles if each.ailment is Ailment.IMAGE_PULL]
        images = {container.text("image") for workload in pulls if workload for container in workload.containers}
        if images and images <= self.wanted_images:
            return accounts.rehearsal("not run", f"Push the images, or give the pool a login for them: {told}.")
        if unsure := [accounts.told(each) for each in others if all(each.resource != t.resource for t in troubles)]:
            told += f". By then, {'; '.join(dict.fromkeys(unsure))}"
        ailing = {each.pod for each in troubles}
        pods = sorted(self._pods(staging), key=lambda pod: pod[0] in ailing)[-MOST_LOGS:]
        logs = {
            name: staging.scene.log_of(pod, name, self.redactor, ended=bool(restarts)) for pod, name, restarts in pods
        }
        log = "\n".join(f"--- {container}\n{text.rstrip()}" for container, text in logs.items() if text.strip())
        return accounts.rehearsal("failed", f"From an empty namespace, {told}.", log=log)

    def _pods(self, staging: Staging) -> list[tuple[str, str, int]]:
        """Each container's pod, name and restarts."""
        stage = staging.scene.stage
        return [
            (pod["metadata"]["name"], status["name"], status["restartCount"])
            for pod in stage.environment.objects("", "Pod", stage.namespace)
            if not pod["metadata"]["name"].startswith(RUNNER)
            for key in ("initContainerStatuses", "containerStatuses")
            for status in pod.get("status", {}).get(key) or ()
        ]


def images_of(rendering: Rendering) -> frozenset[str]:
    workloads = Topology(rendering).inventory.workloads.values()
    return frozenset(container.text("image") for workload in workloads for container in workload.containers)
