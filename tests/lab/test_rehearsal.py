"""Rehearsals on the real cluster, through `sdo`. The applications break, and are judged, side by side."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import yaml

from lab import gitea, gitops, sites
from lab.faults import CART
from lab.forms import FOLDER
from lab.github import GiteaPerson
from lab.processes import wait_until
from lab.sdo import Sdo

pytestmark = pytest.mark.lab
REDIS = "manifests/redis.yaml"
MISTYPED = ("-m, shop.cart]", "-m, shop.kart]")
EXTERNAL_SECRETS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: externalsecrets.external-secrets.io}
spec:
  group: external-secrets.io
  scope: Namespaced
  names: {kind: ExternalSecret, plural: externalsecrets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
"""
# No controller runs here, so the test plays it: the status and the Secret are its work.
EXTERNAL_SECRET = """
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: database}
spec:
  data: [{secretKey: password, remoteRef: {key: production/database}}]
status:
  conditions: [{type: Ready, status: "True", message: synced}]
"""
PASSWORD = """            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: database, key: password}}
            - name: CART_TTL_SECONDS"""


class Carts:
    """The shop's cart service alone, as an application that has been healthy."""

    def __init__(self, lab, name, files):
        self.lab, self.name, server = lab, name, gitea.Gitea(lab)
        self.copy = gitops.WorkingCopy(lab, server.create_repository(name))
        server.add_bot(name)
        self.dev = GiteaPerson(gitea.URL, server.tokens["dev"], f"dev/{name}")
        self.sdo = Sdo(lab, **sites.gitea_settings(lab))
        for path, text in files.items():
            self.copy.write(path, text)
        self.copy.commit_and_push("Keep carts")
        gitops.create_application(lab, name, self.copy.remote_url, "manifests", name)
        gitops.wait_healthy(lab, name, self.copy.head)

    def mistype(self):
        self.copy.replace(CART, *MISTYPED)
        self.copy.replace(CART, '"900"', '"3600"')
        self.copy.commit_and_push("Keep carts for longer")
        gitops.refresh(self.lab, self.name)
        events = partial(self.lab.kubectl, "get", "events", f"--namespace={self.name}")
        wait_until(lambda: "Back-off restarting" in events(), "cart to crash", pause=1)

    def ask(self, *args):
        done = self.sdo.run(*args, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def repair(self):
        self.mistype()
        result = self.ask("repair", self.name)
        comments = [comment["body"] for comment in self.dev.comments(result["pull_request"])]
        return result, "\n".join(comments), self.dev.pulls()


def shop_file(path):
    return (FOLDER / path).read_text()


def right_fix(lab):
    return Carts(lab, "carts-right", {path: shop_file(path) for path in (CART, REDIS)}).repair()


def wrong_fix(lab):
    carts = Carts(lab, "carts-wrong", {path: shop_file(path) for path in (CART, REDIS)})
    carts.mistype()
    carts.copy.git("switch", "--create", "guess")
    carts.copy.replace(CART, "shop.kart]", "shop.carts]")
    carts.copy.commit_and_push("Spell the module right")
    number = carts.dev.open_pull("guess", "Spell the module right")
    return carts.ask("judge", str(number), "--repository", "dev/carts-wrong")


def outside_database(lab):
    lab.apply(yaml.safe_load(EXTERNAL_SECRETS))
    for namespace in ("database", "carts-outside"):
        lab.kubectl("create", "namespace", namespace)
    lab.kubectl("apply", "--namespace=database", f"--filename={FOLDER / REDIS}")
    lab.kubectl("create", "secret", "generic", "database", "--namespace=carts-outside", "--from-literal=password=real")
    cart = shop_file(CART).replace("value: redis:6379", "value: redis.database.svc:6379")
    cart = re.sub(r"(?s)      initContainers:.*?(?=      containers:)", "", cart)
    cart = cart.replace("            - name: CART_TTL_SECONDS", PASSWORD)
    lab.kubectl("rollout", "status", "deployment/redis", "--namespace=database")
    result, verdict, pulls = Carts(
        lab, "carts-outside", {CART: cart, "manifests/secret.yaml": EXTERNAL_SECRET}
    ).repair()
    # The API server counts every write, so this tells even of one that has been wiped since.
    written = re.findall(
        r'(?m)^apiserver_request_total{.*"externalsecrets".*verb="(?:POST|APPLY)".*} (\d+)', metrics(lab)
    )
    return result, verdict, pulls, sum(map(int, written))


def metrics(lab):
    return "\n".join(line for line in lab.kubectl("get", "--raw=/metrics").splitlines() if 'dry_run=""' in line)


@pytest.fixture(scope="module")
def stories(pooled_lab):
    with pooled_lab.network(), ThreadPoolExecutor() as threads:
        yield {story: threads.submit(story, pooled_lab) for story in (outside_database, right_fix, wrong_fix)}
    for name in ("carts-right", "carts-wrong", "carts-outside"):
        gitops.delete_application(pooled_lab, name, wait=False)
    pooled_lab.kubectl("delete", "namespace/database", "crd/externalsecrets.external-secrets.io", "--wait=false")


def test_a_fix_that_cures_the_crash_is_verified(stories):
    result, verdict, _ = stories[right_fix].result()
    assert (result["outcome"], result["verdict"]) == ("proposed", "verified"), verdict
    assert "Deployment/cart is crash-looping" in verdict


def test_a_wrong_fix_fails_with_the_log_that_says_why(stories):
    result = stories[wrong_fix].result()
    (failed,) = (row for row in result["results"] if row["outcome"] == "failed")
    assert (result["verdict"], failed["check"]) == ("failed", "Rehearsal")
    assert "No module named shop.carts" in json.dumps(failed)


def test_an_outside_database_leaves_a_fix_unverified_and_no_external_secret_is_copied(stories):
    result, verdict, pulls, external_secrets = stories[outside_database].result()
    assert (result["outcome"], result["verdict"]) == ("proposed", "unverified"), verdict
    assert [pull.get("draft", False) for pull in pulls] == [False]
    assert "earlier attempt" not in verdict
    assert "redis.database.svc" in verdict
    assert external_secrets == 1  # Argo CD's own, in production.
