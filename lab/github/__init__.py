"""A stand-in for GitHub over real Git repositories, held to GitHub's published OpenAPI description."""

from lab.github.person import GiteaPerson, Person
from lab.github.server import GitHubStandIn

__all__ = ["GitHubStandIn", "GiteaPerson", "Person"]
