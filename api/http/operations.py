"""The routes for the operator."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from api.http import problems
from api.http.access import Asking, ledger_of
from ledger.contract.base import Model
from ledger.contract.errors import Refusal
from projections.backlog import backlog

router = APIRouter(responses=problems.RESPONSES, tags=["operations"])


class Health(Model):
    """`degraded` means that it takes commands, but that an operator should read `problems`."""

    status: Literal["ok", "degraded"]
    problems: list[str]
    parked_deadlines: int


@router.get("/healthz")
async def get_health(request: Request) -> Health:
    """200 while the server can take commands. It needs no token."""
    ledger = ledger_of(request)
    if not ledger.writer_thread.healthy:
        raise Refusal("unavailable", "The ledger cannot take commands. Its log has the cause.")
    parked = ledger.writer.parked
    found = [ledger.writer.clock.fault, parked and f"Deadlines are parked ({parked}). The server's log has the cause."]
    faults = [each for each in found if each]
    return Health(status="degraded" if faults else "ok", problems=faults, parked_deadlines=parked)


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request, reader: Asking) -> PlainTextResponse:
    """For the service: metrics in Prometheus's text format."""
    reader.require_service()
    ledger = ledger_of(request)
    text = ledger.metrics.render(await ledger.query(reader.caller, backlog), ledger.limits, ledger.writer.parked)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
