import pytest

from bot.manifests.trace import NotEditableError, Tracer
from tests.manifests.tracing import CONTAINER, Traced

IMAGE = (*CONTAINER, "image")
TEMPLATE = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  template:
    spec:
      containers:
        - name: {{ .Chart.Name }}
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.pullPolicy | default "Always" }}
          args:
            - --port={{ .Values.port }}
            - --fast
          env:
            - name: DB
              value: {{ .Release.Name }}-db:5432
            - name: PORT
              value: {{ .Values.envPort }}
            - name: REGION
              value: {{ .Values.global.region }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    {{- include "labels" . | nindent 4 }}
data:
  app.conf: |
    {{- if .Values.port }}
    listen {{ .Values.port }}
    {{- end }}
    upstream {{ .Values.upstream }}
    timeout 30
"""
CHART = {
    "app/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\nappVersion: '2.0'\n",
    "app/templates/_helpers.tpl": '{{/* Labels */}}\n{{- define "labels" -}}\nteam: shop\n{{- end }}\n',
    "app/templates/web.yaml": TEMPLATE,
    "app/values.yaml": """\
replicas: 1
image:
  repository: shop/web
  tag: ""
port: 8080
envPort: 9090
upstream: cart
resources: {}
extraEnv:
  - {name: A, value: a}
global:
  region: north
""",
    "app/charts/cache/Chart.yaml": "apiVersion: v2\nname: cache\nversion: 1.0.0\n",
    "app/charts/cache/values.yaml": "size: 64Mi\n",
    "app/charts/cache/templates/cache.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata: {name: cache}
data:
  size: {{ .Values.size }}
  region: {{ .Values.global.region }}
""",
    "base.yaml": "replicas: 3\n",
    "prod.yaml": "# Production\nreplicas: 3 # busy\n",
    "staging.yaml": "replicas: 3\n",
}
INLINE = {
    "valuesObject": "      valuesObject:\n        replicas: 4\n",
    "values": "      values: |\n        # Ours\n        replicas: 4\n",
    "parameters": '      parameters:\n        - name: replicas\n          value: "4"\n',
}


def chart(repo, files=()):
    repo.write(CHART | dict(files))
    helm = {"valueFiles": ["../base.yaml", "../prod.yaml"]}
    return Traced(repo, lambda: repo.render(helm=helm), lambda path: path.startswith("app/") or path == "base.yaml")


@pytest.mark.parametrize(
    ("name", "path", "near", "line"),
    [
        ("web", ("spec", "replicas"), None, "prod.yaml: replicas: 3 # busy"),
        ("web", IMAGE, None, "app/Chart.yaml: appVersion: '2.0'"),
        ("web", IMAGE, "shop", "app/values.yaml: repository: shop/web"),
        ("web", (*CONTAINER, "args", "[0]"), None, "app/values.yaml: port: 8080"),
        ("web", (*CONTAINER, "env", "[A]"), None, "app/values.yaml: - {name: A, value: a}"),
        (
            "web",
            (*CONTAINER, "env", "[DB]", "value"),
            None,
            "app/templates/web.yaml: value: {{ .Release.Name }}-db:5432",
        ),
        ("web", (*CONTAINER, "livenessProbe"), None, "app/templates/web.yaml: - name: {{ .Chart.Name }}"),
        ("web", ("metadata", "labels", "team"), None, "app/templates/_helpers.tpl: team: shop"),
        ("settings", ("data", "app.conf"), "cart", "app/values.yaml: upstream: cart"),
        ("settings", ("data", "app.conf"), "30", "app/templates/web.yaml: timeout 30"),
        ("cache", ("data", "size"), None, "app/charts/cache/values.yaml: size: 64Mi"),
        ("cache", ("data", "region"), None, "app/values.yaml: region: north"),
        ("cache", (), None, "app/charts/cache/templates/cache.yaml: apiVersion: v1"),
    ],
)
def test_a_field_is_located_at_the_line_that_wins(repo, name, path, near, line):
    assert chart(repo).line(name, path, near) == line


def test_one_render_tells_rival_value_files_apart(repo):
    traced = chart(repo)
    traced.line("web", ("spec", "replicas"))
    assert traced.probes == 1


@pytest.mark.parametrize(
    ("path", "new", "lines"),
    [
        (("spec", "replicas"), 5, {"prod.yaml": ["-replicas: 3 # busy", "+replicas: 5 # busy"]}),
        (IMAGE, "shop/api:2.0", {"app/values.yaml": ["-  repository: shop/web", "+  repository: shop/api"]}),
        (IMAGE, "shop/web:2.10", {"prod.yaml": ["+image:", '+  tag: "2.10"']}),
        (
            (*CONTAINER, "resources", "limits", "cpu"),
            "1",
            {"prod.yaml": ["+resources:", "+  limits:", '+    cpu: "1"']},
        ),
        (
            (*CONTAINER, "env", "[B]"),
            {"name": "B", "value": "no"},
            {"app/values.yaml": ["+  - name: B", '+    value: "no"']},
        ),
    ],
)
def test_an_edit_goes_to_values(repo, path, new, lines):
    assert chart(repo).edit("web", path, new) == lines


@pytest.mark.parametrize(
    ("path", "new", "line"),
    [
        ((*CONTAINER, "env", "[DB]", "value"), "shop-db:6432", "value: {{ .Release.Name }}-db:6432"),
        ((*CONTAINER, "env", "[PORT]", "value"), "9090", "value: {{ .Values.envPort | quote }}"),
        ((*CONTAINER, "args"), ["--port=8080", "--slow"], "- --slow"),
        ((*CONTAINER, "imagePullPolicy"), "Never", 'imagePullPolicy: {{ .Values.pullPolicy | default "Never" }}'),
        ((*CONTAINER, "workingDir"), "/srv", "workingDir: /srv"),
    ],
)
def test_what_no_value_sets_is_edited_in_the_template(repo, path, new, line):
    assert chart(repo).edit("web", path, new)["app/templates/web.yaml"][-1].lstrip("+ ") == line


def test_a_tag_that_helm_printed_as_a_float_is_quoted(repo):
    traced = chart(repo, {"prod.yaml": "image: {tag: 12345678}\n"})
    assert traced.line("web", IMAGE) == "prod.yaml: image: {tag: 12345678}"
    assert traced.edit("web", IMAGE, "shop/web:12345678")["prod.yaml"][1] == '+image: {tag: "12345678"}'


def test_several_pieces_of_a_value_change_together(repo):
    traced = chart(repo, {"prod.yaml": "image: {tag: v1}\n"})
    edited = traced.edit("web", IMAGE, "mirror.test:5000/web:v2")
    assert [lines[1] for lines in edited.values()] == ["+image: {tag: v2}", "+  repository: mirror.test:5000/web"]


def test_a_line_of_a_templated_file_is_edited_at_its_value(repo):
    edited = chart(repo).edit("settings", ("data", "app.conf"), "listen 8080\nupstream carts\ntimeout 30\n")
    assert edited == {"app/values.yaml": ["-upstream: cart", "+upstream: carts"]}


@pytest.mark.parametrize(
    ("path", "other"),
    [(("metadata", "labels", "team"), "settings"), ((*CONTAINER, "env", "[REGION]", "value"), "cache")],
)
def test_a_shared_helper_or_global_needs_acceptance(repo, path, other):
    traced = chart(repo)
    with pytest.raises(NotEditableError, match=f"would also change ConfigMap/{other}"):
        traced.edit("web", path, "south")
    assert traced.edit("web", path, "south", accept=lambda further: [c.resource.name for c in further] == [other])


@pytest.mark.parametrize(
    ("name", "path", "new", "added"),
    [
        ("cache", ("data", "size"), "1Gi", ["+cache:", "+  size: 1Gi"]),
        ("web", (*CONTAINER, "env", "[A]", "value"), "b", ["+extraEnv:", "+- name: A", "+  value: b"]),
        ("web", (*CONTAINER, "env", "[A]"), None, ["+extraEnv: []"]),
        ("web", (*CONTAINER, "imagePullPolicy"), "Never", ["+pullPolicy: Never"]),
    ],
)
def test_a_narrow_edit_overrides_the_chart_in_the_own_value_file(repo, name, path, new, added):
    assert chart(repo).edit(name, path, new, narrow=True) == {"prod.yaml": added}


def test_a_narrow_edit_fills_a_value_file_of_only_comments(repo):
    traced = chart(repo, {"prod.yaml": "# Nothing yet"})
    assert traced.edit("web", ("spec", "replicas"), 9, narrow=True) == {"prod.yaml": ["+replicas: 9"]}


def test_a_narrow_edit_refuses_what_only_a_shared_template_sets(repo):
    with pytest.raises(NotEditableError, match=r"other applications use app/templates/web\.yaml"):
        chart(repo).edit("web", (*CONTAINER, "args", "[1]"), "--slow", narrow=True)


@pytest.mark.parametrize("style", INLINE)
def test_values_inline_in_an_application_are_traced_and_extended(repo, style):
    head = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: shop\nspec:\n  source:\n    helm:\n"
    repo.write(CHART | {"shop.yaml": head + INLINE[style]})
    traced = Traced(
        repo, lambda: repo.render(helm=repo.loaded("shop.yaml")["spec"]["source"]["helm"]), lambda path: "/" in path
    )
    removed, added = traced.edit("web", ("spec", "replicas"), 6)["shop.yaml"]
    assert added[1:] == removed[1:].replace("4", "6")
    assert traced.edit("cache", ("data", "size"), "1Gi", narrow=True)["shop.yaml"][-1] == "+          size: 1Gi"


def test_a_chart_that_is_not_among_the_files_is_overridden_by_its_usual_keys(repo):
    repo.write(CHART | {"prod.yaml": "upstream: cart\n"})
    traced = Traced(repo, lambda: repo.render(helm={"valueFiles": ["../prod.yaml"]}))
    traced.paths = lambda: ["prod.yaml", "staging.yaml"]
    assert traced.edit("web", IMAGE, "shop/web:v3") == {"prod.yaml": ["+image:", "+  tag: v3"]}
    with pytest.raises(NotEditableError, match="none of the files sets it"):
        traced.edit("web", ("metadata", "labels", "team"), "other")


def test_a_value_that_a_schema_restricts_is_still_found(repo):
    schema = '{"properties": {"pullPolicy": {"enum": ["Always", "Never"]}}}'
    traced = chart(repo, {"app/values.schema.json": schema, "prod.yaml": "pullPolicy: Always\n"})
    assert traced.line("web", (*CONTAINER, "imagePullPolicy")) == "prod.yaml: pullPolicy: Always"


def test_tracing_does_not_make_a_count_so_large_that_a_loop_runs_away(repo):
    loop = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: loop}\ndata: {a: '{{ until (int .Values.shards) }}'}"
    repo.write(CHART | {"app/templates/loop.yaml": loop, "prod.yaml": "shards: 3\nreplicas: 3\n"})
    lengths = []

    def render():
        rendering = repo.render(helm={"valueFiles": ["../prod.yaml"]})
        lengths.extend(len(body["data"]["a"].split()) for each, body in rendering.items() if each.name == "loop")
        return rendering

    assert Traced(repo, render).line("web", ("spec", "replicas")) == "prod.yaml: replicas: 3"
    assert 3 < max(lengths) < 1000


def test_several_fields_are_located_with_one_render(repo):
    files = chart(repo)
    paths = [("spec", "replicas"), (*CONTAINER, "env", "[PORT]", "value"), (*CONTAINER, "env", "[REGION]", "value")]
    web = files.resource("web")
    locations = Tracer(files).locate_all([(web, path, None) for path in paths])
    assert locations == [("prod.yaml", 2), ("app/values.yaml", 6), ("app/values.yaml", 12)]
    assert files.probes == 1
