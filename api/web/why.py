"""The page that explains a wake, and finds one by agent and time."""

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BeforeValidator, Field, NaiveDatetime

from api.audit.reading import explain_wake, find_wakes
from api.web.visit import Values, Visit, Visiting
from ledger.contract.audit import ExplainWake, FindWakes
from ledger.contract.base import Cursor
from ledger.contract.values import OptionalId
from ledger.contract.wakes import GetWake, ListWakes
from ledger.domain.rules.rights import who_stops
from ledger.domain.state.directory import Account
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake
from projections.audit.findings import judge
from projections.personal import agents_near
from projections.queries import Reading
from projections.work import get_wake, list_wakes

router = APIRouter()

_SHOWN = 25
_Plausible = Annotated[NaiveDatetime, Field(gt=datetime(1970, 1, 2), lt=datetime(3000, 1, 1))]  # noqa: DTZ001
LocalTime = Annotated[_Plausible | None, BeforeValidator(lambda value: value or None)]


def _found(facts: Reading, me: Account, visit: Visit, agent: str | None, at: datetime | None, cursor: Cursor) -> Values:
    at = at and at.replace(tzinfo=visit.viewer.zone)
    if agent and at:
        near = find_wakes(facts, FindWakes(agent, at, limit=_SHOWN, language=visit.viewer.language))
        wakes = [get_wake(facts, GetWake(each.wake)) for each in near.wakes]
        return {"wakes": wakes, "verdicts": [each.verdict for each in near.wakes], "next": None, "more": near.more}
    until = at + timedelta(minutes=1) if at else None
    page = list_wakes(facts, ListWakes(agent=agent, until=until, limit=_SHOWN, cursor=cursor))
    verdicts = [judge(facts, wake).verdict for wake in facts.get_all(Wake, [each.id for each in page.items])]
    return {"wakes": page.items, "verdicts": verdicts, "next": page.next, "more": False}


@router.get("/why")
async def why_page(
    visit: Visiting, wake: OptionalId = None, agent: OptionalId = None, at: LocalTime = None, cursor: Cursor = None
) -> Response:
    def explained(facts: Reading, me: Account) -> Values:
        why = explain_wake(facts, ExplainWake(wake or "", language=visit.viewer.language))
        turn = facts.get(Turn, why.turn) if why.turn else None
        return {"why": why, "may_stop": turn and turn.state == "running" and who_stops(turn).allows(facts, me)}

    if wake:
        return await visit.page("wake.html", explained)

    def ask(facts: Reading, me: Account) -> Values:
        asked = {"agent": agent, "at": at and at.isoformat(timespec="minutes")}
        return _found(facts, me, visit, agent, at, cursor) | asked | {"agents": agents_near(facts.session, me.id)}

    return await visit.page("why.html", ask)
