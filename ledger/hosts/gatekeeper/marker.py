"""The delivery marker, whose presence in a conversation proves consumption. Hooks import this, so it stays light."""

import json
import re
from contextlib import suppress

WORD = "attention-delivery"
_MARKER = re.compile(rf"\[{WORD}:([0-9a-f-]{{36}})\]")
_LONGEST_LINE, _LINES_SHOWN = 500, 10


def marker(delivery: str) -> str:
    return f"[{WORD}:{delivery}]"


def marked_deliveries(text: str) -> list[str]:
    return list(dict.fromkeys(_MARKER.findall(text)))


def who_wrote_what(prompt: str) -> str:
    """A line for each of a prompt's first records, with nothing in it that a terminal would act on."""
    lines = []
    for line in prompt.split("\n"):
        with suppress(ValueError, KeyError):
            if line.startswith('{"from": '):
                said = "{name}: {text}".format_map(json.loads(line))
                shown = "".join(each if each.isprintable() else " " for each in said[:_LONGEST_LINE])
                lines.append(shown + "…" * (len(said) > _LONGEST_LINE))
    return "\n".join(lines[:_LINES_SHOWN] + ["…"] * (len(lines) > _LINES_SHOWN))
