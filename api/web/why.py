"""The pages that explain a wake or a message, and find one by agent and time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import BeforeValidator, Field, NaiveDatetime

from api.audit.reading import explain_message, explain_wake, find_wakes
from api.web.visit import Values, Viewer, Visiting
from ledger.contract.audit import ExplainMessage, ExplainWake, FindWakes
from ledger.contract.base import Cursor
from ledger.contract.values import OptionalId
from ledger.contract.wakes import GetWake, ListWakes, WakeState
from ledger.domain.rules.rights import existing, sees_room, who_cancels_wake, who_resolves, who_stops
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account
from ledger.domain.state.messages import Message
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake
from projections.audit.findings import judge, judge_message
from projections.history import messages_near
from projections.personal import agents_near, rooms_with_agents
from projections.queries import Reading
from projections.work import get_wake, list_wakes

router = APIRouter()

_SHOWN = 25
_REACHES = (1800, 3 * 3600, 86400, 7 * 86400)
_Plausible = Annotated[NaiveDatetime, Field(gt=datetime(1970, 1, 9), lt=datetime(2999, 1, 1))]  # noqa: DTZ001
LocalTime = Annotated[_Plausible | None, BeforeValidator(lambda value: value or None)]


@dataclass(frozen=True)
class Search:
    agent: OptionalId = None
    room: OptionalId = None
    state: WakeState | None = None
    at: LocalTime = None
    within: Annotated[int, Field(ge=1, le=_REACHES[-1])] = _REACHES[0]
    cursor: Cursor = None


def _listed(facts: Reading, search: Search, since: datetime | None = None, until: datetime | None = None) -> Values:
    query = ListWakes(
        search.state, agent=search.agent, room=search.room, since=since, until=until, limit=_SHOWN, cursor=search.cursor
    )
    page = list_wakes(facts, query)
    verdicts = [judge(facts, wake).verdict for wake in facts.get_all(Wake, [each.id for each in page.items])]
    return {"wakes": page.items, "verdicts": verdicts, "next": page.next}


def _unwoken(facts: Reading, me: Account, agent: str | None, since: datetime, until: datetime) -> Values:
    """The messages of that time that did not wake the agent, or any, with the first reason."""
    nearest, found = messages_near(facts, rooms_with_agents(facts.session, me.id, agent), since, until, _SHOWN + 1), []
    for message in nearest[:_SHOWN]:
        verdicts = [each for id, each in judge_message(facts, message).items() if agent in (None, id)]
        reasons = [each for each in verdicts if isinstance(each, str) and each != "own_message"]
        telling = [each for each in reasons if each != "not_mentioned"]
        if telling or (reasons and not any(isinstance(each, tuple) for each in verdicts)):
            found.append((message, (telling or reasons)[0]))
    return {"unwoken": found, "more_messages": len(nearest) > _SHOWN}


def _around(facts: Reading, me: Account, search: Search, at: datetime, viewer: Viewer) -> Values:
    since, until = (at + timedelta(seconds=sign * search.within) for sign in (-1, 1))
    wider = next((each for each in _REACHES if each > search.within), None)
    period = {"since": since, "until": until, "wider": wider, **_unwoken(facts, me, search.agent, since, until)}
    if search.agent is None:
        return period | _listed(facts, search, since, until)
    near = find_wakes(facts, FindWakes(search.agent, at, search.within, _SHOWN, language=viewer.language))
    wakes = [get_wake(facts, GetWake(each.wake)) for each in near.wakes]
    return period | {"wakes": wakes, "verdicts": [each.verdict for each in near.wakes], "more": near.more}


def _wake(facts: Reading, me: Account, id: str, viewer: Viewer) -> Values:
    why = explain_wake(facts, ExplainWake(id, language=viewer.language))
    turn = facts.get(Turn, why.turn) if why.turn else None
    resolvers = (
        who_resolves(existing(facts, Delivery, why.delivery or ""), "resend") if why.state == "blocked" else None
    )
    return {
        "why": why,
        "resolvers": resolvers,
        "may_resolve": resolvers and resolvers.allows(facts, me),
        "may_cancel": why.state == "queued" and who_cancels_wake(why.agent, why.room, why.sender).allows(facts, me),
        "may_stop": turn and turn.state == "running" and who_stops(turn).allows(facts, me),
        "is_member": sees_room(facts, me, why.room),
    }


def _message(facts: Reading, id: str, viewer: Viewer) -> Values:
    why = explain_message(facts, ExplainMessage(id, language=viewer.language))
    return {"why": why, "message": existing(facts, Message, id)}


@router.get("/why")
async def why_page(
    visit: Visiting, search: Annotated[Search, Depends()], wake: OptionalId = None, message: OptionalId = None
) -> Response:
    viewer = visit.viewer
    if wake:
        return await visit.page("wake.html", lambda facts, me: _wake(facts, me, wake, viewer))
    if message:
        return await visit.page("message.html", lambda facts, _: _message(facts, message, viewer))

    def ask(facts: Reading, me: Account) -> Values:
        at = search.at and search.at.replace(tzinfo=viewer.zone)
        found = _around(facts, me, search, at, viewer) if at else _listed(facts, search)
        asked = vars(search) | {"at": search.at and search.at.isoformat(timespec="minutes"), "cursor": None}
        nothing: Values = {"next": None, "more": False, "unwoken": [], "more_messages": False}
        return nothing | found | {"asked": asked, "agents": agents_near(facts.session, me.id)}

    return await visit.page("why.html", ask)
