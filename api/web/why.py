"""The page that explains a wake, and finds one by agent and time."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BeforeValidator, Field, NaiveDatetime

from api import reading
from api.audit.reading import wake_why, wakes_around
from api.http.parameters import Cursor
from api.web.visit import OptionalId, Values, Visit, Visiting
from ledger.domain.state.directory import Account
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from projections.audit.findings import judge
from projections.lists import Filters, Paging
from projections.personal import agents_near

router = APIRouter()

_SHOWN = 25
_Plausible = Annotated[NaiveDatetime, Field(gt=datetime(1970, 1, 2), lt=datetime(3000, 1, 1))]  # noqa: DTZ001
LocalTime = Annotated[_Plausible | None, BeforeValidator(lambda value: value or None)]


def _found(
    facts: StoredFacts, me: Account, visit: Visit, agent: str | None, at: datetime | None, cursor: Cursor
) -> Values:
    if agent and at:
        near = wakes_around(facts, me, agent, at.replace(tzinfo=visit.viewer.zone), visit.viewer.language, limit=_SHOWN)
        wakes = [reading.wake(facts, me, each.wake) for each in near.wakes]
        return {"wakes": wakes, "verdicts": [each.verdict for each in near.wakes], "next": None, "more": near.more}
    until = at.replace(tzinfo=visit.viewer.zone).timestamp() + 60 if at else None
    page = reading.wakes(facts, me, Filters(agent=agent, until=until), Paging(_SHOWN, cursor))
    verdicts = [judge(facts, wake).verdict for wake in facts.get_all(Wake, [each.id for each in page.items])]
    return {"wakes": page.items, "verdicts": verdicts, "next": page.next, "more": False}


@router.get("/why")
async def why_page(
    visit: Visiting, wake: OptionalId = None, agent: OptionalId = None, at: LocalTime = None, cursor: Cursor = None
) -> Response:
    if wake:
        return await visit.page(
            "wake.html", lambda facts, me: {"why": wake_why(facts, me, wake, visit.viewer.language)}
        )

    def ask(facts: StoredFacts, me: Account) -> Values:
        asked = {"agent": agent, "at": at and at.isoformat(timespec="minutes")}
        return _found(facts, me, visit, agent, at, cursor) | asked | {"agents": agents_near(facts.session, me.id)}

    return await visit.page("why.html", ask)
