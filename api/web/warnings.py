"""What a person is told when their command has worked, but leaves something that they may not expect."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from api.audit.reading import explain_message
from api.audit.spans import span
from api.locale import Language, Words
from api.reports.figures import dollars
from ledger.contract.agents import GetAgent
from ledger.contract.audit import ExplainMessage
from ledger.contract.cards import SetCardBudget
from ledger.contract.inbox import SnoozeItem
from ledger.contract.messages import PostMessage
from ledger.contract.windows import AssignWindow
from ledger.domain.state.cards import Card
from ledger.domain.state.permissions import Permission
from projections.agents import get_agent
from projections.queries import Reading
from projections.usage.report import card_costs

_STILL_OVER = Words("Saved, but the card is still over budget: it has cost {spent} of {limit}. Its wakes stay held.")
_LEFT_OUT = Words("Handed off, but no window now rings for {rooms}. Choose a default window, or the wakes there wait.")
_AND_MORE = Words("{names} and {n} more")
_EXPIRES = Words("Snoozed, but it expires in {time}, before you would see it again. Nothing is then allowed.")
_NOT_WOKEN = Words("Sent. {why}")
_ROOMS_NAMED = 3


def _still_over(facts: Reading, command: SetCardBudget, language: Language) -> str | None:
    card = facts.get(Card, command.card)
    if not (card and card.over_budget):
        return None
    spent = card_costs(facts, None, [card.id])[card.id].with_children.cost
    return _STILL_OVER.say(language, spent=dollars(spent), limit=dollars(Decimal(card.budget.limit_usd or 0)))


def _rooms_left_out(facts: Reading, command: AssignWindow, language: Language) -> str | None:
    agent = get_agent(facts, GetAgent(command.agent))
    rooms = [lane.room_name[:60] for lane in agent.lanes if lane.window is None]
    if not (rooms and any(window.online for window in agent.windows)):
        return None
    names, rest = ", ".join(rooms[:_ROOMS_NAMED]), len(rooms) - _ROOMS_NAMED
    return _LEFT_OUT.say(language, rooms=_AND_MORE.say(language, names=names, n=rest) if rest > 0 else names)


def _expires_unseen(facts: Reading, command: SnoozeItem, language: Language) -> str | None:
    kind, _, id = command.item.partition("/")
    request = facts.get(Permission, id) if kind == "pending_permission" else None
    if request and request.state == "pending" and (left := request.expires_at - facts.now) <= command.seconds:
        return _EXPIRES.say(language, time=span(left, language))
    return None


def _not_woken(facts: Reading, command: PostMessage, language: Language) -> str | None:
    for each in explain_message(facts, ExplainMessage(command.id, language=language)).agents:
        if each.verdict in ("sender_not_allowed", "lane_full", "no_window", "paused", "agent_unavailable"):
            return _NOT_WOKEN.say(language, why=each.summary)
    return None


WARNINGS: dict[str, Callable[[Reading, Any, Language], str | None]] = {
    SetCardBudget.NAME: _still_over,
    AssignWindow.NAME: _rooms_left_out,
    SnoozeItem.NAME: _expires_unseen,
    PostMessage.NAME: _not_woken,
}
