"""Argo CD's REST API, for what only Argo CD can render or see. It needs `applications, get` and `logs, get`."""

import json
import re
from collections.abc import Callable
from urllib.parse import quote

import httpx2

from bot.adapters.kubernetes import LOG_BYTES
from bot.domain.applications import Application, Revisions
from bot.domain.errors import PermanentError, RenderError, SdoError, TemporaryError, UnsupportedSourceError
from bot.domain.values import Json, dig

TIMEOUT_SECONDS = 120  # Argo CD gives a tool 90.
_TRACKING_MARKS = ("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id")
_ABSENT_COMMIT = re.compile(r"not our ref|unable to read tree|reference is not a tree|unadvertised object")
# Of a container that it has collected, the kubelet logs "unable to…" or "failed to…". Argo CD takes that for a time.
_GONE = re.compile(r'not found|parsing time "(?:unable|failed)"')
_OUTAGE = re.compile(r"code = (Unavailable|DeadlineExceeded)|dial tcp|connection re(fused|set)")


class GoneError(PermanentError):
    """Argo CD knows the application, but no such resource of it."""


class ArgoCdApi:
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._client = httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS)

    def manifests(self, app: Application, revisions: Revisions) -> list[Json]:
        query: Json = {"revision": revisions[0]}
        if app.multi_source:
            query = {"revisions": list(revisions), "sourcePositions": list(range(1, len(revisions) + 1))}
        (reply,) = self._get(app, "manifests", query, _render_error)
        return [_unmarked(json.loads(text)) for text in dig(reply, "manifests", default=[])]

    def read(self, app: Application, what: str, query: Json) -> list[Json]:
        """One reply, or one for each line of a stream."""
        return self._get(app, what, query, _read_error)

    def _get(self, app: Application, what: str, query: Json, error_for: Callable[[int, str], SdoError]) -> list[Json]:
        url = f"{self._url.rstrip('/')}/api/v1/applications/{quote(app.key.name, safe='')}/{what}"
        query = {"appNamespace": app.key.namespace, "project": app.project} | query
        try:
            with self._client.stream("GET", url, params=query) as response:
                texts = _first_lines(response) if what == "logs" else [response.read()]
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise TemporaryError(f"cannot reach Argo CD at {self._url}: {error}") from error
        status = response.status_code
        try:
            replies = list(map(json.loads, texts))
        except ValueError as error:
            kind = TemporaryError if response.is_server_error or status == 429 else PermanentError
            raise kind(f"{self._url} answered {status}, and not as Argo CD's API does") from error
        if response.is_success:
            return replies
        message = " ".join(str(dig(reply, "message") or dig(reply, "error", "message")) for reply in replies)
        if status in (401, 403, 404):
            right = "the logs of" if what == "logs" else "the application"
            advice = f"Check that SDO_ARGOCD_TOKEN may get {right} {app.project}/{app.key.name}."
            kind = GoneError if status == 404 else PermanentError
            raise kind(f"Argo CD answered {status}: {message}. {advice}")
        raise error_for(status, message)


def _first_lines(response: httpx2.Response) -> list[bytes]:
    """Argo CD cannot limit a log's bytes, as the kubelet does."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > LOG_BYTES:
            return bytes(body[:LOG_BYTES]).splitlines()[:-1]
    return bytes(body).splitlines()


def _unmarked(manifest: Json) -> Json:
    annotations = dig(manifest, "metadata", "annotations", default={})
    for mark in _TRACKING_MARKS:
        annotations.pop(mark, None)
    if not annotations:
        dig(manifest, "metadata", default={}).pop("annotations", None)
    return manifest


def _read_error(status: int, message: str) -> SdoError:
    return (GoneError if _GONE.search(message) else TemporaryError)(f"Argo CD answered {status}: {message}")


def _render_error(status: int, message: str) -> SdoError:
    if _ABSENT_COMMIT.search(message):
        return UnsupportedSourceError("only Argo CD can render this application, and only at a commit that is pushed")
    if status not in (400, 500) or _OUTAGE.search(message):
        return TemporaryError(f"Argo CD answered {status}: {message}")
    return RenderError(message.rpartition("desc = ")[2].replace("<path to cached source>/", ""))
