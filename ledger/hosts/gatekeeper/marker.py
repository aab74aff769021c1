"""The delivery marker, whose presence in a conversation proves consumption. Hooks import this, so it stays light."""

import re

WORD = "attention-delivery"
_MARKER = re.compile(rf"\[{WORD}:([0-9a-f-]{{36}})\]")


def marker(delivery: str) -> str:
    return f"[{WORD}:{delivery}]"


def marked_deliveries(text: str) -> list[str]:
    return list(dict.fromkeys(_MARKER.findall(text)))
