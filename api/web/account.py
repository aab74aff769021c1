"""A person's own settings: push channels, what they have hidden, and how the panel looks."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from api.locale import LANGUAGES
from api.notify.channels import list_channels
from api.notify.services import SERVICES
from api.notify.wording import outcome
from api.web import cookies
from api.web.details import Detail, detail_of
from api.web.visit import Posted, Values, Visiting, zone_names
from ledger.contract.errors import Refusal
from ledger.contract.pushes import ListChannels
from ledger.domain.state.directory import Account
from ledger.domain.state.sign_in import OPEN_SIGN_INS
from projections.personal import muted_rooms, snoozed_items
from projections.queries import Reading

router = APIRouter()

_YEAR = 365 * 86400
_SNOOZES_SHOWN = 100
_SNOOZES_LOOKED_AT = 500


def _snoozed(facts: Reading, me: Account, skip: int) -> Values:
    """A snooze can outlast its item, and is then passed over."""
    snoozes = snoozed_items(facts.session, me.id, facts.now)
    shown: list[tuple[Detail, float]] = []
    for n, (item, until) in enumerate(snoozes[skip:], skip):
        if len(shown) == _SNOOZES_SHOWN or n - skip == _SNOOZES_LOOKED_AT:
            return {"snoozed": shown, "skip": n, "not_listed": len(snoozes) - n}
        with suppress(Refusal):
            if (detail := detail_of(facts, me, item)).stands:
                shown.append((detail._replace(more={}), until))  # `more` may hold megabytes
    return {"snoozed": shown, "not_listed": 0}


@router.get("/settings")
async def settings_page(visit: Visiting, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        pushes = {"channels": list_channels(facts, ListChannels()).items, "services": SERVICES, "push_outcome": outcome}
        devices = {"sign_ins": facts.find(OPEN_SIGN_INS, me.id), "this_one": facts.caller.token}
        return {"muted": muted_rooms(facts.session, me.id), **_snoozed(facts, me, skip), **pushes, **devices}

    return await visit.page("settings.html", ask)


@router.post("/preferences")
def set_preferences(request: Request, fields: Posted) -> Response:
    """Kept in the browser alone. Any value but those listed returns the choice to the browser."""
    response = JSONResponse({})
    for name, known in {"language": set(LANGUAGES), "theme": {"light", "dark"}, "zone": zone_names()}.items():
        if isinstance(fields, dict) and isinstance(value := fields.get(name), str):
            cookies.write(request, response, name, *((value, _YEAR) if value in known else ("", 0)))
    return response
