"""Where people reach the ledger, and the lasting links into its panel."""

from urllib.parse import quote, urlsplit

from pydantic import field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class AddressSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ATTENTION_", env_ignore_empty=True)

    public_url: str | None = None
    """It has no final slash, and may have a path if a proxy strips that."""

    @field_validator("public_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url := url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or any(sign in url for sign in "?#@ "):
            raise ValueError("ATTENTION_PUBLIC_URL must look like https://attention.example.com")
        return url.rstrip("/")


def item_url(public_url: str, item: str | None = None) -> str:
    """The panel with one inbox item open, or just the inbox. It holds no secret."""
    return f"{public_url}/panel/inbox" + (f"?item={quote(item, safe='')}" if item else "")
