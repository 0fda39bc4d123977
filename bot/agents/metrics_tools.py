"""The tool that reads Prometheus. A series is a line of a dozen numbers, however long the time that it spans."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field

from bot.domain.alerts import Metrics, Series

POINTS, LISTED_SERIES, LISTED_LABELS = 12, 10, 8


class MetricsTools:
    def __init__(self, metrics: Metrics, now: Callable[[], datetime]) -> None:
        self._metrics, self._now = metrics, now

    def query_metrics(
        self, promql: Annotated[str, Field(max_length=2000)], minutes: Annotated[int, Field(ge=1, le=10_080)] = 60
    ) -> str:
        """Evaluate PromQL at 13 even moments of the last `minutes`, and show the 10 highest series. Good for what
        logs do not tell: whether memory climbs or levels off, when errors began, what an alert measures. Select by
        `namespace`, and aggregate. `group by (__name__) ({namespace="x"})` lists the metrics."""
        end, step = self._now().replace(microsecond=0), minutes * 60 // POINTS
        start = end - timedelta(seconds=step * POINTS)
        found = sorted(self._metrics.query(promql, start, end, step), key=_peak, reverse=True)
        if not found:
            return "No series matches."
        if all(set(each.labels) == {"__name__"} for each in found) and len(found) > 1:
            return " ".join(sorted(each.labels["__name__"] for each in found)[: 20 * LISTED_SERIES])
        shared = dict(set.intersection(*(set(each.labels.items()) for each in found)))
        lines = [f"From {start:%d %b %H:%M:%S} UTC, every {step} s; - is no sample. All have {_labels(shared, {})}."]
        lines += (f"{_labels(each.labels, shared)} {_numbers(each, start, step)}" for each in found[:LISTED_SERIES])
        more = [f"[{len(found) - LISTED_SERIES} lower series]"] if len(found) > LISTED_SERIES else []
        return "\n".join(lines + more)


def _peak(series: Series) -> float:
    return max((value for _, value in series.samples if not math.isnan(value)), default=-math.inf)


def _labels(labels: dict[str, str], shared: dict[str, str]) -> str:
    """The shortest: ids and digests say least."""
    own = sorted((f'{key}="{value}"' for key, value in labels.items() if key not in shared), key=lambda p: (len(p), p))
    return "{" + ",".join(sorted(pair for pair in own[:LISTED_LABELS] if len(pair) <= 200)) + "}"


def _numbers(series: Series, start: datetime, step: int) -> str:
    values = {round((at - start).total_seconds() / step): value for at, value in series.samples}
    return " ".join(f"{values[point]:.4g}" if point in values else "-" for point in range(POINTS + 1))
