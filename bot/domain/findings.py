"""A reference in the manifests that leads nowhere."""

from typing import Literal, NamedTuple

from pydantic import Field

from bot.domain.resources import FieldChange, FieldPath, ResourceId
from bot.domain.values import Value


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Finding(Value):
    rule: str
    severity: Literal["error", "warning"] = Field(description="A warning may be met by something outside.")
    resource: ResourceId
    path: FieldPath = Field(description="The field that holds the reference.")
    message: str
    fix: FieldChange | None = Field(None, description="Where there is exactly one evident target.")

    @property
    def fingerprint(self) -> str:
        return f"{self.rule}:{self.resource.namespace}/{self.resource}:{'.'.join(self.path)}"

    @property
    def fact(self) -> str:
        """The message without its suggestion, to go inside a sentence."""
        return self.message.partition("; did you mean")[0]
