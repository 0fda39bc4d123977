"""Prometheus's HTTP API, which Thanos, Mimir and VictoriaMetrics speak too."""

import json
from datetime import UTC, datetime

import httpx2

from bot.domain.alerts import Series
from bot.domain.errors import PermanentError, TemporaryError

TIMEOUT_SECONDS = 15
LARGEST_REPLY = 2_000_000


class Prometheus:
    def __init__(self, url: str, token: str) -> None:
        self._url = f"{url.rstrip('/')}/api/v1/query_range"
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._client = httpx2.Client(headers=headers, timeout=TIMEOUT_SECONDS + 5)

    def query(self, promql: str, start: datetime, end: datetime, step_seconds: int) -> list[Series]:
        span = {"start": start.timestamp(), "end": end.timestamp(), "step": step_seconds}
        status, body = self._post({"query": promql, "timeout": f"{TIMEOUT_SECONDS}s", **span})
        kind = TemporaryError if status >= 500 or status == 429 else PermanentError
        try:
            reply = json.loads(body)
            if reply["status"] != "success":
                raise kind(f"Prometheus answered {status}: {reply['error']}")
            return [
                Series(
                    each["metric"], [(datetime.fromtimestamp(at, UTC), float(v)) for at, v in each.get("values", ())]
                )
                for each in reply["data"]["result"]
            ]
        except (ValueError, LookupError, TypeError) as error:
            raise kind(f"SDO_PROMETHEUS_URL answered {status}, and not as Prometheus does") from error

    def _post(self, form: dict[str, object]) -> tuple[int, bytes]:
        body = bytearray()
        try:
            with self._client.stream("POST", self._url, data=form) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > LARGEST_REPLY:
                        raise PermanentError("The query matches too many series. Aggregate them, or add labels.")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise TemporaryError(f"cannot reach Prometheus: {error}") from error
        return response.status_code, bytes(body)
