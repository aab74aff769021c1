"""Finding a model in the price list by the name that a host gave it. The list knows most only under their provider."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_is_bedrock = re.compile(
    r"([a-z-]+\.)?(anthropic|amazon|meta|mistral|cohere|deepseek|openai|qwen|moonshot|minimax|zai)\."
).match
# CodeBuddy adds a route to a name, and writes some versions its own way.
_CODEBUDDY = (
    (r"(-(volc|exclusive|internal|sg|pay|ioa|x|1m))+$", ""),
    (r"(-v\d)-(\d)\b", r"\1.\2"),
    (r"(-\d)\.0\b", r"\1"),
)
_MAKERS_AT_OPENROUTER = ("z-ai", "qwen", "tencent", "moonshotai", "minimax", "deepseek")


def _guesses(model: str, provider: str) -> Iterator[tuple[str, str | None]]:
    """Names with providers, the surest first. With no provider, the list chooses the maker."""
    prefix, _, last = model.rpartition("/")
    if provider:
        yield model, provider
    if _is_bedrock(last):
        yield last, "aws"
        return
    if prefix.startswith("@cf/"):
        yield model, "cloudflare"
    if prefix:
        yield model.removeprefix("openrouter/"), "openrouter"
        yield last, prefix
    plain = last
    for pattern, meaning in _CODEBUDDY:
        plain = re.sub(pattern, meaning, plain)
    for name in (last, plain):
        yield from ((name, each) for each in ("google" if "@" in name else None, "zai", "zhipuai"))
    yield from ((f"{maker}/{plain}", "openrouter") for maker in _MAKERS_AT_OPENROUTER)


def listed_model(model: str, provider: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    for name, by in _guesses(model.lower(), provider):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, by, None)[1]
    return None
