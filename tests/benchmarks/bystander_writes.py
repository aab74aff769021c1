"""Rows of the bystander benchmark in which the greedy account loads the writer."""

import time

from tests.benchmarks.workload import YEAR, command

LARGE_INPUT = {"content": "x" * 2_000_000}
DENSE_INPUT = {"content": [[]] * 199_990}


def wakes(count, text="go"):
    return (command("request_wake", id=f"w{n}", room="ops", agent="nova", text=text) for n in range(count))


def requests(count, input, **fields):
    fields |= {"room": "ops", "tool": "Write", "input": input}
    return (command("request_permission", id=f"p{n}", **fields) for n in range(count))


def calls(count, fields=lambda n: {}):
    """`count` commands of 1,000 calls each."""
    for start in range(0, count * 1000, 1000):
        made = [{"id": f"u{n}", "model": "claude-haiku-4-5", **fields(n)} for n in range(start, start + 1000)]
        yield command("record_calls", calls=made)


def cards(count, parent, title="card"):
    return (command("create_card", id=f"c{n}", room="ops", title=title, parent=parent(n)) for n in range(count))


def chain(count):
    return cards(count, lambda n: f"c{n - 1}" if n else None)


def family(count, title="card"):
    return cards(count, lambda n: "c0" if n else None, title)


def overdue_behind_a_delivery(greedy, count=5000):
    """A delivery in flight and 5,000 queued wakes, with overdue_after=0.25"""
    yield
    greedy.do("nova", "open_window", id="desk", lease=YEAR)
    greedy.do("ana", "request_wake", id="first", room="ops", agent="nova", text="go")
    greedy.do("nova", "claim_wakes", id="d1", window="desk", epoch=1)
    greedy.do("nova", "report_delivery", delivery="d1", outcome="accepted")
    greedy.do("ana", "set_agent_policy", agent="nova", overdue_after=0.25)
    greedy.pile("ana", wakes(count))
    time.sleep(8)


def more_overdue(greedy):
    """The same with 20,000, since a fast machine can just keep up with 5,000"""
    return overdue_behind_a_delivery(greedy, 20_000)


def many_windows(greedy):
    """20,000 open windows, then 1,000 wakes fall overdue"""
    yield
    greedy.pile("nova", (command("open_window", id=f"desk{n}", lease=YEAR) for n in range(20_000)))
    greedy.do("ana", "set_agent_policy", agent="nova", overdue_after=2)
    greedy.pile("ana", wakes(1000))
    time.sleep(6)


def batch_of_calls(greedy):
    """One batch of 300 record_calls of 1,000"""
    yield
    greedy.batch("nova", list(calls(300)))


def batch_of_mentions(greedy):
    """One batch of 140 posts of 10,000 mentions"""
    yield
    posts = [
        command("post_message", id=f"m{n}", room="ops", text="hi", mentions=[f"{n}-{k}" for k in range(10_000)])
        for n in range(140)
    ]
    greedy.batch("nova", posts)


def batch_of_claims(greedy):
    """One batch that repeats a claim of 200 wakes 1,000 times"""
    yield
    greedy.do("nova", "open_window", id="desk", lease=YEAR)
    greedy.pile("ana", wakes(200, "x" * 1300))
    greedy.batch("nova", [command("claim_wakes", id="d1", window="desk", epoch=1)] * 1000)


def deep_cards(greedy):
    """Usage on a budgeted chain of cards 10,000 deep"""
    yield
    depth = greedy.pile("ana", chain(10_000))
    greedy.pile("ana", (command("set_card_budget", card=f"c{n}", limit_usd="1000") for n in range(depth)))
    for n in range(3):
        greedy.do("nova", "record_usage", id=f"u{n}", model="claude-haiku-4-5", card=f"c{depth - 1}", input=1000)


def reassign_nothing(greedy):
    """reassign_usage on a session of 200,000 calls, matching none"""
    greedy.prepare([command("create_card", "ana", id="c0", room="ops", title="card")])
    for each in calls(200, lambda n: {"session": "long"}):
        greedy.prepare([each | {"actor": "nova"}])
    yield
    greedy.do("ana", "reassign_usage", agent="nova", session="long", card="c0", until="2001-01-01T00:00:00Z")


def close_window_of_large_requests(greedy):
    """300 requests of 2 MB, then close_window"""
    yield
    greedy.do("nova", "open_window", id="desk", lease=YEAR)
    greedy.pile("nova", requests(300, LARGE_INPUT, window="desk", epoch=1), at_once=7)
    greedy.do("nova", "close_window", window="desk", epoch=1)


def dense_requests(greedy):
    """20 requests at once, each of 200,000 empty lists"""
    header = greedy.bearer("nova")
    sent = [greedy.raw("/v1/batch", header, {"commands": [each]}) for each in requests(20, DENSE_INPUT)]
    yield
    greedy.flood(sent, 40)


def remove_agent(greedy):
    """Removing an agent with 44,000 wakes"""
    yield
    greedy.pile("ana", wakes(44_000))
    greedy.prepare([command("remove_member", room="ops", account="nova")])


def cancel_cards(greedy):
    """Cancelling 5,000 cards"""
    yield
    greedy.pile("ana", family(5000))
    greedy.do("ana", "cancel_card", card="c0")


def first_channel(greedy):
    """The first add_channel, which loads Apprise"""
    yield
    # Apprise is loaded to read the URL, which is then refused, since the operator has not allowed its host.
    greedy.do("ana", "add_channel", id="phone", url=f"ntfy://127.0.0.1:{greedy.server.port}/topic")


ROWS = (
    overdue_behind_a_delivery, more_overdue, many_windows, batch_of_calls, batch_of_mentions, batch_of_claims,
    deep_cards, reassign_nothing, close_window_of_large_requests, dense_requests, remove_agent, cancel_cards,
    first_channel,
)  # fmt: skip
