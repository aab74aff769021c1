"""The page of a person's own agents."""

from fastapi import APIRouter, Response

from api import reading
from api.http.parameters import Cursor
from api.web.visit import Values, Visiting
from ledger.contract.values import Id
from ledger.domain.state.directory import Account
from ledger.store.facts import StoredFacts
from projections.agents import agent_view
from projections.lists import Paging

router = APIRouter()

_AGENTS_SHOWN = 20


@router.get("/agents")
async def agents_page(visit: Visiting, agent: Id | None = None, cursor: Cursor = None) -> Response:
    def ask(facts: StoredFacts, me: Account) -> Values:
        owned = reading.agents(facts, me, Paging(1000)).items
        page = reading.agents(facts, me, Paging(_AGENTS_SHOWN, cursor))
        ids = [agent] if agent else [each.id for each in reversed(page.items)]
        agents = [agent_view(facts, me, id) for id in ids]
        return {"agents": agents, "owned": owned, "alone": agent is not None, "next": None if agent else page.next}

    return await visit.page("agents.html", ask)
