"""The one node: a registry and a container runtime, then the kubelet, Services and DNS."""

from lab import images, shop
from lab.boot.kubernetes import certificate_of
from lab.boot.machine import Machine
from lab.layout import NODE_IP, POD_NETWORK, REGISTRY
from lab.processes import run, wait_until

NODE_NAME = "lab"


def start_runtime(machine: Machine) -> None:
    """Everything that needs no API server, so that it can start beside it."""
    machine.configure("bridge.conflist")
    machine.serve("registry", "docker-registry", "serve", machine.configure("registry.yaml"))
    machine.serve("containerd", "containerd", "--config", machine.configure("containerd.toml"))
    machine.wait_for_http("registry", f"http://{REGISTRY}/v2/")
    images.push_base_images()
    shop.push_images()
    wait_until(lambda: run("ctr", "version"), "containerd")


def join(machine: Machine) -> None:
    identity = (f"--kubeconfig={machine.kubeconfig}", f"--hostname-override={NODE_NAME}")
    config = machine.configure("kubelet.yaml", certificate=certificate_of(machine))
    machine.serve("kubelet", "kubelet", *identity, f"--config={config}", f"--node-ip={NODE_IP}")
    machine.serve(
        "proxy",
        "kube-proxy",
        *identity,
        f"--cluster-cidr={POD_NETWORK}",
        # Zero leaves each of these as the host has it.
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-close-wait=0",
        "--conntrack-tcp-timeout-established=0",
        "--oom-score-adj=0",
    )
    machine.serve("coredns", "coredns", "-conf", machine.configure("Corefile"))
    wait_until(lambda: _is_schedulable(machine), f"the node (see {machine.logs / 'kubelet.log'})")
    machine.wait_for_http("proxy", "http://127.0.0.1:10256/healthz")


def _is_schedulable(machine: Machine) -> bool:
    # A node is born with a not-ready taint, which goes a moment after it reports Ready.
    return not machine.kubectl("get", "node", NODE_NAME, "-o=jsonpath={.spec.taints}")
