import pytest

from bot.domain.resources import FieldChange, ResourceId
from bot.manifests.trace import NotEditableError, Tracer
from tests.manifests.tracing import Traced

SERVICE = """\
# The shop's front
apiVersion: v1
kind: Service
metadata:
  name: web
  labels: &labels
    app: web
spec:
  selector:
    <<: *labels
    tier: front
  ports:
    # Plain
    - name: http
      port: 80  # public
    - {name: admin, port: 81}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: proxy}
    data:
      proxy.conf: |
        listen 80;

        upstream cart;
      empty: ""
"""
HTTP = ("spec", "ports", "[http]")


@pytest.fixture
def traced(repo):
    repo.write({"app/all.yaml": SERVICE, "other/all.yaml": SERVICE.replace("81", "82").replace("cart", "pay")})
    return Traced(repo, repo.render)


@pytest.mark.parametrize(
    ("name", "path", "near", "line"),
    [
        ("web", (), None, "apiVersion: v1"),
        ("web", HTTP, None, "- name: http"),
        ("web", (*HTTP, "port"), None, "port: 80  # public"),
        ("web", (*HTTP, "targetPort"), None, "- name: http"),
        ("web", ("spec", "selector"), None, "selector:"),
        ("web", ("spec", "selector", "app"), None, "app: web"),
        ("proxy", ("data", "proxy.conf"), "cart", "upstream cart;"),
        ("proxy", ("data", "empty"), None, 'empty: ""'),
    ],
)
def test_a_unique_definition_is_located_without_rendering_again(traced, name, path, near, line):
    assert (traced.line(name, path, near), traced.probes) == (f"app/all.yaml: {line}", 0)


def test_an_identical_copy_in_another_application_is_told_apart(repo, traced):
    repo.write({"another/all.yaml": SERVICE})
    assert traced.line("web", (*HTTP, "port")) == "app/all.yaml: port: 80  # public"
    assert traced.line("web", HTTP) == "app/all.yaml: - name: http"


@pytest.mark.parametrize(
    ("name", "path", "new", "lines"),
    [
        ("web", (*HTTP, "targetPort"), 8080, ["+      targetPort: 8080"]),
        ("web", (*HTTP, "name"), "www", ["-    - name: http", "+    - name: www"]),
        ("web", HTTP, None, ["-    - name: http", "-      port: 80  # public"]),
        ("web", ("spec", "ports", "[dns]", "port"), 53, ["+    - name: dns", "+      port: 53"]),
        ("web", ("metadata", "annotations", "a/b"), "on", ["+  annotations:", '+    a/b: "on"']),
        ("web", ("metadata", "name"), "www", ["-  name: web", "+  name: www"]),
        ("proxy", ("data", "proxy.conf"), "listen 80;\n\nupstream cart;\nx;\n", ["+        x;"]),
    ],
)
def test_an_edit_touches_only_its_own_lines(traced, name, path, new, lines):
    assert traced.edit(name, path, new) == {"app/all.yaml": lines}


def test_a_value_that_already_holds_needs_no_edit(traced):
    assert traced.edit("web", (*HTTP, "port"), 80) == {}


def test_an_anchored_value_needs_acceptance(traced):
    path = ("metadata", "labels", "app")
    with pytest.raises(NotEditableError, match=r"would also change Service/web spec\.selector\.app"):
        traced.edit("web", path, "www", accept=lambda further: False)
    assert traced.edit("web", path, "www", accept=bool) == {"app/all.yaml": ["-    app: web", "+    app: www"]}


def test_an_unknown_resource_has_no_location_and_no_edit(traced):
    ghost = ResourceId("", "Service", "prod", "ghost")
    assert Tracer(traced).locate(ghost, ()) is None
    with pytest.raises(NotEditableError, match="Service/ghost is not among"):
        Tracer(traced).edit(FieldChange(resource=ghost, path=("spec",), old=None, new={}))
