"""The report, which reads sums, against a plain model that attributes and prices each call on its own."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import genai_prices
import pytest

from api.server.service import Reader
from ledger.domain.rules.rule import SERVICE
from ledger.store.setup import refold
from projections.catalog import VIEWS
from projections.usage import views
from projections.usage.report import card_costs
from tests.support.usage import REPORT, SONNET

# Flat; dearer for long prompts; cheaper from 2026-03-13; cheaper at some hours; and unknown.
MODELS = [SONNET, "claude-sonnet-4-5", "claude-opus-4-6", "deepseek-chat", "mystery"]
ZONES = ["UTC", "Asia/Shanghai", "Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati", "America/Havana"]
START = datetime(2026, 2, 27, tzinfo=UTC)
CARDS = [f"c{n}" for n in range(6)]


def cost_of(call):
    written = call["cache_write_5m"] + call["cache_write_1h"]
    usage = genai_prices.Usage(
        input_tokens=call["input"] + call["cache_read"] + written,
        output_tokens=call["output"],
        cache_read_tokens=call["cache_read"],
        cache_write_tokens=written,
        cache_write_1h_tokens=call["cache_write_1h"],
    )
    try:
        return genai_prices.calc_price(usage, call["model"], genai_request_timestamp=call["at"]).total_price
    except LookupError:
        return Decimal(0)


def history(chance):
    def moment():
        return START + timedelta(minutes=15 * chance.randrange(20 * 96), microseconds=chance.choice([0, -1, 10**8]))

    calls = [
        {"id": f"u{n}", "model": chance.choice(MODELS), "at": moment(), "session": chance.choice(["s1", "s2"])}
        | {"input": chance.choice([7, 199_000, 199_001, 300_000]), "output": chance.randrange(1, 999)}
        | {"cache_read": 900, "cache_write_5m": 60, "cache_write_1h": 40}
        for n in range(400)
    ]
    parents = {card: chance.choice([None, *CARDS[:n]]) for n, card in enumerate(CARDS)}
    records = [
        {"card": card, "room": "ops", "title": card, "parent": parents[card], "assignee": "nova", "at": moment()}
        | {"state": chance.choice(["working", "queued"]), "holder": chance.choice(["s1", "s2"])}
        for card in CARDS * 4
    ]
    return calls, parents, records


def card_by_hand(call, parents, records):
    def depth(card):
        return 1 + depth(parents[card]) if card else 0

    latest = {each["card"]: each for each in sorted(records, key=lambda each: each["at"]) if each["at"] <= call["at"]}
    worked = [each for each in latest.values() if (each["state"], each["holder"]) == ("working", call["session"])]
    return max(worked, key=lambda each: (depth(each["card"]), each["at"]), default={"card": None})["card"]


def usage_tables(session):
    return [sorted(session.query(f"SELECT * FROM {table.name}"), key=repr) for table in views.VIEWS[0].tables]


@pytest.mark.parametrize("seed", [1, 2])
def test_reports_in_any_zone_equal_the_sum_of_each_call(ledger, seed):
    chance = random.Random(seed)
    calls, parents, records = history(chance)
    glimpses = [call | {"output": 0, "at": call["at"] + timedelta(days=3), "partial": True} for call in calls[::3]]
    commands = [{"command": "record_usage", "actor": "nova", **call} for call in calls + glimpses]
    commands += [{"command": "record_card", **record} for record in records]
    chance.shuffle(commands)
    for start in range(0, len(commands), 25):
        ledger.batch([each | {"at": each["at"].isoformat()} for each in commands[start : start + 25]])
    for call in calls:
        call |= {"cost": cost_of(call), "card": card_by_hand(call, parents, records)}

    for zone in ZONES:
        by_card, by_day, before = Counter(), Counter(), Decimal(0)
        for call in calls:
            day = call["at"].astimezone(ZoneInfo(zone)).date()
            if day.isocalendar().week == 11:
                by_card[call["card"]] += call["cost"]
                by_day[day.isoformat()] += call["cost"]
            elif day.isocalendar().week == 10:
                before += call["cost"]
        report = ledger.get(REPORT, week="2026-W11", tz=zone, days=True)
        shown = {card["card"]: card["own"] for card in report["cards"]} | {None: report["no_card"]}
        assert Counter({card: Decimal(own["cost_usd"]) for card, own in shown.items()}) == by_card
        assert {day["day"]: Decimal(day["total"]["cost_usd"]) for day in report["days"]} == by_day
        assert Decimal(report["previous_week"]["cost_usd"]) == before
        assert Decimal(report["total"]["cost_usd"]) == by_card.total()

    costs = ledger.http.portal.call(
        ledger.service.read, Reader(SERVICE, None), lambda facts, actor: card_costs(facts, actor, CARDS)
    )
    for card in CARDS:
        assert costs[card].own.cost == sum(call["cost"] for call in calls if call["card"] == card)
        below = sum(costs[child].with_children.cost for child in CARDS if parents[child] == card)
        assert costs[card].with_children.cost == costs[card].own.cost + below

    ledger.service.writer_thread.stop()
    with ledger.service.log.database.writing() as session:
        live = usage_tables(session)
        refold(ledger.service.log, session, VIEWS)
        assert usage_tables(session) == live
