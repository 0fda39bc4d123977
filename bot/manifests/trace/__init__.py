"""From a rendered field to the line that sets it, and to the smallest edit that changes it."""

from bot.manifests.trace.tracer import Tracer
from bot.manifests.trace.verdicts import NotEditableError

__all__ = ["NotEditableError", "Tracer"]
