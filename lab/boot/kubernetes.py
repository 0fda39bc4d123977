"""The control plane, with one administrator and SDO's account."""

import base64
import secrets
from pathlib import Path

from lab import pool
from lab.boot.machine import Machine, write_private
from lab.layout import NODE_IP, SERVICE_NETWORK
from lab.processes import run, wait_until

VALID_DAYS = 365


def certificate_of(machine: Machine) -> Path:
    """One self-signed certificate is the authority, the API server's identity and its key to the kubelet."""
    return machine.state / "cluster.crt"


def start(machine: Machine) -> None:
    certificate, key = certificate_of(machine), machine.state / "cluster.key"
    _create_certificate(certificate, key)
    token, token_file = secrets.token_hex(16), machine.state / "tokens.csv"
    write_private(token_file, f"{token},admin,admin,system:masters\n")
    _write_kubeconfig(machine, machine.kubeconfig, token)

    machine.serve("etcd", "etcd", f"--data-dir={machine.state / 'etcd'}")
    machine.serve(
        "apiserver",
        "kube-apiserver",
        f"--advertise-address={NODE_IP}",
        "--authorization-mode=RBAC",
        "--etcd-servers=http://127.0.0.1:2379",
        f"--kubelet-client-certificate={certificate}",
        f"--kubelet-client-key={key}",
        "--kubelet-preferred-address-types=InternalIP",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        f"--service-cluster-ip-range={SERVICE_NETWORK}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--token-auth-file={token_file}",
    )
    wait_until(lambda: machine.kubectl("get", "--raw=/readyz"), "the API server")
    sole_instance = (f"--kubeconfig={machine.kubeconfig}", "--leader-elect=false")
    machine.serve("scheduler", "kube-scheduler", *sole_instance)
    machine.serve(
        "controller-manager",
        "kube-controller-manager",
        *sole_instance,
        f"--root-ca-file={certificate}",
        f"--service-account-private-key-file={key}",
    )


def _create_certificate(certificate: Path, key: Path) -> None:
    run(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=lab"),
        *("-addext", f"subjectAltName=IP:127.0.0.1,IP:{NODE_IP},IP:10.96.0.1,DNS:kubernetes.default.svc"),
        *("-addext", "keyUsage=digitalSignature,keyEncipherment,keyCertSign"),
        *("-days", str(VALID_DAYS), "-keyout", key, "-out", certificate),
    )


def _write_kubeconfig(machine: Machine, path: Path, token: str) -> None:
    authority = base64.b64encode(certificate_of(machine).read_bytes()).decode()
    write_private(path, machine.render("kubeconfig.yaml", authority=authority, token=token))


def create_sdo_account(machine: Machine) -> None:
    pool.install_chart(machine, pool=False)
    token = machine.kubectl("create", "token", "sdo", "--namespace=sdo", f"--duration={VALID_DAYS * 24}h")
    _write_kubeconfig(machine, machine.reader_kubeconfig, token.strip())
