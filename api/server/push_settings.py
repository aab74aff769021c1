"""The operator's settings for pushes."""

import base64
import re
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator
from pydantic_core import PydanticCustomError
from pydantic_settings import NoDecode

from api.server.remembered import recall
from ledger.contract.values import MAX_SECONDS
from ledger.domain.rules.pushes import PushTerms

HOSTED = ("ntfy.sh", "api.day.app", "open.feishu.cn", "open.larksuite.com", "qyapi.weixin.qq.com", "hooks.slack.com")
HOST = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]"

_ENTRY = re.compile(rf"(\*\.)?({HOST})(?::(\d{{1,5}}))?")
_TLS_PORTS = (443, 465, 587)
_LEAST_SECRET_BYTES = 24

Duration = Annotated[float, Field(ge=0, le=MAX_SECONDS)]


class Endpoint(NamedTuple):
    """What a push would really connect to."""

    host: str
    port: int
    tls: bool


class Allowed(NamedTuple):
    """One entry of the allow-list. With no port, it allows only encrypted connections to the usual ones."""

    subdomains: bool
    host: str
    port: int | None

    def covers(self, endpoint: Endpoint) -> bool:
        named = endpoint.host.endswith(f".{self.host}") if self.subdomains else endpoint.host == self.host
        return named and (endpoint.port == self.port if self.port else endpoint.tls and endpoint.port in _TLS_PORTS)


def _bad(cure: str) -> PydanticCustomError:
    return PydanticCustomError("setting", cure)


def _allowed(entry: str) -> Allowed:
    if match := _ENTRY.fullmatch(entry):
        return Allowed(bool(match[1]), match[2], int(match[3]) if match[3] else None)
    examples = "ntfy.example.com, ntfy.example.com:8080 or *.example.com"
    raise _bad(f"ATTENTION_PUSH_ALLOW lists hosts such as {examples}, or the words hosted or none")


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


class PushSettings(BaseModel, hide_input_in_errors=True):
    push_allow: Annotated[tuple[Allowed, ...], NoDecode] = tuple(map(_allowed, HOSTED))
    push_merge: Duration = 3.0
    push_gap: Duration = 20.0
    push_remind_after: Duration = 1800.0
    push_retries: Annotated[tuple[Duration, ...], NoDecode, Field(max_length=10)] = (10.0, 60.0, 300.0)
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    remembered: Path | None = None
    """The file that `attention phone` writes. What the environment sets comes first."""

    @field_validator("push_allow", mode="before")
    @classmethod
    def _hosts(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        lists = {"hosted": HOSTED, "none": ()}
        return [_allowed(entry) for word in _words(value) for entry in lists.get(word, (word,))]

    @field_validator("push_retries", mode="before")
    @classmethod
    def _pauses(cls, value: object) -> object:
        return [word for word in _words(value) if word != "none"] if isinstance(value, str) else value

    @field_validator("webhook_url")
    @classmethod
    def _http(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.fullmatch(r"https?://[^/\s]+\S*", url.get_secret_value()):
            raise _bad("ATTENTION_WEBHOOK_URL must be an http:// or https:// URL")
        return url

    @field_validator("webhook_secret")
    @classmethod
    def _strong(cls, secret: SecretStr | None) -> SecretStr | None:
        key = secret.get_secret_value().removeprefix("whsec_") if secret else ""
        if secret and len(base64.b64decode(key, validate=True)) < _LEAST_SECRET_BYTES:
            raise _bad(f"ATTENTION_WEBHOOK_SECRET is whsec_ and then {_LEAST_SECRET_BYTES} or more bytes in base64")
        return secret

    @model_validator(mode="after")
    def _signed(self) -> Self:
        if (self.webhook_url is None) != (self.webhook_secret is None):
            raise _bad("set ATTENTION_WEBHOOK_URL and ATTENTION_WEBHOOK_SECRET together, or neither")
        return self

    @property
    def terms(self) -> PushTerms:
        return PushTerms(self.webhook_url is not None, self.push_gap, self.push_remind_after or None)

    def allows(self, endpoint: Endpoint) -> bool:
        added = () if "push_allow" in self.model_fields_set else map(_allowed, recall(self.remembered).push_allow)
        return any(entry.covers(endpoint) for entry in (*self.push_allow, *added))
