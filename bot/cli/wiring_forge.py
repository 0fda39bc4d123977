"""Builds the adapters that need no cluster."""

from pathlib import Path

from bot.adapters.claude import Claude
from bot.adapters.git import origin_url
from bot.cli.settings import Settings, revealed
from bot.domain.applications import Source
from bot.domain.errors import PermanentError
from bot.domain.ports import Forge, Model


def connect_forge(settings: Settings) -> Forge:
    """Imports only the one in use: each client takes a while to load."""
    url, token = settings.sdo_forge_url, revealed(settings.sdo_forge_token)
    match settings.sdo_forge:
        case "github":
            from bot.adapters.github import GitHubForge

            return GitHubForge(url or "https://github.com", token)
        case "gitea":
            from bot.adapters.gitea import GiteaForge

            return GiteaForge(url or "", token)
        case "local":
            from bot.adapters.local_forge import LocalForge

            return LocalForge(Path(url or ".").expanduser().resolve())


def connect_model(settings: Settings) -> Model | None:
    if not (settings.anthropic_api_key or settings.anthropic_base_url):
        return None
    # A gateway may want no key, but the SDK insists on one.
    return Claude(settings.sdo_model, revealed(settings.anthropic_api_key) or "none", settings.anthropic_base_url)


def checkouts_repository() -> str:
    url = origin_url(Path())
    if name := url and Source(repo_url=url).repository:
        return name
    raise PermanentError("This folder is no clone with a remote called origin. Use --repository OWNER/NAME.")
