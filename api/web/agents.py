"""The page of a person's own agents."""

from fastapi import APIRouter, Response

from api.web.visit import Values, Visiting
from ledger.contract.agents import GetAgent
from ledger.contract.base import Cursor
from ledger.contract.directory import ListAgents
from ledger.contract.standing_rules import ListRules
from ledger.contract.turns import ListSessions
from ledger.contract.values import Id
from ledger.domain.state.directory import Account
from ledger.domain.state.policies import policy_of
from projections.accounts import list_agents
from projections.agents import get_agent
from projections.queries import Reading
from projections.standing_rules.listing import list_rules
from projections.turns import list_sessions

router = APIRouter()

_AGENTS_SHOWN = 20


@router.get("/agents")
async def agents_page(visit: Visiting, agent: Id | None = None, cursor: Cursor = None) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        owned = list_agents(facts, ListAgents(limit=1000)).items
        page = list_agents(facts, ListAgents(limit=_AGENTS_SHOWN, cursor=cursor))
        ids = [agent] if agent else [each.id for each in reversed(page.items)]
        agents = [get_agent(facts, GetAgent(id)) for id in ids]
        sessions = {id: list_sessions(facts, ListSessions(id)) for id in ids}
        paging = {"alone": agent is not None, "next": None if agent else page.next}
        paused = {each.id for each in owned if policy_of(facts, each.id).paused}
        rules = {id: list_rules(facts, ListRules(id, limit=500 if agent else 8)) for id in ids if not me.is_agent}
        return {"agents": agents, "owned": owned, "rules": rules, "paused_ids": paused, "sessions": sessions, **paging}

    return await visit.page("agents.html", ask)
