"""The route that lists a person's push channels."""

from fastapi import APIRouter, Request

from api.http import problems
from api.http.access import Reading, ledger_of
from api.notify.channels import channels
from ledger.contract.pushes import ChannelPage

router = APIRouter(responses=problems.RESPONSES, tags=["reads"])


@router.get("/v1/channels")
async def list_channels(request: Request, reader: Reading) -> ChannelPage:
    """One person's push channels, each with its last push and without its URL."""
    return await ledger_of(request).read(reader, channels)
