"""Connections, from the environment. Behaviour comes from policies/."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.adapters.trust import trust
from bot.domain.errors import PermanentError


class Settings(BaseSettings):
    # A token read from a file or a Secret often ends in a line break.
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True)

    kubeconfig: str | None = None
    sdo_pool_kubeconfig: str | None = None
    sdo_clusters_kubeconfig: str | None = None
    sdo_lease_namespace: str | None = None
    sdo_pod_name: str | None = None
    sdo_projects: str = ""
    sdo_selector: str = ""
    sdo_argocd_namespace: str = ""
    sdo_argocd_url: str | None = Field(None, pattern=r"^https?://")
    sdo_argocd_token: SecretStr | None = None
    sdo_forge: Literal["github", "gitea", "local"] = "github"
    sdo_forge_url: str | None = None
    sdo_forge_token: SecretStr | None = None
    sdo_github_app_id: str | None = None
    sdo_github_app_key: SecretStr | None = None
    sdo_ca_file: Path | None = None
    sdo_home: str | None = Field(None, pattern=r"^[\w.\-]+/[\w.\-]+$")
    sdo_webhook_secret: SecretStr | None = None
    sdo_paused: bool = False
    sdo_chat_urls: SecretStr | None = None
    sdo_prometheus_url: str | None = Field(None, pattern=r"^https?://")
    sdo_prometheus_token: SecretStr | None = None
    sdo_registry_logins: Path | None = None
    sdo_model: str = "claude-sonnet-5-6"
    sdo_model_provider: Literal["anthropic", "bedrock", "vertex"] = "anthropic"
    sdo_cache: Path = Field(default_factory=lambda: Path.home() / ".cache" / "sdo")
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: str | None = None
    # Amazon's library reads these itself. They are named here to be redacted.
    aws_secret_access_key: SecretStr | None = None
    aws_session_token: SecretStr | None = None
    aws_bearer_token_bedrock: SecretStr | None = None

    @classmethod
    def load(cls, **fixed: Any) -> Self:
        try:
            settings = cls(**fixed)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = f"{error['loc'][0]}: ".upper() if error["loc"] else ""
            raise PermanentError(name + error["msg"].removeprefix("Value error, ")) from None
        if settings.sdo_ca_file:
            trust(settings.sdo_ca_file.expanduser())
        return settings

    @field_validator("sdo_github_app_key")
    @classmethod
    def _on_its_own_lines(cls, key: SecretStr | None) -> SecretStr | None:
        """Many stores of secrets hold a key as one line."""
        return key and SecretStr(key.get_secret_value().replace("\\n", "\n").strip("\ufeff\n"))

    @model_validator(mode="after")
    def _forge_is_reachable(self) -> Self:
        if self.sdo_forge == "local":
            return self
        if self.sdo_github_app_id or self.sdo_github_app_key:
            if not (self.sdo_github_app_id and self.sdo_github_app_key and self.sdo_forge == "github"):
                raise ValueError("A GitHub App needs SDO_GITHUB_APP_ID, SDO_GITHUB_APP_KEY and SDO_FORGE=github.")
        elif self.sdo_forge_token is None:
            app = ", or set up a GitHub App" if self.sdo_forge == "github" else ""
            raise ValueError(
                f"Set SDO_FORGE_TOKEN to a {self.sdo_forge} token that may push and open pull requests{app}."
            )
        url = self.sdo_forge_url
        if not (url.startswith(("https://", "http://")) if url else self.sdo_forge == "github"):
            raise ValueError("Set SDO_FORGE_URL to the server's root, such as https://git.example.com.")
        return self

    @property
    def cache(self) -> Path:
        return self.sdo_cache.expanduser().resolve()

    @property
    def secrets(self) -> list[str]:
        whole = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        return [*whole, *revealed(self.sdo_chat_urls).split()]


def revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
