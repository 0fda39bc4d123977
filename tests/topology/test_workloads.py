import pytest

from tests.topology.builders import Cluster, cure, resource, running, served, verdicts, workload


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("localhost:5000/team/shop_v2:1.0-RC1", []),
        (f"shop:1@sha256:{'a' * 64}", []),
        ("shop:", ["error image"]),
        ("Shop:1", ["error image"]),
        ("shop:1.0+build", ["error image"]),
        ("shop:<nil>", ["error image"]),
        ("shop:${TAG}", ["warning image"]),
        ("gcr.io/PROJECT/shop", ["warning image"]),
    ],
)
def test_image_names_must_be_valid(image, expected):
    assert verdicts(workload("web", image=image)) == expected


def test_a_tag_that_helm_read_as_a_number_gets_its_digits_back():
    assert cure(workload("web", image="shop:2.0250114e+07")) == "Deployment/web image = shop:20250114"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("http://cart", []),
        ("http://localhost:8082", ["error duplicate-variable"]),
        ("https://cart.example.com", ["warning duplicate-variable"]),
    ],
)
def test_a_second_declaration_is_an_error_only_where_it_loses_an_address(later, expected):
    web = workload("web", env=[("CART_URL", "http://cart"), ("CART_URL", later)])
    assert verdicts(web, served("cart")) == expected


def test_the_declaration_that_shadows_an_address_is_removed():
    web = workload("web", env=[("CART_URL", "http://cart"), ("CART_URL", "http://localhost")])
    assert cure(web, served("cart")) == "Deployment/web env = [{'name': 'CART_URL', 'value': 'http://cart'}]"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"env": {"MODE": "a", "LINE": "$(MODE)"}, "args": ["$(LINE) $$(GONE) $(date) $(CART_SERVICE_HOST)"]}, []),
        ({"env": {"LINE": "$(MODE)", "MODE": "a"}}, ["error expansion"]),
        ({"env": {"MODE": "a"}, "args": ["$(MDOE)"]}, ["error expansion"]),
        ({"args": ["$(HOSTNAME)"]}, ["warning expansion"]),
        ({"args": ["$(MODE)"], "envFrom": [{"secretRef": {"name": "vault", "optional": True}}]}, []),
    ],
)
def test_expansions_need_an_earlier_declaration(fields, expected):
    assert verdicts(workload("web", **fields)) == expected


def autoscaler(target="web"):
    metric = {"resource": {"name": "cpu", "target": {"averageUtilization": 80}}}
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    return resource("HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": reference, "metrics": [metric]})


CPU = {"limits": {"cpu": 1}}


def test_an_autoscaler_is_led_to_its_workload():
    assert cure(workload("cart", resources=CPU), autoscaler("carts")).endswith("scaleTargetRef.name = cart")


def test_replicas_are_left_to_the_autoscaler():
    manifests = (workload("web", spec={"replicas": 2}, resources=CPU), autoscaler())
    assert verdicts(*manifests) == ["warning autoscaler-replicas"]
    assert cure(*manifests) == "Deployment/web spec.replicas = None"


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (None, ["warning autoscaler-request"]),
        (Cluster(running("web")), ["error autoscaler-request"]),
        (Cluster(running("web", resources=CPU)), []),
    ],
)
def test_a_request_that_an_autoscaler_needs_may_come_from_the_cluster(cluster, expected):
    assert verdicts(workload("web"), autoscaler(), cluster=cluster) == expected
