# One repository in every layout, the Applications that follow it, and a chart for the chart repository.
# A source is on the main branch of that repository unless it says otherwise.

applications:
  flat: [{path: plain}]
  recursive: [{path: plain, directory: {recurse: true}}]
  filtered: [{path: plain, directory: {recurse: true, include: "{*.yml,deep/*}", exclude: "*/draft.yaml"}}]
  overlay: [{path: kustomize/overlay}]
  overlay-overridden:
    - path: kustomize/overlay
      kustomize:
        namePrefix: pre-
        nameSuffix: -post
        namespace: elsewhere
        images: ["web=mirror.test/web:2"]
        replicas: [{name: web, count: 0}]
        commonLabels: {app: $ARGOCD_APP_NAME}
        commonAnnotations: {note: "a: b, c"}
        components: [../audit]
        patches: [{target: {kind: Deployment}, patch: "- {op: add, path: /spec/paused, value: true}"}]
  overlay-source-file: [{path: kustomize/updated, kustomize: {images: ["web:2"], namePrefix: kept-}}]
  helm-defaults: [{path: chart}]
  helm-values:
    - path: chart
      helm:
        releaseName: release
        valueFiles: [first.yaml, absent.yaml, /values/second.yaml]
        ignoreMissingValueFiles: true
        values: "order: {c: inline, d: inline, e: inline}"
        parameters:
          - {name: order.d, value: "one,two"}
          - {name: order.number, value: "010"}
          - {name: order.text, value: "true", forceString: true}
          - {name: order.list, value: "{a,b}"}
          - {name: order.environment, value: $ARGOCD_APP_NAME $ARGOCD_APP_REVISION_SHORT $$HOME}
          - {name: local.greeting, value: parameter}
        fileParameters: [{name: order.e, path: first.yaml}]
        skipCrds: true
        skipTests: true
  helm-values-object:
    - path: chart
      helm: {values: "order: {a: ignored}", valuesObject: {order: {b: object, c: null, big: 10000000}}}
  helm-source-files: [{path: updated, helm: {releaseName: kept, parameters: [{name: greeting, value: replaced}]}}]
  multi-source:
    - {repoURL: CHARTS, chart: store, targetRevision: 1.0.0, helm: {valueFiles: [$values/values/store.yaml]}}
    - {ref: values}
    - {path: plain}
    - {path: plain/deep}
  chart-inline: [{repoURL: CHARTS, chart: store, targetRevision: 1.0.0, helm: {values: "maxmemory: 8mb"}}]
  chart-range: [{repoURL: CHARTS, chart: store, targetRevision: 1.*}]
  tag: [{path: plain, targetRevision: 1.0.0}]
  annotated-tag: [{path: plain, targetRevision: 1.1.0}]
  tag-range: [{path: plain, targetRevision: ^1.0.0}]
  commit: [{path: plain, targetRevision: FIRST}]
  default-branch: [{path: plain, targetRevision: HEAD}]

repository:
  plain/a.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {release: first}}
    ---
    ---
    {apiVersion: v1, kind: Namespace, metadata: {name: owned}}
  plain/b.yml: |
    apiVersion: v1
    kind: List
    items:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: other}, immutable: yes}
      - {apiVersion: v1, kind: Service, metadata: {name: b}, spec: {ports: [{port: 0644}, {port: 1e3}]}}
  plain/c.json: '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}'
  plain/README.md: Not a manifest.
  plain/deep/d.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {last: wins}}"
  plain/deep/draft.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: draft}}"

  kustomize/base/kustomization.yaml: |
    resources: [web.yaml]
    configMapGenerator: [{name: settings, literals: [colour=white]}]
  kustomize/base/web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {name: web}}
      template:
        metadata: {labels: {name: web}}
        spec: {containers: [{name: web, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}]}
  kustomize/blue/kustomization.yaml: |
    kind: Component
    configMapGenerator: [{name: settings, behavior: merge, literals: [colour=blue]}]
  kustomize/audit/kustomization.yaml: |
    kind: Component
    commonAnnotations: {audited: "yes"}
  kustomize/overlay/kustomization.yaml: |
    resources: [../base]
    components: [../blue]
    namePrefix: overlay-
    replicas: [{name: web, count: 2}]
  kustomize/updated/kustomization.yaml: "resources: [../base]"
  kustomize/updated/.argocd-source.yaml: 'kustomize: {images: ["web:3"]}'

  chart/Chart.yaml: |
    apiVersion: v2
    name: site
    version: 0.1.0
    dependencies:
      - {name: local, version: 0.1.0, repository: "file://../updated"}
      - {name: store, alias: cache, version: ~1.0.0, repository: CHARTS}
  chart/values.yaml: |
    order: {a: default, b: default, c: default, d: default, e: default, f: default}
    cache: {maxmemory: 4mb}
  chart/first.yaml: "order: {a: first, b: first, c: first, d: first}"
  values/second.yaml: "order: {b: second, c: second, d: second}"
  values/store.yaml: "maxmemory: 2mb"
  chart/crds/thing.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: things.example.test}
    spec: {group: example.test, scope: Namespaced, names: {kind: Thing, plural: things}}
  chart/templates/tests/ping.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: ping, annotations: {helm.sh/hook: test}}}
  chart/templates/facts.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Release.Name }}
    data:
      order: {{ toJson .Values.order | quote }}
      namespace: {{ .Release.Namespace }}
      kubernetes: {{ .Capabilities.KubeVersion.Version }}
      {{- range list "apps/v1" "apps/v1/Deployment" "v1/Pod" "argoproj.io/v1alpha1/Application" "apps/v1/Pod" }}
      {{ replace "/" "." . }}: {{ $.Capabilities.APIVersions.Has . | quote }}
      {{- end }}

  updated/Chart.yaml: "{apiVersion: v2, name: local, version: 0.1.0}"
  updated/values.yaml: "{greeting: default, farewell: default}"
  updated/templates/local.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Release.Name }}-local
    data:
      words: {{ .Values.greeting }} {{ .Values.farewell }}
  updated/.argocd-source.yaml: "helm: {values: 'greeting: shared', parameters: [{name: greeting, value: replaced}]}"
  updated/.argocd-source-helm-source-files.yaml: "helm: {parameters: [{name: farewell, value: own}]}"

  jsonnet/main.jsonnet: |
    {apiVersion: "v1", kind: "ConfigMap", metadata: {name: "sum"}, data: {sum: std.toString(1 + 1)}}

chart:
  Chart.yaml: "{apiVersion: v2, name: store, version: 1.0.0}"
  values.yaml: "{tag: '7', maxmemory: 32mb}"
  templates/store.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: {{ .Chart.Name }}
      labels:
        version: {{ .Chart.Version }}
    spec:
      selector: {matchLabels: {app: store}}
      template:
        metadata: {labels: {app: store}}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: store
              image: localhost:5000/redis:{{ .Values.tag }}
              args: [--save, "", --maxmemory, {{ .Values.maxmemory }}]
