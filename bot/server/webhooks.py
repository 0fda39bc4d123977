"""The HTTP routes. A webhook is verified, names something to look at, and is answered.

Only Alertmanager's content is believed, since SDO has nowhere else to read an alert.
"""

import hmac
import json
from typing import Any, Protocol
from urllib.parse import parse_qs

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import ValidationError

from bot.domain.alerts import Notification
from bot.domain.values import dig

LARGEST_BODY = 5_000_000


class Listener(Protocol):
    def application_changed(self, namespace: str | None, name: str) -> None: ...

    def repository_changed(self, repository: str) -> None: ...

    def alerts_changed(self, notification: Notification) -> None: ...


def create_app(listener: Listener, secret: str | None) -> FastAPI:
    app = FastAPI(openapi_url=None)

    def key() -> bytes:
        if not secret:
            raise HTTPException(403, "SDO_WEBHOOK_SECRET is not set, so no webhook is accepted")
        return secret.encode()

    @app.get("/healthz")
    async def healthz() -> str:
        return "ok"

    @app.post("/webhooks/argocd")
    async def argocd(request: Request) -> Response:
        # Argo CD cannot sign what it sends.
        _require(request, "Authorization", b"Bearer " + key())
        payload = _parsed(await _body(request))
        namespace, name = dig(payload, "namespace"), dig(payload, "name")
        if not isinstance(name, str) or not isinstance(namespace, str | None):
            raise HTTPException(400, 'expected {"namespace": "...", "name": "..."}')
        listener.application_changed(namespace, name)
        return Response(status_code=202)

    @app.post("/webhooks/forge")
    async def forge(request: Request) -> Response:
        signing_key, body = key(), await _body(request)
        _require(
            request,
            "X-Hub-Signature-256",
            b"sha256=" + hmac.digest(signing_key, body, "sha256").hex().encode(),
        )
        if body.startswith(b"payload="):  # GitHub's default content type is a form.
            body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
        if isinstance(repository := dig(_parsed(body), "repository", "full_name"), str):
            listener.repository_changed(repository)
        return Response(status_code=202)

    @app.post("/webhooks/alertmanager")
    async def alertmanager(request: Request) -> Response:
        _require(request, "Authorization", b"Bearer " + key())
        listener.alerts_changed(_notification(await _body(request)))
        return Response(status_code=202)

    return app


def _require(request: Request, header: str, expected: bytes) -> None:
    if not hmac.compare_digest(request.headers.get(header, "").encode("latin-1"), expected):
        raise HTTPException(401, f"{header} does not match SDO_WEBHOOK_SECRET")


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise HTTPException(413, f"a webhook may hold {LARGEST_BODY:,} bytes")
    return bytes(body)


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, "the body is not JSON") from error


def _notification(body: bytes) -> Notification:
    try:
        return Notification.model_validate_json(body)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = ".".join(map(str, error["loc"])) or "the body"
        raise HTTPException(400, f"expected Alertmanager's payload; {place}: {error['msg']}") from invalid
