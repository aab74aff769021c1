"""Where a gatekeeper stands: its ledger, its window, and its folder on this machine."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ledger.client import AsyncClient, local
from ledger.contract.wakes import ReplyMode

_is_withheld = re.compile("ATTENTION_(?!HOME$|CARD$)|CODEBUDDY_GATEWAY_PASSWORD$").match


@dataclass
class GatekeeperContext:
    """`ledger` waits out any outage. `folder` is private and outlasts a restart. `epoch` rises when a lapsed window is
    opened again, so read it at each use."""

    ledger: AsyncClient
    token: str = field(repr=False)
    window: str
    folder: Path
    log: Path
    consume_within: float
    post_reply: ReplyMode = "never"
    agent: str = ""
    epoch: int = 0

    def holder(self, room: str) -> str:
        """A host session's name that stays the same in each turn, so that a later turn can go on with a card."""
        return f"{self.window}/{room}"

    def environment(self, **more: str) -> dict[str, str]:
        """For a program that works as the agent: it gets the agent's token, and no stronger secret of ours."""
        inherited = {name: value for name, value in os.environ.items() if not _is_withheld(name)}
        ours = {"ATTENTION_URL": self.ledger.url, "ATTENTION_TOKEN": self.token, "ATTENTION_WINDOW": self.window}
        return inherited | local.proxy_bypass(self.ledger.url) | ours | more
