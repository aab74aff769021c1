"""The server's settings, each also read from an environment variable that begins with ATTENTION_."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from api.server.push_settings import PushSettings
from api.server.remembered import recall

_is_origin = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?").fullmatch


def web_address(url: str) -> str:
    parts = urlsplit(url := url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or set(url) & set("?#@ "):
        raise ValueError("ATTENTION_PUBLIC_URL must look like https://attention.example.com")
    return url.rstrip("/")


class Settings(BaseSettings, PushSettings):
    """Made once, at the start, and passed to whatever needs it."""

    model_config = SettingsConfigDict(env_prefix="ATTENTION_", env_ignore_empty=True, hide_input_in_errors=True)

    service_token: SecretStr
    token_rate: PositiveFloat = 200
    """Requests a second for each account token."""
    keep_inputs_days: Annotated[float, Field(gt=0, le=10_000)] = 90
    """How long a settled permission keeps its input."""
    keep_text_days: Annotated[float, Field(gt=0, le=10_000)] | None = None
    """How long settled messages and wakes keep their text. By default, for good."""
    prices: Path | None = None
    public_url: str | None = None
    """It has no final slash, and may have a path if a proxy strips that."""
    frame_origins: Annotated[tuple[str, ...], NoDecode] = ()
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    def address(self) -> str | None:
        """Where people reach this ledger."""
        return self.public_url or recall(self.remembered).public_url

    @field_validator("frame_origins", "cors_origins", mode="before")
    @classmethod
    def _origins(cls, given: object, about: ValidationInfo) -> object:
        if not isinstance(given, str):
            return given
        origins = [each.rstrip("/") for each in given.lower().replace(",", " ").split()]
        if not all(map(_is_origin, origins)):
            name = f"ATTENTION_{about.field_name}".upper()
            raise ValueError(f"{name} is a list of origins such as https://chat.example.com, with no path and no *")
        return origins

    @field_validator("public_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        return url and web_address(url)
