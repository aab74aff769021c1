"""The gates as the inbox and the long poll read them from SQL, against the gates as the rules see them."""

import random
import time
from itertools import count, product

from ledger.store.facts import StoredFacts
from tests.support.steps import hold_of, join

ROOMS = ["ops", "dev"]
HOLDS = {"paused", "in_flight", "no_window", "behind_blocked", "agent_loop", "over_budget", "backoff", "debounce"}


def random_command(ledger, chance, id):
    pick, agent = chance.choice, ledger.get("/v1/agents/nova")
    room, window = pick([*ROOMS, None]), pick(agent["windows"])
    revision = next((each["revision"] for each in agent["assignments"] if each["room"] == room), 0)
    delivery = pick([*ledger.get("/v1/deliveries", limit=2)["items"], {"id": "none"}])["id"]
    named = {"window": window["id"], "epoch": window["epoch"]}
    terms = {"debounce": [0, 30], "daily_deliveries": [5, 99, 99], "loop_limit": [1, 9], "paused": [False] * 3 + [True]}
    weighted = [
        (
            6,
            "request_wake",
            pick(["ben", "orbit", "orbit"]),
            {"id": id, "room": pick(ROOMS), "agent": "nova", "text": ""},
        ),
        (8, "claim_wakes", "nova", {"id": id, **named}),
        (6, "report_delivery", "nova", {"delivery": delivery, "outcome": pick(["refused", "uncertain"])}),
        (4, "finish_turn", "nova", {"delivery": delivery, "outcome": pick(["done", "done", "failed"])}),
        (2, "resolve_delivery", None, {"delivery": delivery, "action": pick(["resend", "dismiss"])}),
        (2, "open_window", "nova", {"id": pick("vw"), "kind": pick(["attended", "sentinel"]), "lease": 900}),
        (1, "close_window", "nova", named),
        (
            1,
            "assign_window",
            None,
            {"agent": "nova", "room": room, "window": pick([*"vw", None]), "revision": revision},
        ),
        (2, "set_agent_policy", None, {"agent": "nova", **{name: pick(values) for name, values in terms.items()}}),
        (1, "pause_all", None, {"paused": chance.random() < 0.2}),
    ]
    return chance.choices(weighted, [each[0] for each in weighted])[0][1:]


def rules_say(ledger):
    log = ledger.service.log
    with log.database.reading(snapshot=True) as session:
        facts = StoredFacts(log, session, log.head(session), time.time())
        return {room: hold_of(facts, "nova", room) for room in ROOMS}


def test_every_reader_of_the_gates_agrees_with_the_rules(ledger):
    for room in ROOMS:
        join(ledger, room, "ben", "nova", "orbit")
    ledger.do("open_window", "nova", id="w")
    chance, seen = random.Random(1), set()

    for id in count():
        command, actor, fields = random_command(ledger, chance, id)
        assert ledger.post(command, actor, **fields).status_code < 500
        ledger.advance(chance.choice([0, 0, 1, 20]))

        holds, agent = rules_say(ledger), ledger.get("/v1/agents/nova")
        queued = {each["room"] for each in ledger.get("/v1/wakes", state="queued", limit=1000)["items"]}
        assert {each["room"]: each["hold"] for each in agent["lanes"]} == holds
        reasons = {item["room"]: item["reason"] for item in ledger.items("nova") if item["room"] in queued}
        assert reasons == {room: holds[room] or "due" for room in queued}
        for window, lane in product([each for each in agent["windows"] if each["online"]], agent["lanes"]):
            due = ledger.get(f"/v1/windows/{window['id']}/due", epoch=window["epoch"])["rooms"]
            assert (lane["room"] in due) == (
                lane["room"] in queued and not lane["hold"] and lane["window"] == window["id"]
            )
        seen |= {holds[room] for room in queued}
        if id >= 150 and seen >= HOLDS:
            break
        assert id < 1000, f"never met {HOLDS - seen}"
