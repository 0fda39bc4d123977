"""Which resource a manifest describes, told without asking a cluster."""

from collections.abc import Sequence

from bot.domain.resources import Rendering, ResourceId
from bot.domain.values import Json, dig

_CLUSTER_SCOPED = frozenset(
    (group, kind)
    for group, kinds in {
        "": "Namespace Node PersistentVolume",
        "admissionregistration.k8s.io": """
            MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
            ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration""",
        "apiextensions.k8s.io": "CustomResourceDefinition",
        "apiregistration.k8s.io": "APIService",
        "cert-manager.io": "ClusterIssuer",
        "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
        "external-secrets.io": "ClusterExternalSecret ClusterSecretStore",
        "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
        "gateway.networking.k8s.io": "GatewayClass",
        "kyverno.io": "ClusterPolicy",
        "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
        "node.k8s.io": "RuntimeClass",
        "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
        "resource.k8s.io": "DeviceClass ResourceSlice",
        "scheduling.k8s.io": "PriorityClass",
        "snapshot.storage.k8s.io": "VolumeSnapshotClass VolumeSnapshotContent",
        "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
    }.items()
    for kind in kinds.split()
)


def by_identity(manifests: Sequence[Json], namespace: str) -> Rendering:
    """Of two manifests for one resource, the later wins."""
    cluster_scoped = _CLUSTER_SCOPED | {
        (str(dig(manifest, "spec", "group")), str(dig(manifest, "spec", "names", "kind")))
        for manifest in manifests
        if manifest["kind"] == "CustomResourceDefinition" and dig(manifest, "spec", "scope") == "Cluster"
    }
    rendering = {}
    for manifest in manifests:
        # A name that YAML read as a number is the schema's to report; here it only has to be a key.
        resource = ResourceId(*map(str, ResourceId.of(manifest, namespace)))
        rendering[resource._replace(namespace="") if resource[:2] in cluster_scoped else resource] = manifest
    return rendering
