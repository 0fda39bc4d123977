"""What an incident may cost. policies/limits.yaml holds the values and explains each."""

from pydantic import NonNegativeInt, PositiveInt

from bot.domain.values import Value


class Limits(Value):
    attempts: NonNegativeInt
    steps: PositiveInt
    tokens: PositiveInt
    seconds: PositiveInt
    settle_seconds: NonNegativeInt
