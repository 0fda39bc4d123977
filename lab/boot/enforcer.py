"""Enforces NetworkPolicy.

It is the last network plugin of every pod, and answers only when the pod's rules are in place. So no container ever
runs without them.
"""

import json
import threading
from functools import partial
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer

from lab import tools
from lab.boot.machine import Machine
from lab.boot.mirror import Objects, mirror
from lab.network_rules import Network
from lab.processes import run

PATHS = {
    "pods": "/api/v1/pods",
    "namespaces": "/api/v1/namespaces",
    "policies": "/apis/networking.k8s.io/v1/networkpolicies",
}


class Enforcer:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._seen: dict[str, Objects] = {kind: {} for kind in PATHS}
        self._sandboxes: dict[str, tuple[str, str]] = {}  # Each one's address, and its pod's uid.
        self._known: Objects = {}  # A pod that is deleted by force runs on for a while.
        self._rules = ""
        self._enforce()

    def see(self, kind: str, objects: Objects) -> None:
        with self._changed:
            self._seen[kind] = objects
            self._enforce()
            self._changed.notify_all()

    def add(self, sandbox: str, address: str, uid: str) -> bool:
        with self._changed:
            if not self._changed.wait_for(lambda: uid in self._seen["pods"], timeout=10):
                return False
            self._sandboxes[sandbox] = address, uid
            self._enforce()
            return True

    def remove(self, sandbox: str) -> None:
        with self._changed:
            self._sandboxes.pop(sandbox, None)
            self._enforce()

    def _enforce(self) -> None:
        pods = self._known | self._seen["pods"]
        self._known = {uid: pods[uid] for _, uid in self._sandboxes.values()}
        rules = Network(
            {address: pods[uid] for address, uid in self._sandboxes.values()},
            {item["metadata"]["name"]: item for item in self._seen["namespaces"].values()},
            list(self._seen["policies"].values()),
        ).rules()
        if rules != self._rules:
            run("iptables-restore", "--noflush", input=rules)
            self._rules = rules


def install_plugins(machine: Machine) -> None:
    folder = machine.folder("cni")
    for plugin in (tools.PREFIX / "lib" / "cni").iterdir():
        (folder / plugin.name).symlink_to(plugin)
    (folder / "enforcer").write_text(machine.render("enforcer.py", socket=socket_of(machine)))
    (folder / "enforcer").chmod(0o755)


def start(machine: Machine) -> None:
    enforcer = Enforcer()
    # What a pod sends to the node is egress too. What the node sends, such as a probe, is always let in.
    for hook, chain in (("FORWARD", "Egress"), ("FORWARD", "Ingress"), ("INPUT", "Egress")):
        run("iptables", "--table=mangle", "--append", hook, "--jump", chain)
    # Pods have link-local IPv6 addresses, which no policy knows of.
    Path("/proc/sys/net/bridge/bridge-nf-call-ip6tables").write_text("1")
    for hook in ("FORWARD", "INPUT"):
        run("ip6tables", "--append", hook, "--in-interface", "cni0", "--jump", "DROP")
    for kind, path in PATHS.items():
        mirror(machine, path, partial(enforcer.see, kind))

    class Plugin(StreamRequestHandler):
        def handle(self) -> None:
            env, config = json.loads(self.rfile.readline())
            if env["CNI_COMMAND"] == "ADD":
                pod = dict(pair.split("=", 1) for pair in env["CNI_ARGS"].split(";"))
                address = config["prevResult"]["ips"][0]["address"].partition("/")[0]
                if not enforcer.add(env["CNI_CONTAINERID"], address, pod["K8S_POD_UID"]):
                    return
            elif env["CNI_COMMAND"] == "DEL":
                enforcer.remove(env["CNI_CONTAINERID"])
            self.wfile.write(b"done")

    server = ThreadingUnixStreamServer(str(socket_of(machine)), Plugin)
    threading.Thread(target=server.serve_forever, args=(None,), daemon=True).start()


def socket_of(machine: Machine) -> Path:
    return machine.state / "enforcer.sock"
