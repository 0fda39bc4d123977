"""Whether the cluster's Service addresses lead to that cluster from here.

From a laptop or another cluster they lead nowhere, or to a stranger. The proof is one TLS handshake with the API
server, at its own Service address, against the cluster's certificate authority.
"""

import os
import socket
import ssl
import time
from threading import Lock

from bot.adapters.kubernetes import Cluster
from bot.domain.errors import PermanentError

TIMEOUT_SECONDS = 2
RETRY_SECONDS = 600


class ServiceNetwork:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._lock = cluster, Lock()
        self._inside, self._retry_at = False, float("-inf")

    def is_inside(self, namespace: str) -> bool:
        """`namespace` is any that SDO may read: each holds the authority's certificate."""
        with self._lock:
            if not self._inside and time.monotonic() >= self._retry_at:
                try:
                    authority = self._cluster.object("", "ConfigMap", namespace, "kube-root-ca.crt")
                except PermanentError:
                    return False
                if authority:
                    address = self._api_service()
                    self._inside = address is not None and _answers(address, authority["data"]["ca.crt"])
                    self._retry_at = time.monotonic() + RETRY_SECONDS
            return self._inside

    def _api_service(self) -> tuple[str, int] | None:
        if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
            return host, int(os.environ.get("KUBERNETES_SERVICE_PORT", "443"))
        try:
            service = self._cluster.object("", "Service", "default", "kubernetes")
        except PermanentError:
            return None
        return (service["spec"]["clusterIP"], service["spec"]["ports"][0]["port"]) if service else None


def _answers(address: tuple[str, int], authority: str) -> bool:
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=authority)
        with socket.create_connection(address, TIMEOUT_SECONDS) as plain:
            context.wrap_socket(plain, server_hostname="kubernetes.default.svc").close()
    except OSError:
        return False
    return True
