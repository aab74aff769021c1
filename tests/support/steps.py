"""Steps that many tests of the rules share. Unless told otherwise, ben wakes nova in ops, and nova's window is w."""

from ledger.domain.rules.gates import gate_of, lane_facts

DEPLOY = {"room": "ops", "tool": "Bash", "input": {"command": "make deploy"}}


def join(ledger, room, *accounts, **rights):
    members = [{"command": "set_member", "room": room, "account": id, **rights} for id in accounts]
    ledger.batch([{"command": "set_room", "room": room}, *members])


def open_window(ledger, id="w", agent="nova", **fields):
    """Its lease outlasts any test that does not name one."""
    return ledger.do("open_window", agent, id=id, **{"lease": 10**6} | fields)["epoch"]


def set_policy(ledger, agent="nova", **terms):
    ledger.do("set_agent_policy", agent=agent, **terms)


def say(ledger, id, author="ben", room="ops", **fields):
    """Posts a message, and gives the id of the wake that it made for each agent."""
    wakes = ledger.do("post_message", author, id=id, room=room, **{"text": f"text of {id}"} | fields)["wakes"]
    return {wake["agent"]: wake["id"] for wake in wakes}


def wake(ledger, id="k1", sender="ben", **fields):
    ledger.do("request_wake", sender, id=id, **{"room": "ops", "agent": "nova", "text": f"text of {id}"} | fields)


def claim(ledger, id="d1", window="w", epoch=1, agent="nova", **fields):
    return ledger.do("claim_wakes", agent, id=id, window=window, epoch=epoch, **fields)["delivery"]


def report(ledger, outcome, id="d1"):
    ledger.do("report_delivery", "nova", delivery=id, outcome=outcome)


def check(ledger, consumed, id="d1", **fields):
    ledger.do("check_consumption", "nova", delivery=id, consumed=consumed, **fields)


def ask(ledger, id="p1", agent="nova", **fields):
    ledger.do("request_permission", agent, id=id, **DEPLOY | fields)


def make_card(ledger, id="c1", creator="ben", **fields):
    """Gives the ids of the wakes that it made."""
    fields = {"room": "ops", "title": f"title of {id}", "assignee": "nova"} | fields
    return [each["id"] for each in ledger.do("create_card", creator, id=id, **fields)["wakes"]]


def start_card(ledger, id="c1", worker="nova", **fields):
    return ledger.do("start_card", worker, card=id, **{"holder": "session"} | fields)["epoch"]


def given_a_delivery(ledger, outcome=None, **window):
    """Wake k1, claimed as delivery d1."""
    open_window(ledger, **window)
    wake(ledger)
    claim(ledger)
    if outcome:
        report(ledger, outcome)


def state(ledger, kind, id):
    return ledger.get(f"/v1/{kind}/{id}")["state"]


def delivery_state(ledger, id="d1"):
    """Its state, or for a blocked one the reason."""
    delivery = ledger.get(f"/v1/deliveries/{id}")
    assert (delivery["state"] == "blocked") == (delivery["reason"] is not None)
    return delivery["reason"] or delivery["state"]


def lane(ledger, room="ops", agent="nova"):
    return next(each for each in ledger.get(f"/v1/agents/{agent}")["lanes"] if each["room"] == room)


def hold_of(facts, agent, room):
    return gate_of(facts, agent).hold(lane_facts(facts, agent, room))


def due(ledger, window="w", epoch=1, agent="nova"):
    return ledger.get(f"/v1/windows/{window}/due", agent, epoch=epoch)["rooms"]


def ids(listed):
    return [each["id"] for each in listed]


def recorded(ledger, type):
    """The events of one type, oldest first."""
    return [record.event for record in ledger.events() if type == record.event.TYPE]


def shown_to(ledger, kind):
    """Those of the team whose inbox holds an item of this kind."""
    return {who for who in ("ana", "ben", "cho", "vic", "eve", "nova", "orbit") if ledger.items(who, kind)}


def start_turn(ledger, id="t1", agent="nova", **fields):
    ledger.do("start_turn", agent, id=id, **{"room": "ops"} | fields)


def finish(ledger, outcome="done", id="t1", **fields):
    ledger.do("finish_turn", "nova", turn=id, outcome=outcome, **fields)


def given_a_turn(ledger, *, consumed=True, **claimed):
    """Turn t1 at window w serves delivery d1, which holds ben's message m1. Gives the wake's id."""
    open_window(ledger)
    woken = say(ledger, "m1", mentions=["nova"])["nova"]
    claim(ledger, **claimed)
    start_turn(ledger, delivery="d1", window="w", epoch=1, session="s1")
    if consumed:
        check(ledger, True)
    return woken


def given_a_stand_in(ledger, online=True):
    ledger.do("set_account", account="spare", kind="agent", owner="ana")
    ledger.do("set_member", room="ops", account="spare")
    set_policy(ledger, stand_in="spare")
    if online:
        open_window(ledger, "night", "spare")
