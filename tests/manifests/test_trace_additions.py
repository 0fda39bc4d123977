"""A new item of a list, where the source has another shape than the manifest."""

import pytest

from tests.manifests.tracing import CONTAINER, Traced

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - name: web
          env:
"""
FROM_A_MAPPING = """\
            {{- range $name, $value := .Values.env }}
            - name: {{ $name }}
              {{ if kindIs "map" $value }}valueFrom: {{ toJson $value }}{{ else }}value: {{ quote $value }}{{ end }}
            {{- end }}
"""
MODE = (*CONTAINER, "env", "[MODE]")


@pytest.mark.parametrize(
    ("setting", "lines"),
    [
        ({"value": "fast"}, ["+  MODE: fast"]),
        ({"valueFrom": {"fieldRef": {"fieldPath": "a"}}}, ["+  MODE:", "+    fieldRef:", "+      fieldPath: a"]),
    ],
)
def test_a_variable_joins_the_mapping_that_a_chart_makes_its_list_from(repo, setting, lines):
    chart = {"app/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "app/values.yaml": "env:\n  PORT: 80\n"}
    repo.write(chart | {"app/templates/web.yaml": WEB + FROM_A_MAPPING})
    assert Traced(repo, repo.render).edit("web", MODE, {"name": "MODE", **setting}) == {"app/values.yaml": lines}


def test_a_new_reference_to_a_generated_config_map_is_written_without_its_hash(repo):
    kustomization = "resources: [web.yaml]\nconfigMapGenerator:\n- {name: settings, literals: [mode=fast]}\n"
    repo.write({"app/kustomization.yaml": kustomization, "app/web.yaml": WEB + "            - {name: A, value: b}\n"})
    traced = Traced(repo, repo.render)
    reference = {"configMapKeyRef": {"name": traced.resource("settings").name, "key": "mode"}}
    edited = traced.edit("web", MODE, {"name": "MODE", "valueFrom": reference})
    assert edited["app/web.yaml"][-2].split() == ["+", "name:", "settings"]
