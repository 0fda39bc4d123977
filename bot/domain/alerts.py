"""What a monitoring system says of an application: Alertmanager's alerts, and Prometheus's series."""

from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from pydantic import AwareDatetime, ConfigDict, Field

from bot.domain.values import Value


class Alert(Value):
    model_config = ConfigDict(extra="ignore")

    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    starts_at: AwareDatetime | None = Field(None, alias="startsAt")


class Notification(Value):
    """Alertmanager's webhook, version 4; Grafana sends the same. It holds all the firing alerts of one group."""

    model_config = ConfigDict(extra="ignore")

    alerts: tuple[Alert, ...]
    group: str = Field("", alias="groupKey")
    truncated: int = Field(0, alias="truncatedAlerts")


class Series(NamedTuple):
    labels: dict[str, str]
    samples: list[tuple[datetime, float]]


class Metrics(Protocol):
    """Prometheus. Raises only TemporaryError and PermanentError."""

    def query(self, promql: str, start: datetime, end: datetime, step_seconds: int) -> list[Series]: ...
