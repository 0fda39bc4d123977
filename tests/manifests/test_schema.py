import pytest

from bot.manifests.schema import Schemas
from bot.manifests.yaml import load_all

# In the shape in which an API server publishes built-in types and custom resources.
[COMPONENTS] = load_all(
    """
io.k8s.apimachinery.pkg.api.resource.Quantity: {oneOf: [{type: string}, {type: number}]}
io.k8s.apimachinery.pkg.util.intstr.IntOrString:
  {format: int-or-string, oneOf: [{type: integer}, {type: string}]}
io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta:
  type: object
  properties:
    name: {type: string}
    generateName: {type: string}
    namespace: {type: string}
    labels: {type: object, additionalProperties: {type: string, default: ""}}
io.k8s.api.core.v1.Container:
  type: object
  required: [name]
  properties:
    name: {type: string, default: ""}
    policy: {type: string, enum: [Always, Never]}
    port: {$ref: "#/components/schemas/io.k8s.apimachinery.pkg.util.intstr.IntOrString"}
    memory: {$ref: "#/components/schemas/io.k8s.apimachinery.pkg.api.resource.Quantity"}
io.k8s.api.core.v1.Service:
  x-kubernetes-group-version-kind: [{group: "", version: v1, kind: Service}]
  type: object
  properties:
    <<: &envelope
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {allOf: [{$ref: "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]}
    replicas: {type: integer, format: int32}
    containers: {type: array, items: {allOf: [{$ref: "#/components/schemas/io.k8s.api.core.v1.Container"}]}}
io.k8s.api.core.v1.Secret:
  x-kubernetes-group-version-kind: [{group: "", version: v1, kind: Secret}]
  properties: {<<: *envelope, data: {type: object, additionalProperties: {type: string, format: byte}}}
test.shop.v1.Widget:
  x-kubernetes-group-version-kind: [{group: shop.test, version: v1, kind: Widget}]
  type: object
  required: [paused]
  properties:
    <<: *envelope
    paused: {type: boolean, default: false}
    size: {x-kubernetes-int-or-string: true, pattern: '^\\d+K$'}
    goOnly: {type: string, pattern: '^(?i)a$'}
    free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: integer}}}
    gaps: {type: array, items: {type: string, nullable: true}}
    embedded: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}
    either:
      properties: {a: {type: integer}, b: {type: integer}, c: {type: integer}}
      oneOf: [{required: [a], properties: {a: {minimum: 1}}}, {required: [b]}]
""",
    "components",
)


class Cluster:
    def __init__(self):
        self.asked = []

    def openapi(self, api_version):
        self.asked.append(api_version)
        return {"components": {"schemas": COMPONENTS}} if api_version in ("v1", "shop.test/v1") else None


def manifest(kind, text=""):
    envelope = {
        "apiVersion": "shop.test/v1" if kind == "Widget" else "v1",
        "kind": kind,
        "metadata": {"name": "a"},
    }
    return envelope | load_all(f"{{{text}}}", "manifest")[0]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("Service", "replicas: null, status: {anything: 1}, metadata: {generateName: a-}"),
        ("Service", "containers: [{name: a, port: http, memory: 1.5Gi}, {name: b, port: 80, memory: 0.5}]"),
        ("Service", "containers: [{name: a, policy: '', memory: '1e3'}]"),
        ("Secret", 'data: {a: "aHVu\\ndGVyMg=="}'),
        ("Widget", "size: 2K, free: {any: 1}, gaps: [a, null], embedded: {kind: A}, either: {a: 1, c: 2}"),
    ],
)
def test_what_the_server_accepts_raises_no_alarm(kind, text):
    assert Schemas(Cluster()).problems(manifest(kind, text)) == []


@pytest.mark.parametrize(
    ("kind", "text", "problem"),
    [
        ("Service", "replicas: two", 'replicas: "two" is not an integer'),
        ("Service", "replicas: 3000000000", "replicas: 3000000000 is greater than the maximum of 2147483647"),
        ("Service", "replica: 2", "replica: unknown field; did you mean replicas?"),
        (
            "Service",
            "containers: [{name: a, prot: 1}]",
            "containers[0].prot: unknown field; did you mean port?",
        ),
        ("Service", "containers: {name: a}", "containers: a mapping is not an array"),
        ("Service", "containers: [{name: null}]", "containers[0].name: is required"),
        ("Service", "containers: [{name: a_b}]", 'containers[0].name: "a_b" is not a valid DNS label'),
        (
            "Service",
            "containers: [{name: a, memory: 1GB}]",
            'containers[0].memory: "1GB" is not a valid quantity',
        ),
        (
            "Service",
            "containers: [{name: a, port: 1.5}]",
            "containers[0].port: 1.5 is not an integer or a string",
        ),
        (
            "Service",
            "containers: [{name: a, policy: x}]",
            'containers[0].policy: "x" is not one of Always, Never',
        ),
        ("Service", "metadata: {name: a.b}", 'metadata.name: "a.b" is not a valid DNS label'),
        ("Service", "metadata: {name: a, labels: {v: 1}}", "metadata.labels.v: 1 is not a string"),
        (
            "Service",
            "metadata: {name: a, labels: {v: 1+2}}",
            'metadata.labels.v: "1+2" is not a valid label value',
        ),
        ("Service", "metadata: {}", "metadata.name: is required"),
        ("Service", "apiVersion: ''", "apiVersion: is required"),
        ("Secret", "data: {password: hunter2}", "data.password: the value is not valid base64"),
        ("Widget", "size: big", 'size: "big" does not match "^\\d+K$"'),
        ("Widget", "free: {known: x}", 'free.known: "x" is not an integer'),
        ("Widget", "either: {c: 1}", "either: a mapping does not fit its allowed forms"),
    ],
)
def test_what_the_server_refuses_is_explained(kind, text, problem):
    assert Schemas(Cluster()).problems(manifest(kind, text)) == [problem]


def test_an_unknown_kind_has_no_verdict_and_each_document_is_read_once():
    cluster = Cluster()
    schemas = Schemas(cluster)
    assert schemas.problems(manifest("Gadget")) is None
    assert schemas.problems(manifest("Service", "apiVersion: v2")) is None
    assert schemas.problems(manifest("Service")) == []
    assert cluster.asked == ["v1", "v2"]
