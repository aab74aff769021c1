"""The typed client: `Client` or `AsyncClient`, with `send` for commands and `read` for the rest."""

from ledger.client import reads
from ledger.client.clients import AsyncClient, Client
from ledger.contract.errors import Refusal

__all__ = ["AsyncClient", "Client", "Refusal", "reads"]
