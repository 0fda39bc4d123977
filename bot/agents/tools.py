"""Turns a typed function into a tool: its docstring is the description, its signature the schema."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bot.domain.errors import SdoError
from bot.domain.values import Json


class ToolError(SdoError):
    """Goes back to the model, and so says what to do instead."""


@dataclass(frozen=True)
class Conclusion:
    """Returned by a tool that ends the conversation."""

    value: object


class Tool:
    def __init__(self, function: Callable[..., str | Conclusion]) -> None:
        self.name = function.__name__
        self.concludes = inspect.signature(function).return_annotation is Conclusion
        self._description = " ".join((function.__doc__ or "").split())
        self._call: TypeAdapter[str | Conclusion] = TypeAdapter(function)  # type: ignore[arg-type]

    @property
    def definition(self) -> Json:
        schema = self._call.json_schema()
        for parameter in schema["properties"].values():
            parameter.pop("title", None)  # Repeats the name, at a cost in every call.
        return {"name": self.name, "description": self._description, "input_schema": schema}

    def __call__(self, arguments: Any) -> str | Conclusion:
        try:
            return self._call.validate_python(arguments)
        except ValidationError as invalid:
            problems = (f"{'.'.join(map(str, error['loc']))}: {error['msg']}" for error in invalid.errors())
            raise ToolError(f"Bad arguments. {'; '.join(problems)}") from invalid
