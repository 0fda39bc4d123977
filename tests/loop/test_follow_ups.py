"""Fixes that a merge alone does not bring about."""

from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.phases import monitor

MIGRATE = "manifests/migrate.yaml"
HOOK = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: PostSync}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "localhost:5000/shop:1.0.0", args: [upgrade]}]
"""


def test_a_mended_hook_is_not_confirmed_until_it_has_run(world):
    world.commit("Migrate after each sync", files={MIGRATE: HOOK})
    world.settle()
    world.commit("Rename the step", (MIGRATE, "[upgrade]", "[upgarde]"))
    world.show("healthy")
    failures = ((ResourceId("batch", "Job", "shop", "migrate"), "No step is called upgarde"),)
    failed = world.cluster.frame.application.operation.but(phase="Failed", failures=failures)
    world.change_app(operation=failed)
    world.reconcile()
    (pull,) = world.threads
    assert "Be ready to run `argocd app sync argocd/shop`" in pull.body

    world.forge.merge(pull.ref)
    world.change_app(revisions=(world.git("rev-parse", "main"),))
    world.reconcile()
    world.wait(120)
    world.reconcile()
    assert world.incident.stage == "merged"
    assert "starts no sync: `argocd app sync argocd/shop`" in world.comments(pull)[-1]

    world.settle()
    assert world.incident.outcome == "repaired"


def test_a_pod_that_never_ran_the_fix_does_not_count_against_it(world, monkeypatch):
    world.mistype_redis()
    world.reconcile()
    world.forge.merge(world.threads[0].ref)
    world.show("healthy")
    message = "Run: kubectl delete pod cart-0 -n shop. It shows: Error, exit code 1"
    stuck = Symptom(ailment=Ailment.STUCK_POD, resource=world.incident.symptoms[0].resource, message=message)
    with monkeypatch.context() as patch:
        patch.setattr(monitor, "find_symptoms", lambda *_: [stuck])
        world.reconcile()
        world.wait(600)
        world.reconcile()
    (pull,) = world.threads
    assert world.comments(pull)[-1].endswith("An old pod keeps this fix out. Run: kubectl delete pod cart-0 -n shop.")

    world.settle()
    assert [proposal.outcome for proposal in world.incident.proposals] == ["cured"]
