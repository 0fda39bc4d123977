"""What refers to what in an application's manifests, and which of those references lead nowhere."""

from bot.diagnosis.topology.flaws import Flaw
from bot.diagnosis.topology.graph import Reference, Topology
from bot.diagnosis.topology.rules import findings, flaws

__all__ = ["Flaw", "Reference", "Topology", "findings", "flaws"]
