"""Argo CD's REST API, for the manifests that only Argo CD can render. It needs the right `applications, get`."""

import json
import re
from urllib.parse import quote

import httpx2

from bot.domain.applications import Application, Revisions
from bot.domain.errors import PermanentError, RenderError, SdoError, TemporaryError, UnsupportedSourceError
from bot.domain.values import Json, dig

TIMEOUT_SECONDS = 120  # Argo CD gives a tool 90.
_TRACKING_MARKS = ("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id")
_ABSENT_COMMIT = re.compile(r"not our ref|unable to read tree|reference is not a tree|unadvertised object")
_OUTAGE = re.compile(r"code = (Unavailable|DeadlineExceeded)|dial tcp|connection re(fused|set)")


class ArgoCdApi:
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._client = httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS)

    def manifests(self, app: Application, revisions: Revisions) -> list[Json]:
        query: Json = {"appNamespace": app.key.namespace, "project": app.project}
        if app.multi_source:
            query |= {"revisions": list(revisions), "sourcePositions": list(range(1, len(revisions) + 1))}
        else:
            query["revision"] = revisions[0]
        url = f"{self._url.rstrip('/')}/api/v1/applications/{quote(app.key.name, safe='')}/manifests"
        try:
            response = self._client.get(url, params=query)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise TemporaryError(f"cannot reach Argo CD at {self._url}: {error}") from error
        try:
            reply = response.json()
            if response.is_success:
                return [_unmarked(json.loads(text)) for text in dig(reply, "manifests", default=[])]
        except ValueError as error:
            kind = TemporaryError if response.is_server_error or response.status_code == 429 else PermanentError
            raise kind(f"{self._url} answered {response.status_code}, and not as Argo CD's API does") from error
        raise _error(response.status_code, str(dig(reply, "message")), app)


def _unmarked(manifest: Json) -> Json:
    annotations = dig(manifest, "metadata", "annotations", default={})
    for mark in _TRACKING_MARKS:
        annotations.pop(mark, None)
    if not annotations:
        dig(manifest, "metadata", default={}).pop("annotations", None)
    return manifest


def _error(status: int, message: str, app: Application) -> SdoError:
    if status in (401, 403, 404):
        advice = f"Check that SDO_ARGOCD_TOKEN may get the application {app.project}/{app.key.name}."
        return PermanentError(f"Argo CD answered {status}: {message}. {advice}")
    if _ABSENT_COMMIT.search(message):
        return UnsupportedSourceError("only Argo CD can render this application, and only at a commit that is pushed")
    if status not in (400, 500) or _OUTAGE.search(message):
        return TemporaryError(f"Argo CD answered {status}: {message}")
    return RenderError(message.rpartition("desc = ")[2].replace("<path to cached source>/", ""))
