"""A session's title: the name that its host gave it, or else the start of what its person first typed."""

from contextlib import suppress

import msgspec

from ledger.hosts.gatekeeper.marker import marked_deliveries

_LONGEST = 80
_NOT_TYPED = ("<", "# AGENTS.md", "Caveat:", "[Request interrupted")


class _Block(msgspec.Struct):
    text: str = ""


_decode = msgspec.json.Decoder(str | list[_Block]).decode


def as_title(text: str) -> str | None:
    return " ".join(text[: _LONGEST * 10].replace("\0", "").split())[:_LONGEST] or None


def typed_title(content: msgspec.Raw) -> str | None:
    """A wake's prompt is no title: it holds other people's messages, which they may retract."""
    with suppress(ValueError):
        found = _decode(content)
        for text in [found] if isinstance(found, str) else (block.text for block in found):
            if text.strip() and not text.lstrip().startswith(_NOT_TYPED) and not marked_deliveries(text):
                return as_title(text)
    return None
