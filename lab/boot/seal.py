"""Furnishes the new namespaces, so that a kubelet can run in them without changing the host."""

from ipaddress import ip_network
from pathlib import Path

from lab.boot.machine import Machine
from lab.layout import CGROUPS, NODE_IP, POD_NETWORK, SERVICE_NETWORK
from lab.processes import run

# The kubelet overwrites these at start, and they belong to the whole machine.
MACHINE_WIDE_SYSCTLS = (
    "kernel/keys/root_maxbytes",
    "kernel/keys/root_maxkeys",
    "kernel/panic",
    "kernel/panic_on_oops",
    "vm/overcommit_memory",
    "vm/panic_on_oom",
)
# The kubelet, containerd and the network plugins use these whatever they are told.
FIXED_FOLDERS = (
    "run/containerd",
    "run/netns",
    "var/lib/cni",
    "var/lib/kubelet",
    "var/log/containers",
    "var/log/pods",
)


def seal(machine: Machine) -> None:
    run("mount", "--types", "proc", "proc", "/proc")
    _shadow_host_paths(machine)
    _create_cgroups(machine)
    _create_network()


def _shadow_host_paths(machine: Machine) -> None:
    for key in MACHINE_WIDE_SYSCTLS:
        real, copy = Path("/proc/sys", key), machine.folder("sysctl") / key.replace("/", ".")
        copy.write_text(real.read_text())
        run("mount", "--bind", copy, real)
    for folder in FIXED_FOLDERS:
        Path("/", folder).mkdir(parents=True, exist_ok=True)
        run("mount", "--bind", machine.folder(f"mounts/{folder}"), f"/{folder}")
    # Shared with the pods only: unshare has already cut these mounts off from the host's.
    run("mount", "--make-rshared", "/")


def _create_cgroups(machine: Machine) -> None:
    for controller in CGROUPS.iterdir():
        (controller / machine.cgroup).mkdir(exist_ok=True)
    # A new cpuset is empty, and admits no process until it is filled.
    cpuset = CGROUPS / "cpuset"
    for setting in ("cpuset.cpus", "cpuset.mems"):
        (cpuset / machine.cgroup / setting).write_text((cpuset / setting).read_text())


def _create_network() -> None:
    """Loopback and a bridge for the pods. No interface leads out, and there is no default route."""
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "cni0", "up", "type", "bridge")
    run("ip", "address", "add", f"{NODE_IP}/{ip_network(POD_NETWORK).prefixlen}", "dev", "cni0")
    run("ip", "route", "add", SERVICE_NETWORK, "dev", "cni0")
    for key in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", key).write_text("1")
