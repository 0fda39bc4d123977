"""Signed deliveries, sent in order and in the background. As on GitHub, a failed one is not sent again."""

import hmac
import json
import logging
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx2

from bot.domain.values import Json
from lab.github import description, views
from lab.github.records import new_id
from lab.github.repository import Repository
from lab.github.schemas import Schemas

log = logging.getLogger(__name__)

EVENTS = [
    "issue-comment/created",
    "issue-comment/edited",
    "pull-request/opened",
    "pull-request/synchronize",
    "pull-request/closed",
    "pull-request/reopened",
    "pull-request-review/submitted",
    "push",
]


@dataclass(frozen=True)
class Hook:
    repository: str
    url: str
    secret: str
    id: int = field(default_factory=new_id)


class Webhooks:
    def __init__(self) -> None:
        self.hooks: list[Hook] = []
        self._schemas = Schemas(description.load(description.WEBHOOKS, EVENTS))
        self._client = httpx2.Client(timeout=10, trust_env=False)
        self._courier = ThreadPoolExecutor(1, "webhooks")

    def emit(self, repo: Repository, sender: str, event: str, fields: Json) -> None:
        name, _, action = event.partition("/")
        schema = self._schemas.operations[event]["body"]
        common = {"action": action, "repository": views.repository(repo), "sender": views.user(sender)}
        payload = self._schemas.shape(schema, common | fields)
        self._schemas.check(schema, payload, f"the webhook {event}")
        for hook in self.hooks:
            if hook.repository == repo.name:
                self._courier.submit(self._deliver, hook, repo, name.replace("-", "_"), payload)

    def close(self) -> None:
        self._courier.shutdown()
        self._client.close()

    def _deliver(self, hook: Hook, repo: Repository, event: str, payload: Json) -> None:
        body = json.dumps(payload).encode()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/stand-in",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-GitHub-Hook-ID": str(hook.id),
            "X-GitHub-Hook-Installation-Target-ID": str(repo.id),
            "X-GitHub-Hook-Installation-Target-Type": "repository",
            "X-Hub-Signature-256": f"sha256={hmac.digest(hook.secret.encode(), body, 'sha256').hex()}",
        }
        try:
            self._client.post(hook.url, content=body, headers=headers).raise_for_status()
        except httpx2.HTTPError as error:
            log.warning("%s was not delivered to %s: %s", event, hook.url, error)
