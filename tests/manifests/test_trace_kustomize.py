import pytest

from bot.manifests.trace import NotEditableError
from tests.manifests.tracing import CONTAINER, Traced

IMAGE = (*CONTAINER, "image")
SOURCE = (*CONTAINER, "envFrom", "[0]", "configMapRef", "name")
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  minReadySeconds: 5
  template:
    spec:
      serviceAccountName: robt
      containers:
        - name: web
          image: shop/web:1.0
          ports:
            - containerPort: 80
          envFrom:
            - configMapRef:
                name: setings
          env:
            - name: MODE
              value: fast
            - name: LEVEL
              value: info
"""
OVERLAY = """\
namePrefix: prod-
resources: [../base]
components: [../extra]
images:
  - name: shop/web
    newTag: "1.1"
replicas:
  - {name: web, count: 1}
patches:
  - path: mode.yaml
  - target: {kind: Deployment}
    patch: |-
      - op: replace
        path: /spec/minReadySeconds
        value: 7
"""
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: web
          env:
            - name: MODE
              value: fast # as in the base
"""
FILES = {
    "base/kustomization.yaml": """\
resources: [web.yaml, robot.yaml]
configMapGenerator:
  - name: settings
    literals:
      - COLOR=blue
  - name: limits
    envs: [limits.env]
    files: [proxy.conf]
""",
    "base/web.yaml": WEB,
    "base/robot.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: robot\n",
    "base/limits.env": "# Limits\nBURST=10\nRATE=10\n",
    "base/proxy.conf": "listen 80;\nproxy_pass http://cart:80;\n",
    "extra/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
    "commonAnnotations:\n  owner: shop\n",
    "app/kustomization.yaml": OVERLAY,
    "app/mode.yaml": PATCH,
    "another/kustomization.yaml": OVERLAY,
    "another/mode.yaml": PATCH,
}


def overlay(repo, files=()):
    repo.write(FILES | dict(files))
    return Traced(repo, repo.render, lambda path: path.startswith(("base/", "extra/")))


@pytest.mark.parametrize(
    ("name", "path", "near", "line"),
    [
        ("web", (), None, "base/web.yaml: apiVersion: apps/v1"),
        ("web", ("metadata", "name"), None, "base/web.yaml: name: web"),
        ("web", ("spec", "replicas"), None, "app/kustomization.yaml: - {name: web, count: 1}"),
        ("web", ("spec", "minReadySeconds"), None, "app/kustomization.yaml: value: 7"),
        ("web", IMAGE, None, 'app/kustomization.yaml: newTag: "1.1"'),
        ("web", (*CONTAINER, "env", "[MODE]", "value"), None, "app/mode.yaml: value: fast # as in the base"),
        ("web", (*CONTAINER, "env", "[LEVEL]"), None, "base/web.yaml: - name: LEVEL"),
        ("web", (*CONTAINER, "ports", "[0]", "name"), None, "base/web.yaml: - containerPort: 80"),
        ("web", ("metadata", "annotations", "owner"), None, "extra/kustomization.yaml: owner: shop"),
        ("settings", (), None, "base/kustomization.yaml: - name: settings"),
        ("settings", ("data", "COLOR"), None, "base/kustomization.yaml: - COLOR=blue"),
        ("limits", ("data", "RATE"), None, "base/limits.env: RATE=10"),
        ("limits", ("data", "proxy.conf"), "cart", "base/proxy.conf: proxy_pass http://cart:80;"),
    ],
)
def test_a_field_is_located_at_the_line_that_wins(repo, name, path, near, line):
    assert overlay(repo).line(name, path, near) == line


@pytest.mark.parametrize(
    ("name", "path", "new", "file", "last_line"),
    [
        ("web", IMAGE, "shop/web:1.20", "app/kustomization.yaml", '+    newTag: "1.20"'),
        ("web", IMAGE, "shop/api:1.1", "app/kustomization.yaml", "+    newName: shop/api"),
        ("web", ("spec", "minReadySeconds"), 9, "app/kustomization.yaml", "+        value: 9"),
        (
            "web",
            (*CONTAINER[:3], "serviceAccountName"),
            "prod-robot",
            "base/web.yaml",
            "+      serviceAccountName: robot",
        ),
        ("web", (*CONTAINER, "env", "[LEVEL]"), None, "base/web.yaml", "-              value: info"),
        ("settings", ("data", "COLOR"), "no", "base/kustomization.yaml", "+      - COLOR=no"),
        ("settings", ("data", "SIZE"), "2", "base/kustomization.yaml", "+      - SIZE=2"),
        ("limits", ("data", "RATE"), "20", "base/limits.env", "+RATE=20"),
        ("limits", ("data", "RATE"), None, "base/limits.env", "-RATE=10"),
        ("limits", ("data", "SIZE"), "2", "base/limits.env", "+SIZE=2"),
        (
            "limits",
            ("data", "proxy.conf"),
            "listen 81;\nproxy_pass http://cart:80;\n",
            "base/proxy.conf",
            "+listen 81;",
        ),
    ],
)
def test_an_edit_goes_to_the_source_that_wins(repo, name, path, new, file, last_line):
    edited = overlay(repo).edit(name, path, new)
    assert {file: lines[-1] for file, lines in edited.items()} == {file: last_line}


def test_a_reference_to_a_generated_resource_is_written_without_prefix_and_hash(repo):
    traced = overlay(repo)
    assert traced.edit("web", SOURCE, traced.resource("settings").name)["base/web.yaml"][1].endswith(" name: settings")


@pytest.mark.parametrize(
    ("name", "path", "new", "file", "line"),
    [
        ("web", (*CONTAINER, "env", "[LEVEL]", "value"), "debug", "app/mode.yaml", "value: debug"),
        ("web", (*CONTAINER, "env", "[LEVEL]"), None, "app/kustomization.yaml", "$patch: delete"),
        ("web", (*CONTAINER, "ports", "[0]", "containerPort"), 81, "app/kustomization.yaml", "value: 81"),
        ("settings", ("data", "COLOR"), "red", "app/kustomization.yaml", "- COLOR=red"),
    ],
)
def test_a_narrow_edit_overrides_the_base_in_the_own_overlay(repo, name, path, new, file, line):
    edited = overlay(repo).edit(name, path, new, narrow=True)
    assert {file: lines[-1].lstrip("+ ") for file, lines in edited.items()} == {file: line}


def test_a_narrow_edit_prefers_images_and_replicas_to_a_patch(repo):
    traced = overlay(repo, {"app/kustomization.yaml": "resources:\n- ../base\n"})
    assert traced.edit("web", IMAGE, "shop/web:2", narrow=True) == {
        "app/kustomization.yaml": ["+images:", "+- name: shop/web", '+  newTag: "2"']
    }
    assert traced.edit("web", ("spec", "replicas"), 2, narrow=True) == {
        "app/kustomization.yaml": ["+replicas:", "+- name: web", "+  count: 2"]
    }


def test_a_common_annotation_is_too_wide_for_one_resource(repo):
    with pytest.raises(NotEditableError, match=r"\(extra/kustomization.yaml:4\): the edit would also change"):
        overlay(repo).edit("web", ("metadata", "annotations", "owner"), "us")


def test_hundreds_of_look_alikes_cost_few_renders(repo):
    others = {f"a{n}/{name}": text for n in range(200) for name, text in (("web.yaml", WEB), ("mode.yaml", PATCH))}
    traced = overlay(repo, others)
    assert traced.line("web", (*CONTAINER, "env", "[LEVEL]", "value")) == "base/web.yaml: value: info"
    assert traced.probes <= 2
