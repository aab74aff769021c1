"""Sending a followed session's usage, to the card that it was for."""

import uuid
from datetime import datetime
from typing import NamedTuple

from ledger.client import Client, reads
from ledger.contract.cards import CreateCard
from ledger.contract.values import as_time
from ledger.hosts.claude.hooks.options import Options
from ledger.hosts.transcripts.sending import send_transcript
from ledger.hosts.turn_watch import branch_of


class Spending(NamedTuple):
    """`folder` is where the latest turn worked, and `began_at` when it began."""

    transcript: str = ""
    folder: str = ""
    began_at: float = 0.0


def _card_for(ledger: Client, room: str, branch: str) -> str:
    """The agent gives it to itself, so it wakes nobody and has no timer."""
    agent = ledger.actor or ledger.read(reads.me()).id
    id = f"branch-{uuid.uuid5(uuid.NAMESPACE_OID, f'{agent}/{room}/{branch}').hex[:16]}"
    ledger.send(CreateCard(id=id, room=room, title=branch, assignee=agent))
    return id


def send_usage(ledger: Client, options: Options, spending: Spending, delivery: str | None) -> None:
    served = ledger.read(reads.delivery(delivery)) if delivery else None
    since: datetime | None = served.at if served else None
    card, has_card = options.card, served is not None and any(wake.card for wake in served.wakes)
    try:
        is_wanted = options.branch_cards and spending.folder and not (card or has_card)
        if is_wanted and options.room and (branch := branch_of(spending.folder)):
            card, since = _card_for(ledger, options.room, branch), since or as_time(spending.began_at)
    finally:  # a refused card must not cost the usage
        send_transcript(
            ledger, spending.transcript, card=card, delivery=delivery, since=since, send_text=options.send_text
        )
