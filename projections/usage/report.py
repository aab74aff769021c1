"""The reads about usage."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import asdict

from ledger.contract.errors import Refusal, not_found
from ledger.contract.reports import CardUsage, GetWeeklyReport, Totals, WeeklyReport
from ledger.contract.usage import CallView, GetCall
from ledger.contract.values import as_time
from ledger.domain.rules.rights import owns, sees_room, visible_room
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import Card
from ledger.domain.state.usage import Usage
from ledger.store.facts import StoredFacts
from projections.queries import Reading, answers
from projections.usage import activity, calls, cards
from projections.usage.cards import CardRow
from projections.usage.meter import CALLS, COST, NOTHING, Amount, Meter, Scope, as_totals, total
from projections.usage.prices import BadPriceFile, Prices, read_prices
from projections.usage.weeks import Week
from projections.visibility import MY_AGENTS, MY_AGENTS_AND_ME, MY_ROOMS

K = TypeVar("K", bound=Hashable)

_MOST_LINES = 10_000
_MY_CARDS = f"SELECT c.id FROM ({MY_ROOMS}) mine CROSS JOIN usage_cards c WHERE c.room = mine.id"


class CardCost(NamedTuple):
    own: Totals
    with_children: Totals


def _prices(facts: Reading) -> Prices:
    try:
        return read_prices(facts.price_file)
    except BadPriceFile as error:
        raise Refusal("internal", "{error} The server's operator has to mend it.", error=error) from None


def _scopes(actor: Actor, room: str | None) -> tuple[Scope, Scope]:
    """What an actor sees of usage, and of wakes."""
    if room:
        params = {"room": room}
        return Scope("card IN (SELECT id FROM usage_cards WHERE room = :room)", params), Scope("room = :room", params)
    if actor is None:
        return Scope(), Scope()
    mine, params = f"agent IN ({MY_AGENTS_AND_ME})", {"me": actor.id}
    return Scope(f"({mine} OR card IN ({_MY_CARDS}))", params), Scope(f"({mine} OR room IN ({MY_ROOMS}))", params)


def _readable(facts: StoredFacts, actor: Actor) -> Callable[[CardRow], bool]:
    """The bulk form of `sees_work`."""
    if actor is None:
        return lambda card: True
    rooms, agents = ({id for (id,) in facts.session.query(sql, {"me": actor.id})} for sql in (MY_ROOMS, MY_AGENTS))
    return lambda card: card.room in rooms or card.assignee in agents


def _totals(amount: Amount) -> Totals:
    return Totals.model_validate(as_totals(amount))


def _dearest_first(amounts: Mapping[K, Amount], keys: Iterable[K] | None = None) -> list[K]:
    order = amounts if keys is None else keys
    return sorted(order, key=lambda key: (-amounts[key][COST], -amounts[key][CALLS], key))


def _summed(groups: Mapping[K, list[Amount]]) -> dict[K, Amount]:
    return {key: total(amounts) for key, amounts in groups.items()}


def _children(parents: Mapping[str, str | None]) -> dict[str | None, list[str]]:
    """Under None are those whose parent is not among them."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for id, parent in parents.items():
        children[parent if parent in parents else None].append(id)
    return children


def _with_children(children: Mapping[str | None, list[str]], own: Mapping[str, Amount]) -> dict[str, Amount]:
    downward = list(children.get(None, ()))
    for id in downward:
        downward += children.get(id, ())
    sums: dict[str, Amount] = {}
    for id in reversed(downward):
        sums[id] = total([own.get(id, NOTHING), *(sums[child] for child in children.get(id, ()))])
    return sums


def _card_tree(facts: StoredFacts, actor: Actor, room: str | None, own: Mapping[str, Amount]) -> list[CardUsage]:
    """Built card by card: one call that checked them all would hold the interpreter, and so every command."""
    found = cards.with_ancestors(facts.session, own)
    children = _children({id: card.parent for id, card in found.items() if room in (None, card.room)})
    sums, readable = _with_children(children, own), _readable(facts, actor)
    hidden = {id for id, card in found.items() if not readable(card)}
    lines = []
    stack = [(id, 0) for id in reversed(_dearest_first(sums, children[None]))]
    while stack:
        id, depth = stack.pop()
        card, shown = found[id], _totals(own.get(id, NOTHING))
        line = {"card": id, "title": card.title, "room": card.room, "assignee": card.assignee, "state": card.state}
        line["parent"] = None if card.parent in hidden else card.parent
        if id in hidden:
            line = dict.fromkeys(line)
        if id in children:
            stack += [(child, depth + 1) for child in reversed(_dearest_first(sums, children[id]))]
        whole = _totals(sums[id]) if id in children else shown
        lines.append(CardUsage.model_validate(line | {"depth": depth, "own": shown, "with_children": whole}))
    return lines


def _wake_counts(facts: StoredFacts, week: Week, scope: Scope) -> dict[str, int]:
    sums = ", ".join(f"CAST(coalesce(sum({name}), 0) AS BIGINT)" for name in activity.COUNTS)
    sql = f"SELECT {sums} FROM usage_activity WHERE start >= :since AND start < :until AND {scope.where}"
    since, until = map(int, week.period(0, 7))
    (counts,) = facts.session.query(sql, {**scope.params, "since": since, "until": until})
    return dict(zip(activity.COUNTS, counts, strict=True))


@answers
def get_weekly_report(facts: Reading, query: GetWeeklyReport) -> WeeklyReport:
    actor, week = facts.actor, Week.named(query.week, query.tz, facts.now)
    if query.room:
        visible_room(facts, actor, query.room)
    meter = Meter(facts.session, _prices(facts))
    usage_seen, wakes_seen = _scopes(actor, query.room)

    def total_of(first_day: int, days: int) -> dict[str, Any]:
        return as_totals(total([amount for _, amount in meter.read(*week.period(first_day, days), usage_seen)]))

    by_card: dict[str, list[Amount]] = defaultdict(list)
    by_session: dict[tuple[str, str], list[Amount]] = defaultdict(list)
    by_agent: dict[str, list[Amount]] = defaultdict(list)
    by_model: dict[str, list[Amount]] = defaultdict(list)
    found = meter.read(*week.period(0, 7), usage_seen, ("card", "agent", "session"))
    for (card, agent, session, model), amount in found:
        (by_card[card] if card else by_session[agent, session]).append(amount)
        by_agent[agent].append(amount)
        by_model[model].append(amount)
    sessions, agents, models = _summed(by_session), _summed(by_agent), _summed(by_model)
    report = {
        "week": week.name,
        "tz": query.tz,
        "room": query.room,
        "since": week.midnight(0),
        "until": week.midnight(7),
        "total": as_totals(total(list(models.values()))),
        "previous_week": total_of(-7, 7),
        "no_card": as_totals(total(list(sessions.values()))),
        "cards": _card_tree(facts, actor, query.room, _summed(by_card)),
        "models": [{"model": id, "total": as_totals(models[id])} for id in _dearest_first(models)[:_MOST_LINES]],
        "agents": [{"agent": id, "total": as_totals(agents[id])} for id in _dearest_first(agents)],
        "sessions": [
            {"agent": key[0], "session": key[1] or None, "total": as_totals(sessions[key])}
            for key in _dearest_first(sessions)[:_MOST_LINES]
        ],
        "days": [{"day": week.midnight(n).date(), "total": total_of(n, 1)} for n in range(7)] if query.days else None,
        "wakes": _wake_counts(facts, week, wakes_seen),
    }
    return WeeklyReport.model_validate(report)


def card_costs(facts: Reading, actor: Actor, ids: Sequence[str]) -> dict[str, CardCost]:
    """The all-time usage of those of the cards that the actor may read, and of the sub-cards that it may read.

    With no actor, it is what a budget is judged by.
    """
    parents = cards.with_descendants(facts.session, ids)
    readable = _readable(facts, actor)
    seen = {card.id for card in cards.by_id(facts.session, parents) if readable(card)}
    own = Meter(facts.session, _prices(facts)).all_time(seen)
    sums = _with_children(_children(parents), own)
    return {id: CardCost(_totals(own.get(id, NOTHING)), _totals(sums[id])) for id in ids if id in seen}


@answers
def get_call(facts: Reading, query: GetCall) -> CallView:
    actor, id = facts.actor, query.id
    if usage := facts.get(Usage, id):
        call = usage.call
        card = facts.get(Card, calls.cards_of(facts.session, [usage]).get(id, ""))
        mine = actor is None or actor.id == call.agent or owns(facts, actor, call.agent)
        if mine or (card and sees_room(facts, actor, card.room)):
            times = {"at": as_time(call.called_at), "recorded_at": as_time(usage.at)}
            return CallView.model_validate(asdict(call) | times | {"id": id, "card": card and card.id})
    raise not_found("call", id)
