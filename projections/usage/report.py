"""The weekly report, cards' costs, and single calls."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from msgspec.structs import asdict

from ledger.contract.errors import not_found
from ledger.contract.periods import CalendarPeriod, week_named
from ledger.contract.reports import CardTime, CardUsage, GetCardTime, GetWeeklyReport, Totals, WeeklyReport
from ledger.contract.usage import CallView, GetCall
from ledger.contract.values import as_time
from ledger.domain.rules.rights import owns, sees_room, visible
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import Card
from ledger.domain.state.usage import Usage
from ledger.store.facts import StoredFacts
from projections.audit.card_time import card_time
from projections.queries import Reading, answers
from projections.usage import activity, calls, cards
from projections.usage.meter import NOTHING, Amount, Meter, as_totals, total
from projections.usage.prices import usable_prices
from projections.usage.sight import MOST_LINES, Found, Sight, dearest_first, readable, summed
from projections.usage.tariffs import Billed
from projections.visibility import MY_AGENTS_AND_ME, MY_ROOMS

_CARDS_TIMED = 20


class CardCost(NamedTuple):
    own: Totals
    with_children: Totals


def _totals(amount: Amount) -> Totals:
    return Totals.model_validate(as_totals(amount))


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
    sums, may_read = _with_children(children, own), readable(facts, actor)
    hidden = {id for id, card in found.items() if not may_read(card)}
    lines = []
    stack = [(id, 0) for id in reversed(dearest_first(sums, children[None]))]
    while stack:
        id, depth = stack.pop()
        card, shown = found[id], _totals(own.get(id, NOTHING))
        line = {"card": id, "title": card.title, "room": card.room, "assignee": card.assignee, "state": card.state}
        line["parent"] = None if card.parent in hidden else card.parent
        if id in hidden:
            line = dict.fromkeys(line)
        if id in children:
            stack += [(child, depth + 1) for child in reversed(dearest_first(sums, children[id]))]
        whole = _totals(sums[id]) if id in children else shown
        lines.append(CardUsage.model_validate(line | {"depth": depth, "own": shown, "with_children": whole}))
    return lines


def _with_time(facts: Reading, week: CalendarPeriod, tree: list[CardUsage]) -> list[CardUsage]:
    dearest = nlargest(_CARDS_TIMED, (each for each in tree if each.card), key=lambda each: each.with_children.cost)
    timed = facts.get_all(Card, [each.card or "" for each in dearest])
    seconds: dict[str | None, object] = {card.id: card_time(facts, card, *week.bounds).seconds for card in timed}
    return [each.model_copy(update={"seconds": seconds[each.card]}) if each.card in seconds else each for each in tree]


def _activity(facts: Reading, week: CalendarPeriod, room: str | None) -> dict[str, int]:
    mine = f"(agent IN ({MY_AGENTS_AND_ME}) OR room IN ({MY_ROOMS}))" if facts.actor else "true"
    sums = ", ".join(f"CAST(coalesce(sum({name}), 0) AS BIGINT)" for name in activity.COUNTS)
    where = f"start >= :since AND start < :until AND {'room = :room' if room else mine}"
    sql = f"SELECT {sums} FROM usage_activity WHERE {where}"
    since, until = map(int, week.bounds)
    (counts,) = facts.session.query(
        sql, {"me": facts.actor and facts.actor.id, "room": room, "since": since, "until": until}
    )
    return dict(zip(activity.COUNTS, counts, strict=True))


@answers
def get_weekly_report(facts: Reading, query: GetWeeklyReport) -> WeeklyReport:
    week = week_named(query.week, query.tz, facts.now)
    sight = Sight(facts, query.room, week.zone)
    found = sight.read(*week.bounds, ("card", "agent", "session"))
    sessions = summed(((agent, session), amount) for (card, agent, session, _), amount in found if not card)
    few: Found = list(summed((row[1::2], amount) for row, amount in found).items())  # by agent and tariff
    agents, tariffs = (summed((row[column], amount) for row, amount in few) for column in (0, 1))
    models = summed((Billed.of(key).model, amount) for key, amount in tariffs.items())
    titles = sight.titles(listed := dearest_first(sessions)[:MOST_LINES])
    days = week._replace(unit="day").onward(week.bounds[1])
    tree = _card_tree(facts, facts.actor, query.room, summed((row[0], each) for row, each in found if row[0]))
    counts = _activity(facts, week, query.room)
    report = sight.heading(*week.bounds, few) | {
        "week": week.name,
        "previous_week": as_totals(sight.total(*week.shifted(-1).bounds)),
        "no_card": as_totals(total(list(sessions.values()))),
        "cards": _with_time(facts, week, tree) if query.time else tree,
        "models": [{"model": id, "total": as_totals(models[id])} for id in dearest_first(models)[:MOST_LINES]],
        "agents": [{"agent": id, "total": as_totals(agents[id])} for id in dearest_first(agents)],
        "sessions": [
            {"agent": key[0], "session": key[1] or None, "title": titles.get(key), "total": as_totals(sessions[key])}
            for key in listed
        ],
        "days": [{"day": day.first, "total": as_totals(sight.total(*day.bounds))} for day in days]
        if query.days
        else None,
        "wakes": counts,
        "requests": counts | {"waited_seconds": counts["waited_ms"] / 1000},
    }
    return WeeklyReport.model_validate(report)


def card_costs(facts: Reading, actor: Actor, ids: Sequence[str]) -> dict[str, CardCost]:
    """The all-time usage of those of the cards that the actor may read, and of the sub-cards that it may read.

    With no actor, it is what a budget is judged by.
    """
    parents = cards.with_descendants(facts.session, ids)
    may_read = readable(facts, actor)
    seen = {card.id for card in cards.by_id(facts.session, parents) if may_read(card)}
    own = Meter(facts.session, usable_prices(facts.price_file)).all_time(seen)
    sums = _with_children(_children(parents), own)
    return {id: CardCost(_totals(own.get(id, NOTHING)), _totals(sums[id])) for id in ids if id in seen}


@answers
def get_call(facts: Reading, query: GetCall) -> CallView:
    actor, id = facts.actor, query.id
    if (usage := facts.get(Usage, id)) and not usage.replaced:
        call = usage.call
        card = facts.get(Card, calls.cards_of(facts.session, [usage]).get(id, ""))
        mine = actor is None or actor.id == call.agent or owns(facts, actor, call.agent)
        if mine or (card and sees_room(facts, actor, card.room)):
            times = {"at": as_time(call.called_at), "recorded_at": as_time(usage.at)}
            return CallView.model_validate(asdict(call) | times | {"id": id, "card": card and card.id})
    raise not_found("call", id)


@answers
def get_card_time(facts: Reading, query: GetCardTime) -> CardTime:
    card = visible(facts, facts.actor, Card, query.id)
    seconds, until, approximate = card_time(facts, card)
    cost, period = (
        card_costs(facts, facts.actor, [card.id])[card.id],
        {"since": as_time(card.at), "until": as_time(until)},
    )
    return CardTime(card=card.id, **period, seconds=seconds, approximate=approximate, cost=cost.with_children)
