"""The lab's reading of NetworkPolicy. These need no cluster."""

from ipaddress import ip_address, ip_network

import pytest

from lab.network_rules import Network

WEB, DB, PROBE, NODE = "10.88.0.2", "10.88.0.3", "10.88.0.4", "10.88.0.1"


def pod(namespace, app, port):
    container = {"ports": [{"name": "main", "protocol": "TCP", "containerPort": port}]}
    return {"metadata": {"namespace": namespace, "labels": {"app": app}}, "spec": {"containers": [container]}}


PODS = {WEB: pod("shop", "web", 80), DB: pod("shop", "db", 5432), PROBE: pod("ops", "web", 90)}
NAMESPACES = {name: {"metadata": {"labels": {"team": name}}} for name in ("shop", "ops")}
IS_WEB, IN_OPS = (
    {"podSelector": {"matchLabels": {"app": "web"}}},
    {"namespaceSelector": {"matchLabels": {"team": "ops"}}},
)


def passes(spec, source, destination, port):
    """Walks the chains as the kernel would, for the first packet of a TCP connection."""
    text = Network(PODS, NAMESPACES, [{"metadata": {"namespace": "shop"}, "spec": spec}]).rules()
    lines = [line.split() for line in text.splitlines() if line.startswith("-A") and "conntrack" not in line]
    verdicts = {}
    for rule in (dict(zip(words[::2], words[1::2], strict=True)) for words in lines):
        ports = [int(number) for number in rule.get("--dport", "0:65535").split(":")]
        ends = {"-s": source, "-d": destination}
        addressed = all(ip_address(end) in ip_network(rule.get(flag, "0.0.0.0/0")) for flag, end in ends.items())
        if addressed and rule.get("-p", "TCP") == "TCP" and ports[0] <= port <= ports[-1]:
            verdicts.setdefault(rule["-A"], rule["-j"])
    return "DROP" not in verdicts.values()


def expression(operator, *values):
    term = {"key": "app", "operator": operator} | ({"values": values} if values else {})
    return {"podSelector": {"matchExpressions": [term]}}


@pytest.mark.parametrize(
    ("rules", "admitted"),
    [
        ([], set()),
        ([{}], {WEB, PROBE}),
        ([{"from": [IS_WEB]}], {WEB}),
        ([{"from": [IN_OPS]}], {PROBE}),
        ([{"from": [IS_WEB, IN_OPS]}], {WEB, PROBE}),
        ([{"from": [IS_WEB | {"namespaceSelector": {}}]}], {WEB, PROBE}),
        ([{"from": [IN_OPS | expression("NotIn", "web")]}], set()),
        ([{"from": [expression("In", "web", "db")]}], {WEB}),
        ([{"from": [expression("Exists")]}], {WEB}),
        ([{"from": [expression("DoesNotExist")]}], set()),
        ([{"from": [{"ipBlock": {"cidr": "10.88.0.0/24", "except": [f"{WEB}/32"]}}]}], {PROBE}),
        ([{"ports": [{"protocol": "TCP", "port": "main"}]}], {WEB, PROBE}),
        ([{"ports": [{"protocol": "TCP", "port": 5000, "endPort": 6000}]}], {WEB, PROBE}),
        ([{"ports": [{"protocol": "TCP", "port": 80}, {"protocol": "UDP"}]}], set()),
    ],
)
def test_ingress_admits_only_the_peers_and_ports_named(rules, admitted):
    spec = {"podSelector": {"matchLabels": {"app": "db"}}, "policyTypes": ["Ingress"], "ingress": rules}

    assert {source for source in (WEB, PROBE) if passes(spec, source, DB, 5432)} == admitted
    assert passes(spec, DB, WEB, 80)


def test_a_named_port_of_egress_is_the_receivers():
    spec = IS_WEB | {"policyTypes": ["Egress"], "egress": [{"ports": [{"protocol": "TCP", "port": "main"}]}]}
    targets = [(DB, 5432), (DB, 80), (PROBE, 90), (NODE, 80)]

    assert [passes(spec, WEB, *target) for target in targets] == [True, False, True, False]
    assert passes(spec, PROBE, NODE, 80)
