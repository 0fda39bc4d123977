"""Argo CD's notification settings for a webhook that says only which application to look at."""

import json

import yaml

from lab.layout import Manifest

# One condition for each state: a single condition that spans two states would fire only for the first.
CONDITIONS = (
    {"when": "app.status?.health?.status == 'Degraded'"},
    {"when": "app.status?.health?.status == 'Progressing'"},
    {"when": "app.status?.health?.status == 'Healthy'"},
    {"when": "any(app.status?.conditions ?? [], {.type endsWith 'Error'})"},
    {
        "when": "app.status?.operationState?.phase in ['Succeeded', 'Failed', 'Error']",
        "oncePer": "app.status?.operationState?.startedAt",
    },
)


def webhook_settings(url: str, secret: str) -> tuple[Manifest, Manifest]:
    """The Secret and the ConfigMap that subscribe the URL to every application."""
    body = {"namespace": "{{.app.metadata.namespace}}", "name": "{{.app.metadata.name}}"}
    settings = {
        "service.webhook.sdo": {
            "url": url,
            "headers": [
                {"name": "Authorization", "value": "Bearer $sdo-secret"},
                {"name": "Content-Type", "value": "application/json"},
            ],
        },
        "template.sdo": {"webhook": {"sdo": {"method": "POST", "body": json.dumps(body)}}},
        "trigger.sdo": [{**condition, "send": ["sdo"]} for condition in CONDITIONS],
        "subscriptions": [{"recipients": ["sdo"], "triggers": ["sdo"]}],
    }
    return (
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "argocd-notifications-secret", "namespace": "argocd"},
            "stringData": {"sdo-secret": secret},
        },
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "argocd-notifications-cm", "namespace": "argocd"},
            "data": {key: yaml.safe_dump(value) for key, value in settings.items()},
        },
    )
