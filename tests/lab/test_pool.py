"""The pool and SDO's account, as the real chart installs them."""

import json
import subprocess
import sys
import threading
import time

import pytest

from bot.adapters.pool import NamespacePool
from bot.adapters.pool_cluster import PoolCluster
from bot.domain.errors import TemporaryError
from bot.domain.resources import ResourceId
from bot.domain.stages import NoRehearsalError, RefusedError
from lab.images import PYTHON_IMAGE
from lab.layout import NODE_IP
from lab.pool import SIZE
from lab.processes import LabError, wait_until

pytestmark = pytest.mark.lab

FIRST, LAST, PRODUCTION = "sdo-rehearsal-1", f"sdo-rehearsal-{SIZE}", "pool-production"
CONNECT = """
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def reaches(address):
    with socket.socket() as connection:
        connection.settimeout(1.5)
        host, port = address.split(":")
        return connection.connect_ex((socket.gethostbyname(host), int(port))) == 0
print(*ThreadPoolExecutor().map(reaches, sys.argv[1].split()))
"""
CRASH = """
import json, os, sys
from bot.adapters.pool import NamespacePool, PoolCluster
with NamespacePool(PoolCluster(sys.argv[1]), lease_seconds=4).stage() as stage:
    for manifest in json.loads(sys.argv[2]):
        stage.apply(manifest)
    print(stage.namespace, flush=True)
    os._exit(1)
"""


def core(kind, name="web", metadata=None, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def pod(container=None, metadata=None, **spec):
    server = {"name": "web", "image": PYTHON_IMAGE, "args": ["-m", "http.server", "8080"], **(container or {})}
    server.setdefault("readinessProbe", {"tcpSocket": {"port": 8080}, "periodSeconds": 1})
    return core("Pod", "web", {"labels": {"app": "web"}, **(metadata or {})}, spec={"containers": [server], **spec})


def deployment():
    labels = {"app": "web"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod()["spec"]}}
    return core("Deployment", spec=spec) | {"apiVersion": "apps/v1"}


def service(metadata=None, **spec):
    ports = [{"port": 80, "targetPort": 8080}]
    return core("Service", "web", metadata, spec={"selector": {"app": "web"}, "ports": ports, **spec})


def claim(**spec):
    asked = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    return core("PersistentVolumeClaim", spec=asked | spec)


def as_sdo(lab, command, manifest=None):
    return lab.kubectl(f"--kubeconfig={lab.reader_kubeconfig}", *command.split(), input=json.dumps(manifest))


def contents(lab, namespace):
    kinds = "deployments,replicasets,pods,services,configmaps,secrets,persistentvolumeclaims"
    return set(lab.kubectl("get", kinds, f"--namespace={namespace}", "-o=name").split()) - {
        "configmap/kube-root-ca.crt"
    }


def await_wipes():
    for thread in threading.enumerate():
        if thread.name == "wipe":
            thread.join()


def impatient(lab, **options):
    return NamespacePool(PoolCluster(str(lab.reader_kubeconfig)), wait_seconds=0, **options)


@pytest.fixture(scope="module")
def production(pooled_lab):
    pooled_lab.apply(core("Namespace", PRODUCTION))
    wait_until(lambda: pooled_lab.kubectl("get", "serviceaccount/default", "-n", PRODUCTION), "the default account")
    for manifest in (pod(terminationGracePeriodSeconds=0), service(), core("Secret", stringData={"key": "made-up"})):
        pooled_lab.kubectl("create", f"--namespace={PRODUCTION}", "--filename=-", input=json.dumps(manifest))
    yield pooled_lab
    await_wipes()
    pooled_lab.kubectl("delete", "namespace", PRODUCTION, "--wait=false")


def test_a_rehearsal_reaches_itself_but_not_what_an_ordinary_pod_reaches(production, pool):
    outside = f"web.{PRODUCTION}:80 kubernetes.default:443 {NODE_IP}:3000"

    def from_an_ordinary_pod(targets):
        witness = ("deployment/witness", "--namespace=sdo-rehearsal-witness")
        return production.kubectl("exec", *witness, "--", "python3", "-c", CONNECT, targets).split()

    with pool.stage() as stage:
        stage.apply(deployment())  # With neither requests nor limits.
        stage.apply(service())
        wait_until(lambda: stage.run_python(CONNECT, "web:80", 10) == "True\n", "the rehearsal's own Service", 30)
        wait_until(lambda: from_an_ordinary_pod(outside) == ["True"] * 3, "production's Service", 30)

        assert stage.run_python(CONNECT, outside, 10).split() == ["False"] * 3
        assert from_an_ordinary_pod(f"web.{stage.namespace}:80") == ["False"]
    await_wipes()

    assert contents(production, stage.namespace) == set()


def test_a_stage_applies_deletes_and_runs_scripts(pool):
    with pool.stage() as stage:
        stage.apply(core("ConfigMap", "kept", {"namespace": PRODUCTION}, data={"a": "1", "b": "2"}))
        stage.apply(core("ConfigMap", "kept", data={"a": "3"}))
        stage.apply(core("ConfigMap", "gone"))
        for _ in range(2):
            stage.delete(ResourceId("", "ConfigMap", "", "gone"))
        found = {item["metadata"]["name"]: item for item in stage.environment.objects("", "ConfigMap", stage.namespace)}
        assert (found["kept"]["data"], "gone" in found) == ({"a": "3"}, False)

        text = "$(HOME) $$ é\n" * 20_000
        assert stage.run_python("import sys; print(sys.argv[1], end='')", text, 10) == text
        with pytest.raises(TemporaryError, match="ZeroDivisionError"):
            stage.run_python("1 / 0", "", 10)
        with pytest.raises(TemporaryError, match=r"took over 0\.1 s"):
            stage.run_python("import time; time.sleep(60)", "", 0.1)
        for manifest, reason in [
            (core("ConfigMap", data={"a": 1}), "expected string"),
            (service(ports=[{"port": 0}]), "must be between 1 and 65535"),
            (core("Endpoints"), "not of a kind"),
            (service() | {"apiVersion": "serving.knative.dev/v1"}, "not of a kind"),
        ]:
            with pytest.raises(RefusedError, match=reason):
                stage.apply(manifest)

    with pytest.raises(NoRehearsalError, match="is over"):
        stage.apply(core("ConfigMap"))


@pytest.mark.parametrize(
    "command",
    [
        f"-n {PRODUCTION} create configmap new",
        f"-n {PRODUCTION} delete pod web",
        f"-n {PRODUCTION} label service web a=b",
        f"-n {PRODUCTION} exec web -- python3 -V",
        f"-n {PRODUCTION} get secret web",
        f"-n {LAST} get secrets",
        f"-n {LAST} delete networkpolicy sdo-seal",
        f"-n {LAST} delete resourcequota sdo",
        f"-n {LAST} label limitrange sdo a=b",
        f"-n {LAST} create rolebinding new --clusterrole=sdo-rehearser --serviceaccount={LAST}:default",
        f"-n {LAST} create role new --verb=get --resource=pods",
        f"-n {LAST} create token default",
        "-n sdo-rehearsal-witness delete deployment witness",
        f"label namespace {LAST} pod-security.kubernetes.io/enforce-",
        f"label namespace {PRODUCTION} sdo-bot/pool=mine",
        "delete validatingadmissionpolicy sdo-rehearsal-pods",
    ],
)
def test_sdo_cannot_write_to_production_read_a_secret_or_alter_a_guard(production, command):
    with pytest.raises(LabError, match='User "system:serviceaccount:sdo:sdo" cannot'):
        as_sdo(production, command)


ELSEWHERE = {"topologyKey": "kubernetes.io/hostname", "namespaces": [PRODUCTION], "labelSelector": {}}
TOKEN = {"annotations": {"kubernetes.io/service-account.name": "default"}}
WAYS_OUT = {
    "node port": (service(type="NodePort"), "ClusterIP"),
    "load balancer": (service(type="LoadBalancer"), "ClusterIP"),
    "external name": (service(type="ExternalName", externalName=f"web.{PRODUCTION}"), "ClusterIP"),
    "external address": (service(externalIPs=[NODE_IP]), "externalIPs"),
    "annotation": (service({"annotations": {"external-dns.alpha.kubernetes.io/hostname": "a"}}), "annotation"),
    "endpoints": (core("Endpoints"), "cannot create"),
    "policy": (core("NetworkPolicy", spec={"egress": [{}]}) | {"apiVersion": "networking.k8s.io/v1"}, "cannot create"),
    "named volume": (claim(volumeName="volume-0"), "choose its volume"),
    "classless volume": (claim(storageClassName=""), "storageClasses"),
    "token": (core("Secret", "web", TOKEN, type="kubernetes.io/service-account-token"), "annotation"),
    "outlasting the wipe": (core("Secret", "web", {"labels": {"sdo-bot/keep": ""}}), "administrator"),
    "host network": (pod(hostNetwork=True), "PodSecurity"),
    "node's mount": (pod(volumes=[{"name": "v", "nfs": {"server": NODE_IP, "path": "/"}}]), "would mount"),
    "node's probe": (pod({"readinessProbe": {"tcpSocket": {"host": NODE_IP, "port": 3000}}}), "probe"),
    "second network": (pod(metadata={"annotations": {"k8s.v1.cni.cncf.io/networks": "a"}}), "its network"),
    "preemption": (pod(priorityClassName="system-cluster-critical"), "maxPriority"),
    "anti-affinity": (
        pod(affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [ELSEWHERE]}}),
        "sdo-affinity",
    ),
    "too much": (pod({"resources": {"requests": {"cpu": "5"}}}), "exceeded quota"),
}


@pytest.mark.parametrize(("manifest", "reason"), WAYS_OUT.values(), ids=list(WAYS_OUT))
def test_the_cluster_refuses_another_way_out(pooled_lab, manifest, reason):
    with pytest.raises(LabError, match=f"(?s)failed: .*{reason}"):
        as_sdo(pooled_lab, f"-n {LAST} create --dry-run=server --validate=false -f -", manifest)


def test_a_canary_that_gets_out_forbids_the_rehearsal_however_recently_the_seal_held(pooled_lab, pool):
    with pool.stage():
        pass
    escaped = pytest.raises(NoRehearsalError, match="reached the API server and a pod in another namespace")
    with pooled_lab.without_network_policies(), escaped, pool.stage():
        pytest.fail("an unsealed namespace was handed over")
    await_wipes()


def test_a_namespace_that_a_crash_left_dirty_is_wiped(pooled_lab, pool):
    lab = pooled_lab
    writer = {"args": ["-c", "open('/data/left', 'w')"], "volumeMounts": [{"name": "v", "mountPath": "/data"}]}
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "web"}}]
    stubborn = {"finalizers": ["example.test/forever"]}
    mess = [claim(), pod(writer, stubborn, volumes=volumes, restartPolicy="Never"), core("Secret", "web", stubborn)]
    crash = [sys.executable, "-c", CRASH, lab.reader_kubeconfig, json.dumps(mess)]
    namespace = subprocess.run(crash, stdout=subprocess.PIPE, text=True).stdout.strip()
    crashed = time.monotonic()
    lab.apply(core("Secret", "pull", {"namespace": namespace, "labels": {"sdo-bot/keep": ""}}))
    wait_until(lambda: list(lab.state.glob("volumes/*/left")), "the pod to write to its volume", 30)
    assert {"pod/web", "secret/web"} < contents(lab, namespace)

    time.sleep(max(0, crashed + 4 - time.monotonic()))
    with pool.stage() as stage:
        assert contents(lab, stage.namespace) <= {"pod/sdo-runner", "secret/pull"}
    await_wipes()

    assert contents(lab, namespace) == {"secret/pull"}
    wait_until(lambda: not list(lab.state.glob("volumes/*/left")), "the volume to be recycled", 30)
    lab.kubectl("delete", "secret", "pull", f"--namespace={namespace}")


@pytest.mark.usefixtures("inside")
def test_a_pool_alone_serves_one_user_at_a_time_and_says_what_it_lacks(pooled_lab):
    lab = pooled_lab
    lab.install_pool(production=False)
    try:
        with pytest.raises(LabError, match="cannot list"):
            as_sdo(lab, "get pods --namespace=argocd")
        lab.withdraw_pool()
        assert "Install SDO's chart" in refusal(lab)

        lab.kubectl("label", "namespace", "default", "sdo-bot/pool=by-mistake")
        assert "SDO's chart did not make it" in refusal(lab)

        lab.withdraw_pool()
        lab.kubectl("label", "namespace", FIRST, "sdo-bot/pool=sdo-rehearsal")
        with impatient(lab, lease_seconds=2).stage():
            time.sleep(2)  # Only renewal keeps the lease this long.
            assert "Raise the chart's `pool.size`" in refusal(lab)
        await_wipes()

        lab.kubectl("scale", "deployment/witness", "--namespace=sdo-rehearsal-witness", "--replicas=0")
        lab.kubectl("delete", "pods", "--all", "--namespace=sdo-rehearsal-witness", "--wait=false")
        assert "witness is not ready" in refusal(lab)

        opening = core("NetworkPolicy", "open", {"namespace": FIRST}, spec={"egress": [{}]})
        lab.apply(opening | {"apiVersion": "networking.k8s.io/v1"})
        assert "The NetworkPolicy open opens a way out" in refusal(lab)
    finally:
        lab.kubectl("scale", "deployment/witness", "--namespace=sdo-rehearsal-witness", "--replicas=1")
        lab.kubectl("delete", "networkpolicy", "open", f"--namespace={FIRST}", "--ignore-not-found")
        lab.install_pool()


def refusal(lab):
    with pytest.raises(NoRehearsalError) as refused, impatient(lab).stage():
        pass
    return str(refused.value)
