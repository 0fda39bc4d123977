"""NetworkPolicies as iptables rules.

They go in the mangle table, which sees a packet after its Service address became a pod's, and before any of
kube-proxy's rules can accept it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, ip_network

from lab.layout import Manifest

ANYWHERE = IPv4Network("0.0.0.0/0")
# For each direction: the flag of the pod that a policy selects, the flag of its peer, and the key that lists peers.
SIDES = {"Egress": ("-s", "-d", "to"), "Ingress": ("-d", "-s", "from")}


@dataclass(frozen=True)
class Network:
    pods: Mapping[str, Manifest]  # By address.
    namespaces: Mapping[str, Manifest]
    policies: Sequence[Manifest]

    def rules(self) -> str:
        """For `iptables-restore --noflush`, which replaces both chains at once."""
        lines = ["*mangle", *(f":{direction} -" for direction in SIDES)]
        for direction in SIDES:
            lines.append(f"-A {direction} -m conntrack --ctstate ESTABLISHED,RELATED -j RETURN")
            for address in self.pods:
                lines += (f"-A {direction} {rule}" for rule in self._isolate(address, direction))
        return "\n".join([*lines, "COMMIT", ""])

    def _isolate(self, address: str, direction: str) -> Iterator[str]:
        pod, (own, other, peers) = self.pods[address], SIDES[direction]
        namespace = pod["metadata"]["namespace"]
        specs = [
            policy["spec"]
            for policy in self.policies
            if policy["metadata"]["namespace"] == namespace
            and direction in policy["spec"]["policyTypes"]
            and selects(policy["spec"].get("podSelector", {}), pod)
        ]
        if not specs:
            return
        yield f"{own} {address} {other} {address} -j RETURN"
        for rule in (rule for spec in specs for rule in spec.get(direction.lower(), [])):
            for block in self._blocks(rule.get(peers), namespace):
                for peer, ports in self._ports(rule.get("ports"), block, pod if direction == "Ingress" else None):
                    yield f"{own} {address} {other} {peer} {ports} -j RETURN"
        yield f"{own} {address} -j DROP"

    def _blocks(self, peers: list[Manifest] | None, namespace: str) -> Iterator[IPv4Network]:
        if not peers:
            yield ANYWHERE
        for peer in peers or []:
            if "ipBlock" in peer:
                yield from _without_exceptions(peer["ipBlock"])
            else:
                yield from (IPv4Network(ip) for ip, pod in self.pods.items() if self._is_peer(pod, peer, namespace))

    def _is_peer(self, pod: Manifest, peer: Manifest, namespace: str) -> bool:
        home = pod["metadata"]["namespace"]
        if "namespaceSelector" in peer:
            near = home in self.namespaces and selects(peer["namespaceSelector"], self.namespaces[home])
        else:
            near = home == namespace
        return near and selects(peer.get("podSelector", {}), pod)

    def _ports(
        self, ports: list[Manifest] | None, block: IPv4Network, server: Manifest | None
    ) -> Iterator[tuple[object, str]]:
        """A port's name means what the receiving pod says: `server`, or else each pod of the block."""
        if not ports:
            yield block, ""
        for entry in ports or []:
            protocol, port = entry["protocol"], entry.get("port")
            if port is None:
                yield block, f"-p {protocol}"
            elif isinstance(port, int):
                yield block, f"-p {protocol} --dport {port}:{entry.get('endPort', port)}"
            else:
                inside = {ip: pod for ip, pod in self.pods.items() if IPv4Network(ip).subnet_of(block)}
                for peer, pod in ({str(block): server} if server else inside).items():
                    yield from ((peer, f"-p {protocol} --dport {n}") for n in _numbers(pod, port, protocol))


def selects(selector: Manifest, item: Manifest) -> bool:
    labels = item["metadata"].get("labels", {})

    def holds(term: Manifest) -> bool:
        found = labels.get(term["key"]) in term["values"] if term.get("values") else term["key"] in labels
        return found == (term["operator"] in ("In", "Exists"))

    wanted = selector.get("matchLabels", {})
    return wanted.items() <= labels.items() and all(map(holds, selector.get("matchExpressions", [])))


def _without_exceptions(block: Manifest) -> list[IPv4Network]:
    whole = ip_network(block["cidr"], strict=False)
    parts = [whole] if isinstance(whole, IPv4Network) else []
    for hole in (IPv4Network(text, strict=False) for text in block.get("except", []) if parts):
        kept = [part for part in parts if not part.overlaps(hole)]
        parts = kept + [rest for part in parts if hole.subnet_of(part) for rest in part.address_exclude(hole)]
    return parts


def _numbers(pod: Manifest, name: str, protocol: str) -> list[int]:
    ports = (port for container in pod["spec"]["containers"] for port in container.get("ports", []))
    return [port["containerPort"] for port in ports if (port.get("name"), port["protocol"]) == (name, protocol)]
