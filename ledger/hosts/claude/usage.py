"""Recording the usage of a conversation that a gatekeeper drives."""

import asyncio
import logging

from ledger.client import Client, Refusal
from ledger.hosts.claude.transcript import written_out
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.transcripts.sending import send_transcript

log = logging.getLogger(__name__)

_PATIENCE = 2.0


def _send(context: GatekeeperContext, session: str, handle: DeliveryHandle | None) -> None:
    if transcript := written_out(session, handle.id if handle else None):
        delivery, since = (handle.id, handle.delivery.at) if handle else (None, None)
        with Client(context.ledger.url, context.token, patience=_PATIENCE) as ledger:
            send_transcript(ledger, transcript, delivery=delivery, since=since)


async def record_usage(context: GatekeeperContext, session: str, handle: DeliveryHandle | None) -> None:
    """Read from the transcript as an import would, so the two agree. A later turn makes up for a failure."""
    try:
        await asyncio.to_thread(_send, context, session, handle)
    except (Refusal, OSError) as error:
        log.warning("The usage of conversation %s is not recorded yet: %s", session, error)
