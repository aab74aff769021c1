"""The typed client: `Client` or `AsyncClient`, with `send` for commands and `read` for the rest."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AsyncClient", "Client", "Refusal", "reads"]

if TYPE_CHECKING:
    from ledger.client import reads
    from ledger.client.clients import AsyncClient, Client
    from ledger.contract.errors import Refusal
else:
    # Imported on first use, so that `ledger.client.local` costs a hook neither pydantic nor httpx.
    _HOMES = {"AsyncClient": "client.clients", "Client": "client.clients", "Refusal": "contract.errors"}

    def __getattr__(name):
        if name == "reads":
            return import_module("ledger.client.reads")
        if name in _HOMES:
            return getattr(import_module(f"ledger.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
