import pytest

from tests.topology.builders import Cluster, cure, resource, running, served, verdicts, workload

CALLING = {"env": {"CART_URL": "http://cart"}}
WEB, CART = workload("web", **CALLING), served("cart")
STOPPED = served("cart", spec={"replicas": 0})


def test_a_called_service_needs_replicas():
    assert verdicts(WEB, STOPPED) == ["error no-replicas"]
    assert verdicts(WEB, STOPPED, cluster=Cluster(running("cart"))) == []


@pytest.mark.parametrize(
    "others",
    [
        [],
        [workload("web", spec={"replicas": 0}, **CALLING)],
        [WEB, resource("ScaledObject", "cart", api="keda.sh/v1alpha1", spec={"scaleTargetRef": {"name": "cart"}})],
    ],
)
def test_zero_replicas_may_be_meant(others):
    assert verdicts(STOPPED, others) == []


@pytest.mark.parametrize(
    ("pod", "meant"),
    [
        ({"dnsPolicy": "Default"}, "ClusterFirst"),
        ({"dnsPolicy": "None", "dnsConfig": {"nameservers": ["8.8.8.8"]}}, "ClusterFirst"),
        ({"hostNetwork": True}, "ClusterFirstWithHostNet"),
    ],
)
def test_a_caller_needs_the_clusters_dns(pod, meant):
    web = workload("web", pod=pod, **CALLING)
    assert verdicts(web, CART) == ["error dns-policy"]
    assert cure(web, CART) == f"Deployment/web dnsPolicy = {meant}"
    assert verdicts(workload("web", pod=pod), CART) == []


def test_a_private_name_server_may_be_the_clusters():
    pod = {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["10.96.0.10"]}}
    assert verdicts(workload("web", pod=pod, **CALLING), CART) == []


def pods(name):
    return {"podSelector": {"matchLabels": {"app": name}}}


def policy(guarded, name="guard", **rules):
    return resource("NetworkPolicy", name, spec=pods(guarded) | rules)


@pytest.mark.parametrize(
    "blocking",
    [
        policy("cart"),
        policy("cart", ingress=[{"from": [pods("cart")]}]),
        policy("cart", ingress=[{"ports": [{"port": 80}]}]),
        policy(
            "cart", ingress=[{"from": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "x"}}}]}]
        ),
        policy("web", policyTypes=["Egress"]),
        policy("web", egress=[{"to": [pods("cart")], "ports": [{"port": 8080}]}]),
    ],
)
def test_a_blocked_call_is_an_error_unless_another_policy_allows_it(blocking):
    allowing = resource("NetworkPolicy", "open", spec={"podSelector": {}, "ingress": [{}], "egress": [{}]})
    assert verdicts(WEB, CART, blocking) == ["warning network-policy"]
    assert verdicts(WEB, CART, blocking, cluster=Cluster(blocking)) == ["error network-policy"]
    assert verdicts(WEB, CART, blocking, cluster=Cluster(blocking, allowing)) == []


@pytest.mark.parametrize(
    "rule",
    [
        {"from": [pods("web")], "ports": [{"port": "http"}]},
        {"ports": [{"port": 8000, "endPort": 9000}]},
        {"from": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]},
        {"from": [{"namespaceSelector": {"matchLabels": {"team": "shop"}}}]},
    ],
)
def test_a_call_that_a_rule_may_allow_is_no_finding(rule):
    assert verdicts(WEB, CART, policy("cart", ingress=[rule]), cluster=Cluster()) == []


def test_addresses_that_are_handed_to_all_show_no_call():
    assert verdicts(WEB, served("cart", **CALLING), policy("cart"), cluster=Cluster()) == []
