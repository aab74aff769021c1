"""A person's own settings: push channels, what they have hidden, and how the panel looks."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from api.locale import LANGUAGES
from api.notify.channels import list_channels
from api.notify.services import SERVICES
from api.notify.wording import outcome
from api.web import cookies
from api.web.details import detail_of
from api.web.visit import Posted, Values, Visiting, zone_names
from ledger.contract.errors import Refusal
from ledger.contract.pushes import ListChannels
from ledger.domain.state.directory import Account
from projections.personal import muted_rooms, snoozed_items
from projections.queries import Reading

router = APIRouter()

_YEAR = 365 * 86400
_SNOOZES_SHOWN = 100


def _settings(facts: Reading, me: Account) -> Values:
    snoozed = []
    for item, until in snoozed_items(facts.session, me.id, facts.now, _SNOOZES_SHOWN):
        with suppress(Refusal):
            if (detail := detail_of(facts, me, item)).stands:
                snoozed.append((detail._replace(more={}), until))  # `more` may hold megabytes
    pushes = {"channels": list_channels(facts, ListChannels()).items, "services": SERVICES, "push_outcome": outcome}
    return {"muted": muted_rooms(facts.session, me.id), "snoozed": snoozed, **pushes}


@router.get("/settings")
async def settings_page(visit: Visiting) -> Response:
    return await visit.page("settings.html", _settings)


@router.post("/preferences")
def set_preferences(request: Request, fields: Posted) -> Response:
    """Kept in the browser alone. Any value but those listed returns the choice to the browser."""
    response = JSONResponse({})
    for name, known in {"language": set(LANGUAGES), "theme": {"light", "dark"}, "zone": zone_names()}.items():
        if isinstance(fields, dict) and isinstance(value := fields.get(name), str):
            cookies.write(request, response, name, *((value, _YEAR) if value in known else ("", 0)))
    return response
