"""The conversations to choose from."""

from datetime import datetime
from typing import Literal

from ledger.contract.base import Model
from ledger.contract.values import as_time
from ledger.hosts.codebuddy.gateway import Gateway


class Listed(Model):
    id: str
    name: str
    cwd: str
    updated_at: datetime
    route: Literal["live", "job", "resume"]


async def list_conversations(url: str) -> list[Listed]:
    async with Gateway(url) as gateway:
        live = await gateway.on_screen()
        ours = {job.session_id for job in await gateway.jobs() if job.keeps_approvals}
        conversations = sorted(await gateway.conversations(), key=lambda each: -each.updated_at)
    return [
        Listed(
            id=each.id,
            name=each.name or "",
            cwd=each.cwd,
            updated_at=as_time(each.updated_at / 1000),
            route="live" if each.id == live else "job" if each.id in ours else "resume",
        )
        for each in conversations
    ]
