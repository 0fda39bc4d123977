"""What the people of the lab do on its Gitea. Every call works from inside or outside the lab's network."""

import itertools
import json
import time
from http import HTTPStatus
from operator import itemgetter
from typing import Any, Literal

import httpx2

from lab.cluster import Lab
from lab.layout import GITEA_PORT, Layout
from lab.processes import LabError

URL = f"http://127.0.0.1:{GITEA_PORT}"

OWNER = "dev"
BOT = "sdo"
VISITOR = "visitor"
USERS = (OWNER, BOT, VISITOR)

# `pull_request` and `issues` each stand for their whole family: comments, reviews, labels and so on.
WEBHOOK_EVENTS = ("push", "issues", "issue_comment", "pull_request", "pull_request_comment")
PAGE_SIZE = 50
MERGE_PATIENCE_SECONDS = 20

Json = dict[str, Any]
State = Literal["open", "closed", "all"]


def password_of(user: str) -> str:
    return f"{user}-password"


def repository_url(repository: str) -> str:
    return f"{URL}/{OWNER}/{repository}.git"


class Gitea:
    """Repositories are named without their owner, who is always `dev`."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.tokens: dict[str, str] = json.loads(Layout(lab.name).gitea_tokens.read_text())

    def create_repository(self, repository: str) -> str:
        """Create an empty public repository and return its URL."""
        self.call("POST", "/user/repos", {"name": repository})
        return repository_url(repository)

    def delete_repository(self, repository: str) -> None:
        self.call("DELETE", _path(repository))

    def add_bot(self, repository: str) -> None:
        self.call("PUT", f"{_path(repository)}/collaborators/{BOT}", {"permission": "write"})

    def add_webhook(self, repository: str, url: str, secret: str) -> None:
        config = {"url": url, "secret": secret, "content_type": "json"}
        hook = {"type": "gitea", "active": True, "events": WEBHOOK_EVENTS, "config": config}
        self.call("POST", f"{_path(repository)}/hooks", hook)

    def comment(self, repository: str, number: int, body: str, user: str = OWNER) -> None:
        self.call("POST", f"{_path(repository)}/issues/{number}/comments", {"body": body}, user)

    def pull_requests(self, repository: str, state: State = "open") -> list[Json]:
        return self._list(f"{_path(repository)}/pulls?state={state}")

    def issues(self, repository: str, state: State = "open") -> list[Json]:
        return self._list(f"{_path(repository)}/issues?type=issues&state={state}")

    def comments(self, repository: str, number: int) -> list[Json]:
        return list(self.call("GET", f"{_path(repository)}/issues/{number}/comments"))

    def merge(self, repository: str, number: int, style: Literal["merge", "squash", "rebase"] = "merge") -> str:
        """Merge a pull request as its repository's owner, and return the commit that results."""
        pull_request = f"{_path(repository)}/pulls/{number}"
        deadline = time.monotonic() + MERGE_PATIENCE_SECONDS
        while True:
            response = self._send("POST", f"{pull_request}/merge", {"Do": style}, OWNER)
            # For a moment after each push, while it looks for conflicts, Gitea answers as if there were one.
            if response.status_code != HTTPStatus.METHOD_NOT_ALLOWED or time.monotonic() > deadline:
                break
            time.sleep(0.5)
        _reply(response)
        return str(self.call("GET", pull_request)["merge_commit_sha"])

    def call(self, method: str, path: str, body: Json | None = None, user: str = OWNER) -> Any:
        """Call any endpoint under /api/v1 and return its reply, if it has one."""
        return _reply(self._send(method, path, body, user))

    def _list(self, query: str) -> list[Json]:
        items: list[Json] = []
        for page in itertools.count(1):
            items += self.call("GET", f"{query}&limit={PAGE_SIZE}&page={page}")
            if len(items) < page * PAGE_SIZE:
                break
        return sorted(items, key=itemgetter("number"))

    def _send(self, method: str, path: str, body: Json | None, user: str) -> httpx2.Response:
        headers = {"Authorization": f"token {self.tokens[user]}"}
        with self._lab.network():
            return httpx2.request(
                method, f"{URL}/api/v1{path}", json=body, headers=headers, timeout=60, trust_env=False
            )


def _path(repository: str) -> str:
    return f"/repos/{OWNER}/{repository}"


def _reply(response: httpx2.Response) -> Any:
    if not response.is_success:
        request = response.request
        raise LabError(f"{request.method} {request.url.path} gave {response.status_code}: {response.text}")
    return response.json() if response.content else None
