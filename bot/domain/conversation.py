"""One exchange with a model, in the Messages API's shapes, and what it costs."""

from dataclasses import dataclass
from typing import Self

from bot.domain.values import Json, Value


class Cost(Value):
    model_calls: int = 0
    input_tokens: int = 0  # Cached ones included.
    cached_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: Self) -> Self:
        return self.but(**{name: count + getattr(other, name) for name, count in self})

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Request:
    system: str
    tools: list[Json]
    messages: list[Json]
    max_tokens: int
    seconds: float


@dataclass(frozen=True)
class Reply:
    content: list[Json]
    stop_reason: str
    cost: Cost
