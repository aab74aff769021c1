"""The checks of a scene, which is all that the service token can read at one moment, against the witness."""

import re
import time

from ledger.store.upkeep import Damage
from ledger.store.verify import verify
from projections.catalog import VIEWS
from tests.faults.simulation.witness import (
    ENTITLED,
    NO_WAKE_LOST,
    NOTHING_LEAKS,
    STALLS_SHOWN,
    VIEWS_REBUILD,
    require,
)

WORK = ("wakes", "deliveries", "permissions", "cards")
FINAL = ("done", "failed", "cancelled")


def each_in(scene, kind, *states):
    return [each for each in scene[kind].values() if each["state"] in states]


def _had_cause_to_cancel(scene, witness, wake):
    card = scene["cards"].get(wake["card"])
    return (
        wake["id"] in witness.cancelled_wakes
        or wake["message"] in witness.retracted
        or (wake["room"], wake["agent"]) in witness.left
        or "dismiss" in witness.said[wake["delivery"]]
        or (card and (card["state"] in FINAL or card["id"] in witness.reassigned))
        or (card and any(room == card["room"] for room, _ in witness.left))
    )


def check_wakes(scene, witness):
    require(witness.wakes <= scene["wakes"].keys(), NO_WAKE_LOST, witness.wakes - scene["wakes"].keys())
    for wake in scene["wakes"].values():
        holder = scene["deliveries"].get(wake["delivery"], {}).get("state")
        accounted_for = {
            "queued": holder is None and witness.is_member(wake["agent"], wake["room"]),
            "delivering": holder in ("claimed", "accepted"),
            "blocked": holder == "blocked",
            "consumed": "consumed" in witness.said[wake["delivery"]],
            "cancelled": _had_cause_to_cancel(scene, witness, wake),
        }
        require(accounted_for[wake["state"]], NO_WAKE_LOST, wake)
    for delivery in each_in(scene, "deliveries", "claimed", "accepted"):
        require({wake["delivery"] for wake in delivery["wakes"]} == {delivery["id"]}, NO_WAKE_LOST, delivery)


def check_answers(scene, witness):
    decided = {each["id"]: (each["decided_by"], each["decision"]) for each in each_in(scene, "permissions", "decided")}
    require(decided == witness.answers, ENTITLED, set(decided.items()) ^ set(witness.answers.items()))


def _shows(scene, witness, who, item):
    snoozed = time.time() < witness.snoozed.get((who, item), 0)
    return snoozed or any(each["id"] == item for each in scene["inboxes"][who]["items"])


def check_stalls(scene, witness):
    """Whatever is an agent's is shown to its owner. A card over budget may be nobody's, and someone is shown it."""
    stalls = [(f"pending_permission/{each['id']}", each["agent"]) for each in each_in(scene, "permissions", "pending")]
    stalls += [(f"blocked_delivery/{each['id']}", each["agent"]) for each in each_in(scene, "deliveries", "blocked")]
    stalls += [
        (f"queued_input/{each['agent']}/{each['room']}", each["agent"])
        for each in each_in(scene, "wakes", "queued", "delivering")
    ]
    for card in scene["cards"].values():
        if card["assignee"] in witness.owners and not card["mirrored"]:
            plainly_stalled = (card["lost"] or card["state"] == "failed") and card["id"] not in witness.dismissed_cards
            stalls += [(f"stalled_card/{card['id']}", card["assignee"])] if plainly_stalled or card["stalled"] else []
    for card in scene["cards"].values():
        if card["stalled"] == "over_budget":
            item = f"stalled_card/{card['id']}"
            require(any(_shows(scene, witness, who, item) for who in scene["inboxes"]), STALLS_SHOWN, item)
    for item, agent in stalls:
        require(_shows(scene, witness, witness.owners[agent], item), STALLS_SHOWN, item)


def check_rest(scene, witness):
    """After a long silence nothing may still seem to be under way: it has ended, or it counts toward a badge."""
    under_way = each_in(scene, "deliveries", "claimed", "accepted") + each_in(scene, "permissions", "pending")
    under_way += [wake for wake in each_in(scene, "wakes", "queued") if not wake["overdue"]]
    awaited = {wake["card"] for wake in each_in(scene, "wakes", "queued", "blocked")}
    for card in each_in(scene, "cards", "queued", "working"):
        children = [scene["cards"][id] for id in card["children"]]
        delegated = any(
            each["state"] not in FINAL and each["assignee"] not in (None, card["assignee"]) for each in children
        )
        if card["assignee"] in witness.owners and not (card["mirrored"] or delegated or card["stalled"]):
            excused = card["id"] in awaited | witness.dismissed_cards or not witness.handed_over[card["id"]]
            under_way += [] if card["state"] == "queued" and excused else [card]
    require(not under_way, STALLS_SHOWN, under_way)
    for inbox in scene["inboxes"].values():
        require(inbox["badge"] == len(inbox["items"]), STALLS_SHOWN, inbox)


def _may_read(witness, who, kind, thing):
    if kind == "permissions":
        return who == thing["agent"] or witness.may_decide(who, thing["agent"], thing["room"])
    return witness.sees_work(who, thing["assignee" if kind == "cards" else "agent"], thing["room"])


def _is_for(scene, witness, who, item):
    owns, member = witness.owners.get(item["agent"]) == who, witness.is_member(who, item["room"])
    person = member and who not in witness.owners
    match item["kind"]:
        case "pending_permission":
            return witness.may_decide(who, item["agent"], item["room"])
        case "blocked_delivery":
            return owns or (person and any(each["sender"] == who for each in scene["deliveries"][item["ref"]]["wakes"]))
        case "stalled_card":
            budgeted = item["reason"] == "over_budget" and (item["ref"], who) in witness.budgeted
            return owns or (person and (budgeted or scene["cards"][item["ref"]]["creator"] == who))
        case "queued_input":
            return (
                owns or (member and who == item["agent"]) or (person and scene["wakes"][item["ref"]]["sender"] == who)
            )
    return member


def check_reader(ledger, scene, witness, who, chance):
    inbox = ledger.items(who, limit=1000)
    for item in inbox:
        require(_is_for(scene, witness, who, item), NOTHING_LEAKS, f"{who} is shown {item}")
    for kind in WORK:
        readable = {id for id, each in scene[kind].items() if _may_read(witness, who, kind, each)}
        listed = {each["id"] for each in ledger.get(f"/v1/{kind}", who, limit=1000)["items"]}
        require(listed == readable, NOTHING_LEAKS, f"{who}'s {kind} differ by {listed ^ readable}")
        if hidden := [id for id in scene[kind] if id not in readable]:
            path = f"/v1/{kind}/{chance.choice(hidden)}"
            require(ledger.fetch(path, who).status_code == 404, NOTHING_LEAKS, f"{who} reads {path}")
    quoted = witness.retracted.intersection(re.findall(r"said<(\w+)>", repr([scene, inbox])))
    require(not quoted, NOTHING_LEAKS, f"the retracted {quoted} can still be read")


def check_views(database):
    try:
        verify(database, VIEWS, lambda *_: None)
    except Damage as damage:
        require(False, VIEWS_REBUILD, damage)
