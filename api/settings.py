"""The server's settings, each also read from an environment variable that begins with ATTENTION_."""

from typing import Annotated

from pydantic import Field, PositiveFloat, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ATTENTION_", env_ignore_empty=True)

    service_token: SecretStr
    token_rate: PositiveFloat = 200
    """Requests a second for each account token."""
    keep_inputs_days: Annotated[float, Field(gt=0, le=10_000)] = 90
    """How long a settled permission keeps its input."""
