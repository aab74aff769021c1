"""Reading turns, and the host sessions that they show."""

from functools import partial

from ledger.contract.turns import ListSessions, ListTurns, Sessions, SessionState, SessionView, TurnPage
from ledger.contract.values import as_time
from ledger.domain.model import Facts, Instant
from ledger.domain.rules.rights import existing
from ledger.domain.rules.serializers import turn_view
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.permissions import PENDING_IN_TURN
from ledger.domain.state.turns import ACTIVE_TURNS, OPEN_SESSIONS, Turn
from projections.agents import own_agent
from projections.lists import work_page
from projections.pages import fitted_page
from projections.queries import Reading, answers

_SESSIONS_SHOWN = 50


@answers
def list_turns(facts: Reading, query: ListTurns) -> TurnPage:
    find = partial(work_page, facts, facts.actor, Turn)
    return fitted_page(facts, query, find, lambda found: [turn_view(facts, facts.actor, each) for each in found])


def _state(facts: Facts, turn: Turn) -> tuple[SessionState, Instant]:
    if turn.state == "done" or turn.state == "stopped":
        return "idle", turn.ended_at or turn.changed_at
    if turn.state != "running":
        return turn.state, turn.changed_at
    if turn.trouble == "at_host_prompt" or turn.trouble == "silent":
        return turn.trouble, turn.changed_at
    for request in facts.find(PENDING_IN_TURN, turn.id, 1):
        return "waiting_on_permission", request.at
    return "working", turn.at


def _session_view(facts: Reading, agent: Account, turn: Turn) -> SessionView:
    state, since = _state(facts, turn)
    return SessionView(
        **turn_view(facts, facts.actor, turn).model_dump(include={"agent", "room", "title", "folder", "branch"}),
        agent_name=agent.display_name[:200],
        room_name=existing(facts, Room, turn.room).display_name[:200],
        session=turn.start.session or turn.id,
        turn=turn.id,
        state=state,
        since=as_time(since),
    )


@answers
def list_sessions(facts: Reading, query: ListSessions) -> Sessions:
    agent = own_agent(facts, query.agent)
    found = (facts.find(lookup, agent.id, _SESSIONS_SHOWN + 1) for lookup in (ACTIVE_TURNS, OPEN_SESSIONS))
    sessions = list({turn.id: _session_view(facts, agent, turn) for turns in found for turn in turns}.values())
    return Sessions(sessions=sessions[:_SESSIONS_SHOWN], more=len(sessions) > _SESSIONS_SHOWN)
