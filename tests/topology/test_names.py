import pytest

from bot.diagnosis.topology import findings
from bot.manifests.diff import value_at
from tests.topology.builders import Cluster, cure, rendered, resource, verdicts, workload

SETTINGS = resource("ConfigMap", "settings", data={"currency": "EUR", "store-name": "Corner"})


def reading(name="settings", key="currency", source="configMapKeyRef", **more):
    return workload("web", env={"VALUE": {source: {"name": name, "key": key, **more}}})


def mounting(volume, **mount):
    return workload("web", pod={"volumes": [{"name": "files", **volume}]}, volumeMounts=[{"name": "files", **mount}])


def items(key):
    return {"name": "settings", "items": [{"key": key, "path": "money"}]}


@pytest.mark.parametrize(
    ("web", "meant"),
    [
        (reading(key="curency"), "currency"),
        (reading(key="STORE_NAME"), "store-name"),
        (reading(name="setings"), "settings"),
        (workload("web", envFrom=[{"configMapRef": {"name": "setings"}}]), "settings"),
        (mounting({"configMap": items("curency")}), "currency"),
        (mounting({"configMap": items("currency")}, subPath="currency"), "money"),
        (mounting({"configMap": {"name": "settings"}}, subPath="curency"), "currency"),
        (mounting({"projected": {"sources": [{"configMap": items("curency")}]}}), "currency"),
        (mounting({"emptyDir": {}}, name="data"), "files"),
    ],
)
def test_a_near_miss_of_a_name_or_key_is_an_error_with_a_fix(web, meant):
    assert [verdict.split()[0] for verdict in verdicts(web, SETTINGS)] == ["error"]
    assert cure(web, SETTINGS).endswith(f"= {meant}")


def test_a_key_that_git_dropped_is_an_error_though_the_cluster_still_has_it():
    old = resource("ConfigMap", "settings", data={"locale": "en"})
    assert verdicts(reading(key="locale"), SETTINGS, cluster=Cluster(old)) == ["error key"]


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (None, ["warning config"]),
        (Cluster(), ["error config"]),
        (Cluster(SETTINGS), []),
        (Cluster(resource("ConfigMap", "settings")), ["error key"]),
        (Cluster(forbidden=["ConfigMap"]), ["warning config"]),
    ],
)
def test_a_config_map_that_may_be_outside_is_for_the_cluster_to_confirm(cluster, expected):
    assert verdicts(reading(), cluster=cluster) == expected


def test_what_is_optional_or_not_mounted_may_be_missing():
    unmounted = workload("idle", pod={"volumes": [{"name": "files", "configMap": {"name": "absent"}}]})
    assert verdicts(reading(key="locale", optional=True), unmounted, SETTINGS, cluster=Cluster()) == []


def test_a_secret_is_never_asked_for_and_so_never_confirmed():
    cluster = Cluster()
    assert verdicts(reading(source="secretKeyRef"), cluster=cluster) == ["warning config"]
    assert cluster.asked == []


@pytest.mark.parametrize(
    ("secret", "expected"),
    [
        (resource("Secret", "settings", stringData={"currency": "x"}), []),
        (resource("Secret", "settings", stringData={"other": "x"}), ["error key"]),
        (resource("Secret", "settings"), ["warning key"]),
        (resource("SealedSecret", "settings", api="bitnami.com/v1alpha1"), []),
        (resource("Certificate", "tls", api="cert-manager.io/v1", spec={"secretName": "settings"}), []),
    ],
)
def test_secrets_may_be_made_or_filled_by_others(secret, expected):
    assert verdicts(reading(source="secretKeyRef"), secret) == expected


def test_generated_config_maps_go_by_their_stable_id():
    generated = resource("ConfigMap", "settings-5t2m9c7bkd", data={"currency": "EUR", "DB_ADDR": "ledger:1"})
    rendering = rendered(reading(name="settings-5t2m9c7bkd"), generated)
    [finding] = findings(rendering)
    assert (finding.resource.name, value_at(rendering, finding.resource, finding.path)) == ("settings", "ledger:1")


def test_a_missing_claim_is_led_to_the_one_that_is_idle():
    web = mounting({"persistentVolumeClaim": {"claimName": "storage"}})
    assert cure(web, resource("PersistentVolumeClaim", "data")).endswith("claimName = data")


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        ([], ["error storage-class"]),
        ([resource("StorageClass", "fast")], []),
        ([resource("PersistentVolume", "disk", spec={"storageClassName": "fast"})], []),
    ],
)
def test_a_storage_class_may_exist_only_on_volumes(held, expected):
    claim = resource("PersistentVolumeClaim", "data", spec={"storageClassName": "fast"})
    assert verdicts(claim, cluster=Cluster(held)) == expected
    assert verdicts(claim, held, cluster=Cluster()) == expected


@pytest.mark.parametrize(("account", "expected"), [("default", []), ("robot", ["error account"])])
def test_an_account_must_exist(account, expected):
    assert verdicts(workload("web", pod={"serviceAccountName": account}), cluster=Cluster()) == expected


def binding(role="reader", namespace="shop"):
    subject = {"kind": "ServiceAccount", "name": "robot", "namespace": namespace}
    bound = resource("RoleBinding", "read", roleRef={"kind": "Role", "name": role}, subjects=[subject])
    return [bound, resource("Role", "reader"), resource("ServiceAccount", "robot")]


def test_a_subject_is_led_to_the_namespace_of_its_account():
    assert verdicts(binding(namespace="default")) == ["warning subject"]
    assert verdicts(binding(namespace="default"), cluster=Cluster()) == ["error subject"]
    assert cure(binding(namespace="default")) == "RoleBinding/read subjects[robot].namespace = shop"


def test_a_binding_is_led_to_its_role():
    assert cure(binding(role="raeder")) == "RoleBinding/read roleRef.name = reader"


def test_helm_tests_are_not_deployed():
    test = reading(key="locale")
    test["metadata"]["annotations"] = {"helm.sh/hook": "test"}
    assert verdicts(test, SETTINGS) == []
