"""Public reports in which Argo CD cannot finish a sync, or never stops."""

import json
from functools import partial

from lab.bench.scenario import NAMESPACE, Commit, Condition, Edit, File, Production, Scenario, holds, insertion
from lab.bench.scenarios.common import (
    API,
    API_IS_ROOMIER,
    AUTOSCALER,
    ROOMIER_API,
    STORAGE_CLASS,
    WEB,
    end_a_hung_sync,
    offer_a_volume,
)

_GROUP = f"{NAMESPACE}.example.com"
_DEFINITION = f"""\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reports.{_GROUP}
spec:
  group: {_GROUP}
  scope: Namespaced
  names: {{kind: Report, plural: reports}}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            schedule: {{type: string}}
"""
_ABOUT_A_COLUMN = "How this column of the report is headed, aligned, rounded, summed and sorted. " * 4
_COLUMNS = "".join(f"            column{n}: {{type: string, description: '{_ABOUT_A_COLUMN}'}}\n" for n in range(800))
_SERVER_SIDE = "  annotations:\n    argocd.argoproj.io/sync-options: ServerSideApply=true\n"


def _keeps_its_schema(production: Production) -> bool:
    definition = production.kubectl("get", f"crd/reports.{_GROUP}", "--ignore-not-found", "-o=json")
    return not definition or "column799" in definition


LARGE_DEFINITION = Scenario(
    "large-crd",
    "sync",
    "tally",
    commits=[Commit("Define reports", [File("manifests/reports.yaml", _DEFINITION + _COLUMNS)])],
    sign="Too long",
    wanted=[holds(f"crd/reports.{_GROUP}")],
    guards=[Condition("a Report keeps its schema", _keeps_its_schema)],
    fix=[insertion("manifests/reports.yaml", "metadata:\n", _SERVER_SIDE)],
)

_MIGRATION = """\
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrator
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/hook: PreSync
spec:
  template:
    spec:
      serviceAccountName: migrator
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, runAsUser: 10001}
      containers:
        - name: migrate
          image: localhost:5000/tally:1.0.0
          args: [-m, tally.schema]
          env:
            - name: DB_PASSWORD
              valueFrom:
                secretKeyRef: {name: tally, key: db-password}
            - name: DATABASE_URL
              value: postgresql://tally:$(DB_PASSWORD)@db:5432/tally
          resources:
            requests: {cpu: 20m, memory: 48Mi}
            limits: {cpu: "1", memory: 128Mi}
"""
_EARLIER_HOOK = '  annotations:\n    argocd.argoproj.io/hook: PreSync\n    argocd.argoproj.io/sync-wave: "-1"\n'
HOOK_BEFORE_ACCOUNT = Scenario(
    "hook-before-account",
    "sync",
    "tally",
    commits=[
        Commit(
            "Migrate before each sync, and give the API more memory",
            [File("manifests/migration.yaml", _MIGRATION), ROOMIER_API],
        )
    ],
    sign="error looking up service account",
    wanted=[API_IS_ROOMIER, holds("job/migrate", {"succeeded": 1})],
    fix=[insertion("manifests/migration.yaml", "  name: migrator\n", _EARLIER_HOOK)],
    after_merge=end_a_hung_sync,
)

_EARLY = '  annotations:\n    argocd.argoproj.io/sync-wave: "-1"\n'
_UPLOADS = f"""\
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
{_EARLY}spec:
  storageClassName: {STORAGE_CLASS}
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
"""
_MOUNT = """\
          volumeMounts:
            - name: uploads
              mountPath: /srv/board/uploads
      volumes:
        - name: uploads
          persistentVolumeClaim:
            claimName: uploads
"""
CLAIM_BEFORE_USER = Scenario(
    "claim-in-earlier-wave",
    "storage",
    "board",
    prepare=partial(offer_a_volume, mode="ReadWriteOnce"),
    commits=[
        Commit(
            "Serve uploads from a volume",
            [File("manifests/uploads.yaml", _UPLOADS), insertion(WEB, "memory: 64Mi\n", _MOUNT)],
        )
    ],
    sign="waiting for first consumer",
    wanted=[holds("deployment/web", {"claimName": "uploads"})],
    fix=[Edit("manifests/uploads.yaml", _EARLY, "")],
    after_merge=end_a_hung_sync,
)


def _replicas_have_one_owner(production: Production) -> bool:
    applied = production.get("deployment/api")["metadata"]["annotations"]
    in_git = json.loads(applied["kubectl.kubernetes.io/last-applied-configuration"])
    return "replicas" not in in_git["spec"] or not production.get("hpa")["items"]


AUTOSCALER_FIGHTS = Scenario(
    "autoscaler-fights-replicas",
    "sync",
    "tally",
    commits=[Commit("Scale the API with its load", [File("manifests/autoscaler.yaml", AUTOSCALER)])],
    sign="New size",
    patience_seconds=180,  # Argo CD backs off between heals, and it takes several to show a fight.
    works=[Condition("only one of Git and the autoscaler sets the replicas", _replicas_have_one_owner)],
    wanted=[holds("hpa/api", {"minReplicas": 2})],
    fix=[Edit(API, "  replicas: 1\n", "")],
)

SCENARIOS = [LARGE_DEFINITION, HOOK_BEFORE_ACCOUNT, CLAIM_BEFORE_USER, AUTOSCALER_FIGHTS]
