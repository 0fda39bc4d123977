import pytest

from tests.topology.builders import Cluster, cure, resource, running, served, service, verdicts, workload


@pytest.mark.parametrize(
    ("name", "selector", "fix"),
    [
        ("basket", {"app": "carts"}, "spec.selector.app = cart"),
        ("cart", {"app": "zebra"}, "spec.selector.app = cart"),
        ("basket", {"app": "zebra"}, "spec.selector.app = cart"),
        ("cart", {"app": "cart", "track": "stable"}, "spec.selector.track = None"),
        ("cart", {"name": "cart"}, "spec.selector = {'app': 'cart'}"),
    ],
)
def test_a_service_is_pointed_at_the_workload_it_evidently_means(name, selector, fix):
    manifests = (workload("cart"), service(name, selector=selector), served("web"))
    assert verdicts(*manifests) == ["error selector"]
    assert cure(*manifests) == f"Service/{name} {fix}"


def test_a_job_with_like_labels_does_not_hide_the_workload_that_is_meant():
    core = workload("cart-core", port=None, labels={"app": "cart-core", "part": "cart", "role": "core"})
    job = workload("cart-import", kind="Job", port=None, labels={"app": "cart-import", "part": "cart"})
    astray = service("cart", selector={"part": "cart", "role": "legacy"}, target=8080)
    assert cure(core, job | {"apiVersion": "batch/v1"}, astray) == "Service/cart spec.selector.role = core"


def test_the_template_is_mended_when_both_selectors_agree():
    manifests = (workload("cart", labels={"app": "basket"}), service("cart"))
    assert verdicts(*manifests) == ["error selector", "error own-selector"]
    assert cure(*manifests) == "Deployment/cart spec.template.metadata.labels.app = cart"


def test_a_workloads_selector_is_mended_when_the_service_agrees_with_the_template():
    cart = workload("cart", spec={"selector": {"matchLabels": {"app": "basket"}}})
    assert cure(cart, service("cart")) == "Deployment/cart spec.selector.matchLabels.app = cart"


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (None, ["warning selector"]),
        (Cluster(), ["error selector"]),
        (Cluster(running("ledger")), []),
        (Cluster(workload("ledger", spec={"replicas": 0})), []),
        (Cluster(forbidden=["Pod"]), ["warning selector"]),
    ],
)
def test_pods_that_may_live_elsewhere_are_for_the_cluster_to_confirm(cluster, expected):
    assert verdicts(served("cart"), service("ledger"), cluster=cluster) == expected


def test_pods_that_an_operator_has_yet_to_make_are_no_error():
    database = resource("Postgres", "orders", api="db.example.com/v1")
    manifests = (database, service("db", selector={"cluster": "orders"}), workload("worker"))
    assert verdicts(*manifests, cluster=Cluster()) == ["warning selector"]


def test_the_idle_side_of_blue_and_green_is_no_error():
    blue = {"app": "cart", "colour": "blue"}
    preview = service("cart-preview", selector=blue | {"colour": "green"})
    assert verdicts(workload("cart", labels=blue), service("cart", selector=blue), preview) == ["warning selector"]


def test_a_label_that_the_pods_may_give_themselves_is_no_error():
    role = resource("Role", "elect", rules=[{"resources": ["pods"], "verbs": ["patch"]}])
    assert verdicts(workload("db"), service("db", selector={"app": "db", "role": "leader"}), role) == [
        "warning selector"
    ]


def test_labels_that_controllers_add_are_taken_as_given():
    first = service("db-0", selector={"app": "db", "statefulset.kubernetes.io/pod-name": "db-0"})
    assert verdicts(workload("db", kind="StatefulSet"), first) == []


@pytest.mark.parametrize(
    ("kind", "key"),
    [("PodDisruptionBudget", "selector"), ("NetworkPolicy", "podSelector"), ("ServiceMonitor", "selector")],
)
def test_other_selectors_are_mended_too(kind, key):
    selecting = resource(kind, "guard", spec={key: {"matchLabels": {"app": "crat"}}})
    assert cure(served("cart"), selecting) == f"{kind}/guard spec.{key}.matchLabels.app = cart"


@pytest.mark.parametrize(
    ("operator", "values", "matches"),
    [
        ("In", ["cart"], True),
        ("In", ["web"], False),
        ("NotIn", ["cart"], False),
        ("Exists", [], True),
        ("DoesNotExist", [], False),
    ],
)
def test_expressions_are_evaluated(operator, values, matches):
    selector = {"matchExpressions": [{"key": "app", "operator": operator, "values": values}]}
    budget = resource("PodDisruptionBudget", "guard", spec={"selector": selector})
    assert verdicts(workload("cart"), budget) == ([] if matches else ["warning selector"])
