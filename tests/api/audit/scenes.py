"""Short ways to bring a wake of nova's to each of its results, by real commands."""

FOREVER = 10**8


def open_window(ledger, id="desk", **fields):
    return ledger.do("open_window", "nova", id=id, **{"lease": FOREVER, **fields})["epoch"]


def wake(ledger, id="w1", sender="ben", room="ops", text="look at the build"):
    ledger.do("request_wake", sender, id=id, room=room, agent="nova", text=text)


def claim(ledger, id="d1", window="desk", epoch=1):
    assert ledger.do("claim_wakes", "nova", id=id, window=window, epoch=epoch)["delivery"]


def report(ledger, outcome, delivery="d1", **fields):
    ledger.do("report_delivery", "nova", delivery=delivery, outcome=outcome, **fields)


def consume(ledger, delivery="d1", **fields):
    ledger.do("check_consumption", "nova", delivery=delivery, consumed=True, **fields)


def ask(ledger, id="p1", window="desk", room="ops"):
    asked = {"tool": "Bash", "input": {"command": "deploy --key hunter2"}, "window": window, "epoch": 1}
    ledger.do("request_permission", "nova", id=id, room=room, **asked)


def policy(ledger, **terms):
    ledger.do("set_agent_policy", "ana", agent="nova", **terms)


def join(ledger, room, *accounts):
    ledger.do("set_room", room=room)
    for account in accounts:
        ledger.do("set_member", room=room, account=account)


def in_flight(ledger, id="w1", delivery="d1", sender="ben"):
    open_window(ledger)
    wake(ledger, id, sender)
    claim(ledger, delivery)


def why(ledger, id="w1", actor="ana", **params):
    return ledger.get(f"/v1/wakes/{id}/why", actor, **params)


def types(answer):
    return [step["type"] for step in answer["timeline"]]
