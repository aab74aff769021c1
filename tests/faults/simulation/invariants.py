"""The checks of a scene, which is all that the service token can read at one moment, against the witness."""

import re
import time

from ledger.store.upkeep import Damage
from ledger.store.verify import verify
from projections.catalog import VIEWS
from tests.faults.simulation.witness import (
    ANSWERED,
    ENTITLED,
    NO_WAKE_LOST,
    NOTHING_LEAKS,
    STALLS_SHOWN,
    VIEWS_REBUILD,
    require,
)

WORK = ("wakes", "deliveries", "permissions", "cards", "turns")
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


def _stands_for(scene, item, agent):
    """The items that have the same cause, and so may be shown in its place."""
    kind, _, id = item.partition("/")
    if kind == "queued_input":
        turns = each_in(scene, "turns", "running", "stopping")
        return [f"stalled_turn/{each['id']}" for each in turns if f"{each['agent']}/{each['room']}" == id]
    return [f"agent_unavailable/{agent}"] if kind == "blocked_delivery" else []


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
        shown = (
            _shows(scene, witness, witness.owners[agent], each) for each in [item, *_stands_for(scene, item, agent)]
        )
        require(any(shown), STALLS_SHOWN, item)


def check_replies(scene, witness):
    """After a long silence. Wakes that are not consumed are `check_stalls`' matter, and a stop is a cancellation."""
    for wake in each_in(scene, "wakes", "consumed"):
        delivery = scene["deliveries"][wake["delivery"]]
        turn = scene["turns"].get(witness.turn_of.get(delivery["id"]))
        if turn and wake["message"] and wake["sender"] not in witness.owners:
            posted_for_it = turn["answer"] and turn["answer"] not in witness.posts
            ends_well = (
                witness.has_answered(delivery)
                or posted_for_it
                or witness.let_be & {delivery["id"], turn["id"]}
                or wake["message"] in witness.retracted
                or turn["state"] == "stopped"
                or _shows(scene, witness, witness.owners[wake["agent"]], f"stalled_turn/{turn['id']}")
            )
            require(ends_well, ANSWERED, (wake, turn))


def _is_accounted_for(scene, witness, turn):
    blocked = [scene["deliveries"][id]["state"] in ("blocked", "resent", "dismissed") for id in turn["deliveries"]]
    return turn["stalled"] or turn["id"] in witness.let_be or (blocked and all(blocked))


def check_rest(scene, witness):
    """After a long silence nothing may still seem to be under way: it has ended, or it counts toward a badge."""
    under_way = each_in(scene, "deliveries", "claimed", "accepted") + each_in(scene, "permissions", "pending")
    under_way += [wake for wake in each_in(scene, "wakes", "queued") if not wake["overdue"]]
    stalled = {
        (each["agent"], each["room"]) for each in each_in(scene, "turns", "running", "stopping") if each["stalled"]
    }
    under_way = [each for each in under_way if (each["agent"], each["room"]) not in stalled]
    under_way += [
        each for each in each_in(scene, "turns", "running", "stopping") if not _is_accounted_for(scene, witness, each)
    ]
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
        quiet = [each for each in inbox["items"] if each["kind"] == "queued_input" and not each["overdue"]]
        require(inbox["badge"] == len(inbox["items"]) - len(quiet), STALLS_SHOWN, inbox)
        for each in quiet:
            has_other_item = (each["agent"], each["room"]) in stalled or scene["agents"][each["agent"]]["unavailable"]
            require(has_other_item, STALLS_SHOWN, each)


def _may_read(witness, who, kind, thing):
    if kind == "turns":
        in_room = thing["deliveries"] and witness.is_member(who, thing["room"])
        return who in (thing["agent"], witness.owners[thing["agent"]]) or in_room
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
        case "stalled_turn":
            served = (scene["deliveries"][id] for id in scene["turns"][item["ref"]]["deliveries"])
            return owns or (person and any(wake["sender"] == who for each in served for wake in each["wakes"]))
        case "finished_turn":
            return owns
        case "agent_unavailable":
            waiting = each_in(scene, "wakes", "queued", "blocked")
            return owns or (person and any((each["agent"], each["sender"]) == (item["agent"], who) for each in waiting))
        case "assigned_card":
            return person and scene["cards"][item["ref"]]["assignee"] == who
        case "stalled_card":
            budgeted = item["reason"] in ("over_budget", "unpriced") and (item["ref"], who) in witness.budgeted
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
