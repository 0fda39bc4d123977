import cProfile
import pstats

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.diagnosis.topology import Topology, findings
from bot.manifests.diff import value_at
from bot.manifests.paths import leaves, with_value
from tests.topology.builders import Cluster, rendered, resource, running, served, service, workload


def test_references_lead_to_a_resource_or_to_nothing():
    env = {"CART_URL": "http://cart", "PAY_URL": "https://pay.example.com"}
    web = workload("web", env=env, pod={"serviceAccountName": "robot"})
    references = Topology(rendered(web, served("cart"))).references
    assert {
        (str(each.source), each.type, each.target and str(each.target), each.name, each.port) for each in references
    } == {
        ("Deployment/web", "account", None, "robot", None),
        ("Deployment/web", "calls", "Service/cart", "cart", 80),
        ("Deployment/web", "calls", None, "pay.example.com", 443),
        ("Service/cart", "selects", "Deployment/cart", "app=cart", None),
        ("Service/cart", "target-port", "Deployment/cart", "http", 8080),
    }


def troubled(suffix=""):
    """An application in which every kind of reference occurs, and many are broken."""
    cart, web, files = f"cart{suffix}", f"web{suffix}", f"files{suffix}"
    selector = {"matchLabels": {"app": cart}, "matchExpressions": [{"key": "app", "operator": "Exists"}]}
    env = [("A_URL", f"http://{cart}:81"), ("A_URL", f"http://{cart}"), ("B_HOST", f"carts{suffix}"), ("C", "$(D)")]
    volumes = [{"name": "files", "configMap": {"name": files, "items": [{"key": "gone", "path": "a"}]}}]
    scaled = {"scaleTargetRef": {"kind": "Deployment", "name": web}, "targetCPUUtilizationPercentage": 50}
    subjects = [{"kind": "ServiceAccount", "name": web, "namespace": "other"}]
    return [
        workload(cart, kind="StatefulSet", spec={"serviceName": cart, "replicas": 0}, env={"PORT": "1234"}),
        service(cart, target=8000, clusterIP="None"),
        service(web, selector={"app": f"webb{suffix}", "tier": "front"}),
        workload(
            web,
            env=env,
            args=[f"{cart}-3.{cart}:80"],
            pod={"volumes": volumes, "dnsPolicy": "None", "dnsConfig": {"nameservers": ["8.8.8.8"]}},
            volumeMounts=[{"name": "files", "subPath": "b"}, {"name": "data"}],
            readinessProbe={"grpc": {"port": 1}},
        ),
        resource("ConfigMap", files, data={"a": f"host: {cart}\nport: 99\n"}),
        resource("NetworkPolicy", cart, spec={"podSelector": selector, "ingress": [{"ports": [{"port": 1}]}]}),
        resource("ServiceMonitor", cart, spec={"selector": selector, "endpoints": [{"port": "metrics"}]}),
        resource("HorizontalPodAutoscaler", web, spec=scaled),
        resource("HTTPRoute", web, spec={"rules": [{"backendRefs": [{"name": cart, "port": 1}]}]}),
        resource("RoleBinding", web, roleRef={"kind": "Role", "name": web}, subjects=subjects),
        resource("ServiceAccount", web),
    ]


TROUBLED = rendered(troubled())
PLACES = sorted(
    {
        (each, path[:depth])
        for each, body in TROUBLED.items()
        for path, _ in leaves(body)
        for depth in range(1, len(path) + 1)
    }
)


def test_paths_lead_to_the_fields():
    found = findings(TROUBLED)
    assert len({finding.rule for finding in found}) > 12
    assert all(value_at(TROUBLED, finding.resource, finding.path) is not None for finding in found)
    assert all(value_at(TROUBLED, each.source, each.path) is not None for each in Topology(TROUBLED).references)


JUNK = st.sampled_from(
    [None, "", "x", "²", "9" * 5000, 0, -1, 1.5, True, [], [None], [[]], ["x"], {}, {"name": []}, {"x": {}}]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(PLACES), JUNK), min_size=1, max_size=6))
def test_malformed_manifests_never_raise_and_fixes_stay_true_to_them(damage):
    rendering = dict(TROUBLED)
    for (each, path), junk in damage:
        rendering[each] = with_value(rendering[each], path, junk)
    assert Topology(rendering).references
    for finding in findings(rendering, Cluster(running("web"))):
        assert not finding.fix or value_at(rendering, finding.fix.resource, finding.fix.path) == finding.fix.old


@pytest.mark.parametrize("cluster", [None, Cluster()])
def test_work_grows_linearly(cluster):
    def function_calls(copies):
        rendering = rendered(*(troubled(f"-{number:04}") for number in range(copies)))
        with cProfile.Profile() as profile:
            findings(rendering, cluster)
        return pstats.Stats(profile).total_calls

    assert function_calls(80) < 4.4 * function_calls(20)
