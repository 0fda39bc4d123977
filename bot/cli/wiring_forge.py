"""Builds the adapters that need no cluster."""

from pathlib import Path

from bot.adapters.chat import AppriseChat
from bot.adapters.claude import Claude
from bot.adapters.git import origin_url
from bot.adapters.git_mirrors import Mirrors, Notary
from bot.agents.records import RecordedModel
from bot.cli.settings import Settings, revealed
from bot.diagnosis.redaction import Redactor
from bot.domain.applications import Source
from bot.domain.errors import PermanentError
from bot.domain.ports import Forge, Model
from bot.phases.services import ForgeServices


def forge_services(settings: Settings, *, dry_run: bool = False) -> ForgeServices:
    redactor = Redactor(settings.secrets)
    forge, notary = _connect_forge(settings, redactor)
    return ForgeServices(
        forge=forge,
        repositories=Mirrors(settings.cache / "git", forge.remote, notary),
        model=recorded_model(settings, redactor),
        redactor=redactor,
        chat=AppriseChat(urls) if (urls := revealed(settings.sdo_chat_urls).split()) else None,
        dry_run=dry_run,
        paused=settings.sdo_paused,
    )


def _connect_forge(settings: Settings, redactor: Redactor) -> tuple[Forge, Notary | None]:
    """Imports only the one in use: each client takes a while to load."""
    url, token = settings.sdo_forge_url, revealed(settings.sdo_forge_token)
    match settings.sdo_forge:
        case "github":
            from bot.adapters.github import GitHubForge
            from bot.adapters.github_auth import AppCredentials

            app_id, key = settings.sdo_github_app_id, revealed(settings.sdo_github_app_key)
            credentials = AppCredentials(app_id, key, redactor.learn) if app_id else token
            forge = GitHubForge(url or "https://github.com", credentials)
            return forge, forge
        case "gitea":
            from bot.adapters.gitea import GiteaForge

            return GiteaForge(url or "", token), None
        case "local":
            from bot.adapters.local_forge import LocalForge

            return LocalForge(Path(url or ".").expanduser().resolve()), None


def recorded_model(settings: Settings, redactor: Redactor) -> Model | None:
    model = connect_model(settings)
    return model and RecordedModel(model, settings.cache / "records", redactor.text)


def connect_model(settings: Settings) -> Model | None:
    if settings.sdo_model_provider != "anthropic":
        return Claude(settings.sdo_model, "", None, settings.sdo_model_provider)
    if not (settings.anthropic_api_key or settings.anthropic_base_url):
        return None
    # A gateway may want no key, but the SDK insists on one.
    return Claude(settings.sdo_model, revealed(settings.anthropic_api_key) or "none", settings.anthropic_base_url)


def checkouts_repository() -> str:
    url = origin_url(Path())
    if name := url and Source(repo_url=url).repository:
        return name
    raise PermanentError("This folder is no clone with a remote called origin. Use --repository OWNER/NAME.")
