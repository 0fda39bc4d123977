"""What the safe copy keeps, drops and alters."""

import json
from base64 import b64decode
from copy import deepcopy

import pytest

from bot.domain.resources import ResourceId
from bot.manifests.diff import changes
from bot.manifests.paths import descend, with_value
from bot.policy.user_files import UserFileError, load_user_file
from bot.rehearsal.copies import Setting, safe_copy
from bot.rehearsal.stand_ins import Keys
from bot.rehearsal.wishes import RehearsalFile
from tests.rehearsal.theatre import Theatre, incident
from tests.topology.builders import rendered, resource, served, service, workload

POD = ("spec", "template", "spec")
MAIN = (*POD, "containers", "[main]")


def copied(*manifests, seed=b"seed", **more):
    copy = safe_copy(rendered(*manifests), Setting("shop", "spare-1", seed, services=frozenset({"cart"}), **more))
    return {str(part.id): part.manifest for part in copy.parts}, copy.omissions


def opened(secret):
    return {key: b64decode(value).decode() for key, value in secret["data"].items()}


@pytest.mark.parametrize(
    "manifest",
    [
        *(resource(kind, "x") for kind in ("Ingress", "HTTPRoute", "NetworkPolicy", "Role", "RoleBinding")),
        *(resource(kind, "x") for kind in ("Namespace", "PersistentVolume", "Endpoints", "ResourceQuota")),
        resource("ClusterRole", "x", api="rbac.authorization.k8s.io/v1"),
        resource("Service", "x", api="serving.knative.dev/v1"),
        resource("Bucket", "x", api="s3.aws.upbound.io/v1"),
        resource("ConfigMap", "x", namespace="kube-system"),
        service("x", type="ExternalName", externalName="db.example.com"),
    ],
    ids=lambda manifest: manifest["kind"],
)
def test_what_could_reach_outside_is_dropped_and_reported(manifest):
    parts, (omission,) = copied(manifest)
    assert (parts, omission.resource.name, omission.path) == ({}, "x", ())


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *(((*POD, key), True) for key in ("hostNetwork", "hostPID", "hostIPC")),
        ((*POD, "nodeName"), "node-7"),
        ((*POD, "priorityClassName"), "system-cluster-critical"),
        ((*POD, "volumes", "[data]", "hostPath"), {"path": "/"}),
        ((*POD, "volumes", "[data]", "nfs"), {"server": "files.example.com"}),
        ((*POD, "volumes", "[data]", "csi"), {"driver": "secrets-store.csi.k8s.io"}),
        ((*MAIN, "ports", "[http]", "hostPort"), 80),
        ((*MAIN, "securityContext", "privileged"), True),
        ((*MAIN, "securityContext", "capabilities", "add"), ["SYS_ADMIN"]),
        ((*MAIN, "livenessProbe", "httpGet", "host"), "billing.example.com"),
        ((*MAIN, "lifecycle", "postStart", "httpGet", "host"), "billing.example.com"),
        ((*MAIN, "resources", "limits", "nvidia.com/gpu"), 1),
        (("spec", "template", "metadata", "annotations", "vault.hashicorp.com/agent-inject"), "true"),
        (("spec", "template", "metadata", "labels", "azure.workload.identity/use"), "true"),
        (("metadata", "annotations", "argocd.argoproj.io/sync-options"), "Replace=true"),
    ],
    ids=lambda each: each[-1] if isinstance(each, tuple) else "",
)
def test_a_pod_loses_its_ways_out_and_a_change_to_one_is_known_to_be_untried(path, value):
    plain = workload("web")
    daring = with_value(plain, path, value)
    untouched = deepcopy(daring)
    parts, omissions = copied(daring)
    assert not descend(parts["Deployment/web"], path)
    assert descend(parts["Deployment/web"], (*POD, "automountServiceAccountToken")) is False
    (change,) = changes(rendered(plain), rendered(daring))
    assert any(omission.touched_by(change) for omission in omissions)
    assert daring == untouched


def test_images_are_pulled_with_the_pools_login_and_never_productions():
    private = workload("web", pod={"imagePullSecrets": [{"name": "production"}]})
    parts, _ = copied(private, resource("Secret", "registry", data={"a": "eA=="}), pull_secrets=("registry",))
    assert descend(parts.pop("Deployment/web"), (*POD, "imagePullSecrets")) == [{"name": "registry"}]
    assert parts == {}


def test_a_service_is_never_public():
    public = service("web", type="LoadBalancer", externalIPs=["203.0.113.7"], clusterIP="10.0.0.9")
    public = with_value(public, ("spec", "ports", "[web]", "nodePort"), 30080)
    public["metadata"]["annotations"] = {"external-dns.alpha.kubernetes.io/hostname": "shop.example.com"}
    parts, _ = copied(public, service("peers", clusterIP="None"))
    assert parts["Service/web"]["spec"] == service("web")["spec"]
    assert "annotations" not in parts["Service/web"]["metadata"]
    assert parts["Service/peers"]["spec"]["clusterIP"] == "None"


def test_a_known_claim_becomes_an_empty_folder_and_an_unknown_one_stays_unknown():
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("data", "typo")]
    templates = {"volumeClaimTemplates": [{"metadata": {"name": "own"}}]}
    database = workload("db", kind="StatefulSet", pod={"volumes": volumes}, spec=templates)
    parts, _ = copied(database, resource("PersistentVolumeClaim", "data", spec={"volumeName": "production"}))
    assert list(parts) == ["StatefulSet/db"]
    assert "volumeClaimTemplates" not in parts["StatefulSet/db"]["spec"]
    empty = [{"name": name, "emptyDir": {}} for name in ("data", "own")]
    assert descend(parts["StatefulSet/db"], (*POD, "volumes")) == [empty[0], volumes[1], empty[1]]


@pytest.mark.parametrize(
    ("name", "written", "moved"),
    [
        ("URL", "http://cart.shop.svc.cluster.local:80/shop", "http://cart.spare-1.svc.cluster.local:80/shop"),
        ("PEERS", "db-0.db.shop.svc,cart.shop:80", "db-0.db.spare-1.svc,cart.spare-1:80"),
        ("POD_NAMESPACE", "shop", "spare-1"),
        *(
            ("X", text, text)
            for text in ("shop", "cart.workshop.svc", "cart.shop.example.com", "cart.shop-2", "my.shop")
        ),
    ],
)
def test_only_the_applications_own_namespace_is_mapped(name, written, moved):
    parts, _ = copied(workload("web", env={name: written}))
    assert descend(parts["Deployment/web"], (*MAIN, "env", f"[{name}]", "value")) == moved
    assert parts["Deployment/web"]["metadata"]["namespace"] == "spare-1"


def test_stand_ins_have_the_known_keys_and_values_of_their_own():
    wanted = [{"secretKey": "token", "remoteRef": {"key": "production"}}]
    manifests = (
        resource("Secret", "git", type="kubernetes.io/service-account-token", stringData={"a": "real", "b": "real"}),
        resource("SealedSecret", "sealed", api="bitnami.com/v1alpha1", spec={"encryptedData": {"a": "AgBreal"}}),
        resource("ExternalSecret", "x", api="external-secrets.io/v1", spec={"target": {"name": "y"}, "data": wanted}),
    )
    parts, _ = copied(*manifests)
    values = {name: opened(secret) for name, secret in parts.items()}
    keys = {name: list(each) for name, each in values.items()}
    assert keys == {"Secret/git": ["a", "b"], "Secret/sealed": ["a"], "Secret/y": ["token"]}
    assert len({value for each in values.values() for value in each.values()}) == 4
    assert "real" not in json.dumps([parts, values])
    assert {secret["type"] for secret in parts.values()} == {"Opaque"}
    assert copied(*manifests)[0] == parts != copied(*manifests, seed=b"another")[0]


def test_a_stand_in_outlasts_a_new_hash_in_its_name():
    old, new = (copied(resource("Secret", f"db-{tag}", data={"a": "eA=="}))[0] for tag in ("2456789bcd", "bcdfghkmt2"))
    assert opened(*old.values()) == opened(*new.values())


def test_a_key_or_a_secret_that_git_has_dropped_does_not_come_back_from_an_old_pod():
    known = {name: Keys(name, {"old": None}) for name in ("edited", "removed", "by-hand")}
    edited = resource("Secret", "edited", data={"new": "eA=="})
    parts, _ = copied(edited, secrets=known, from_git=frozenset({"edited", "removed"}))
    assert {name: list(each["data"]) for name, each in parts.items()} == {
        "Secret/by-hand": ["old"],
        "Secret/edited": ["new"],
    }


def test_only_a_pod_that_ran_shows_a_key_to_exist():
    def reader(name, key):
        return workload(name, env={"PASSWORD": {"secretKeyRef": {"name": "db", "key": key}}})

    app = rendered(reader("ran", "password"), reader("never", "pasword"))
    trial = incident(app, app, also=[resource("Secret", "db", data={"password": "cmVhbA=="})])
    assert trial.setting(Theatre()).secrets == {"db": Keys("db", {"password": None})}


def test_a_config_map_that_only_production_has_is_borrowed_without_its_secrets():
    app = rendered(workload("web", envFrom=[{"configMapRef": {"name": "site"}}]))
    site = resource("ConfigMap", "site", data={"REGION": "north", "DB_PASSWORD": "hunter2secret"})
    copy = safe_copy(app, incident(app, app, also=[site]).setting(Theatre()))
    assert copy.parts[0].manifest["data"]["REGION"] == "north"
    assert "hunter2secret" not in repr(copy.parts)


def test_replicas_shrink_only_where_their_number_is_not_in_question():
    def app(cart):
        return rendered(served("web", spec={"replicas": 9}), served("cart", spec={"replicas": cart}))

    setting = incident(app(0), app(3), app(3)).setting(Theatre())
    sizes = {part.id.name: part.manifest["spec"].get("replicas") for part in safe_copy(app(3), setting).parts[2:]}
    assert sizes == {"web": 1, "cart": 3}


def test_a_cron_job_runs_only_if_it_is_in_question_and_a_daemon_set_on_one_node():
    template = {"jobTemplate": {"spec": {"template": workload("mail")["spec"]["template"]}}}
    nightly = resource("CronJob", "mail", api="batch/v1", spec={"schedule": "0 3 * * *", **template})
    agent = workload("agent", kind="DaemonSet") | {"apiVersion": "apps/v1"}
    assert list(copied(nightly, agent)[0]) == ["Deployment/agent-daemon"]
    assert list(copied(nightly, scheduled={ResourceId("batch", "CronJob", "shop", "mail")})[0]) == ["Job/mail-once"]


def test_of_a_variable_that_is_declared_twice_the_later_stays():
    parts, _ = copied(workload("web", env=[("A", "1"), ("B", "2"), ("A", "3")]))
    assert [each["value"] for each in descend(parts["Deployment/web"], (*MAIN, "env"))] == ["3", "2"]


def test_a_new_checksum_still_replaces_the_pods():
    path = ("spec", "template", "metadata", "annotations", "checksum/config")
    (old, _), (new, omissions) = (copied(with_value(workload("web"), path, digest)) for digest in "ab")
    assert old != new
    assert path not in [omission.path for omission in omissions]


def test_users_stand_ins_are_read_as_text_and_a_bad_fixture_names_its_line():
    text = b"format: 1\napplications:\n  shop:\n    secrets:\n      db: {port: 5432, password: random}\n"
    assert load_user_file("rehearsal.yaml", text, RehearsalFile).value.applications["shop"].secrets == {
        "db": {"port": "5432", "password": None}
    }
    with pytest.raises(UserFileError, match=r"rehearsal.yaml:7: .*`metadata.name`"):
        load_user_file("rehearsal.yaml", text + b"    fixtures:\n      - {kind: Service}\n", RehearsalFile)
