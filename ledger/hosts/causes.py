"""Telling from a host's error whether every other turn would fail too."""

import re

from ledger.contract.agents import Cause

_CODES: dict[str, Cause] = {"rate_limit": "usage_limit", "billing_error": "billing", "authentication_failed": "login"}

# Narrow on purpose: a wrong match holds all of an agent's rooms.
_WORDS: dict[Cause, str] = {
    "usage_limit": r"usage limit (has been )?reached|(hit|reached) your [\w -]{0,20}limit|rate_limit_(error|exceeded)",
    "billing": r"credit balance (is )?too low|insufficient[_ ](quota|credits)|余额不足",
    "login": r"not logged in|please run /login|invalid api key|authentication required",
}


def cause_of(text: str, code: str | None = None) -> Cause | None:
    """`code` is Claude Code's name for the error."""
    found = (cause for cause, words in _WORDS.items() if re.search(words, text, re.IGNORECASE))
    return _CODES.get(code or "") or next(found, None)
