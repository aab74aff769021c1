"""The routes for the operator."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from api.http import problems
from api.http.access import Reading, ledger_of
from projections.backlog import backlog

router = APIRouter(responses=problems.RESPONSES, tags=["operations"])


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request, reader: Reading) -> PlainTextResponse:
    """For the service: metrics in Prometheus's text format."""
    reader.require_service()
    ledger = ledger_of(request)
    text = ledger.metrics.render(await ledger.query(reader.caller, backlog), ledger.limits)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
