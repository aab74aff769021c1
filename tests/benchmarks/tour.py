"""One round of every command and read, on a ledger that holds the workload's directory."""

import secrets
import time
from datetime import UTC, datetime

from tests.benchmarks.workload import AGENTS, MODELS, TEXTS, YEAR, people_in


def tour(watch, n, push_address):
    """`n` picks the room. Trial pushes go to an ntfy receiver at `push_address`."""
    id, room, agent, owner, person = secrets.token_hex(8), f"r{n}", f"a{n % AGENTS}", f"p{n % AGENTS}", people_in(n)[1]
    window = {"window": f"w{n % AGENTS}", "epoch": 1}
    _directory(watch, id, room)
    _windows(watch, id, agent)
    _messages(watch, id, room, person)
    _deliveries(watch, id, room, agent, person, window)
    _permissions(watch, id, room, agent, owner, window)
    _cards(watch, id, room, agent, person)
    _usage(watch, id, agent, person)
    _turns(watch, f"{id}-turn", room, agent, owner, window)
    _rules(watch, id, agent, owner)
    _answers(watch, id, room, agent, owner, window)
    _budgets(watch, f"{id}-budget", owner)
    _endings(watch, f"{id}-ending", owner)
    _sessions_and_channels(watch, id, person, push_address)
    _lists(watch, room, agent, person)


def _directory(watch, id, room):
    watch.do("set_account", account=id, kind="person")
    watch.do("set_room", room=id)
    watch.do("set_member", room=room, account=id)
    token = watch.do("issue_token", id=id, account=id)["token"]
    watch.get("/v1/me", token=token)
    watch.do("revoke_token", id=id)
    watch.do("remove_member", room=room, account=id)
    watch.do("pause_all", paused=True)
    watch.do("pause_all", paused=False)


def _windows(watch, id, agent):
    watch.do("open_window", agent, id=id)
    watch.do("renew_window", agent, window=id, epoch=1)
    assignments = watch.get("/v1/agents/{}", agent)["assignments"]
    watch.do("assign_window", agent=agent, window=None, revision=assignments[0]["revision"] if assignments else 0)
    watch.do("close_window", agent, window=id, epoch=1)
    watch.do("set_agent_policy", agent=agent, backoff=secrets.randbelow(1000) / 100)


def _messages(watch, id, room, person):
    watch.do("post_message", person, id=id, room=room, text=TEXTS[0])
    watch.get("/v1/inbox?actor=reader")
    for muted in (True, False):
        watch.do("mute_room", "reader", room=room, muted=muted)
    for seconds in (60, 0):
        watch.do("snooze_item", "reader", item=f"unread/{room}", seconds=seconds)
    watch.do("mark_read", people_in(int(room[1:]))[2], room=room)
    watch.do("retract_message", person, message=id)


def _deliveries(watch, id, room, agent, person, window):
    watch.do("request_wake", person, id=id, room=room, agent=agent, text=TEXTS[1])
    watch.get("/v1/inbox?actor={}", f"p{agent[1:]}", label="GET /v1/inbox of an owner with a queued wake")
    watch.do("cancel_wake", person, wake=id)
    post = {"id": f"{id}-mention", "room": room, "text": TEXTS[2], "mentions": [agent]}
    wake = watch.do("post_message", person, **post, label="post_message with a mention")["wakes"][0]["id"]
    watch.get("/v1/windows/{}/due?epoch=1", window["window"])
    watch.do("claim_wakes", agent, id=f"{id}-first", **window)
    watch.do("report_delivery", agent, delivery=f"{id}-first", outcome="uncertain")
    watch.do("resolve_delivery", delivery=f"{id}-first", action="resend")
    watch.do("claim_wakes", agent, id=id, **window)
    watch.do("report_delivery", agent, delivery=id, outcome="accepted")
    watch.do("check_consumption", agent, delivery=id, consumed=True)
    watch.do("finish_turn", agent, delivery=id, outcome="done")
    watch.get("/v1/wakes/{}", wake)
    watch.get("/v1/deliveries/{}", id)
    position = watch.get("/v1/wakes/{}/why", wake)["timeline"][-2]["position"]
    watch.get("/v1/wakes/{}/why?at={}", wake, position)
    watch.get("/v1/messages/{}/why", post["id"])
    watch.get("/v1/agents/{}/why?around={}", agent, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    watch.get("/v1/events?after={}", position // 2)
    watch.get("/v1/reports/health")


def _permissions(watch, id, room, agent, owner, window):
    for each in (id, f"{id}-2"):
        watch.do("request_permission", agent, id=each, room=room, tool="Bash", input={"command": "ls"}, **window)
    watch.get("/v1/permissions/{}", id)
    watch.do("decide_permission", owner, permission=id, decision="approved")
    watch.do("withdraw_permission", agent, permission=f"{id}-2")


def _cards(watch, id, room, agent, person):
    watch.do("record_card", card=f"{id}-mirror", room=room, title=TEXTS[0], state="working", assignee=agent)
    watch.do("create_card", person, id=id, room=room, title=TEXTS[0])
    watch.do("assign_card", person, card=id, assignee=agent)
    watch.do("start_card", agent, card=id, holder=id, lease=YEAR)
    watch.do("heartbeat_card", agent, card=id, epoch=1)
    watch.do("create_card", agent, id=f"{id}-sub", room=room, title=TEXTS[0], parent=id)
    watch.get("/v1/cards/{}", id)
    watch.get("/v1/cards/{}/gate?actor={}", id, agent)
    watch.do("cancel_card", agent, card=f"{id}-sub")
    watch.do("finish_card", agent, card=id, epoch=1, outcome="failed")
    watch.do("dismiss_card", person, card=id)


def _usage(watch, id, agent, person):
    call = {"model": MODELS[0], "session": id, "input": 10, "output": 500}
    watch.do("set_card_budget", card=f"{id}-mirror", limit_usd="100")
    watch.do("record_usage", agent, id=id, card=f"{id}-mirror", **call)
    watch.do("record_calls", agent, calls=[call | {"id": f"{id}-{n}"} for n in range(10)])
    watch.do("reassign_usage", agent=agent, session=id, card=id)
    watch.get("/v1/usage/{}", id)
    watch.get("/v1/reports/weekly?tz=Asia/Shanghai")
    watch.get("/v1/reports/weekly?format=csv&actor={}", person)


def _turns(watch, id, room, agent, owner, window):
    watch.do("start_turn", agent, id=id, room=room, session=id, title=TEXTS[0], **window)
    watch.do("report_turn", agent, turn=id)
    watch.get("/v1/agents/{}/sessions", agent)
    watch.do("stop_turn", owner, turn=id)
    watch.do("finish_turn", agent, turn=id, outcome="stopped", reply=TEXTS[2], label="finish_turn with a reply")
    watch.get("/v1/turns/{}", id)
    watch.get("/v1/turns?actor={}", owner)
    watch.do("end_session", agent, session=id)
    watch.do("resume_agent", agent=agent)


def _rules(watch, id, agent, owner):
    terms = {"agent": agent, "tool": "Bash", "pattern": "make deploy"}
    watch.call("POST /v1/rules/try", "/v1/rules/try", terms | {"actor": owner, "anyone": True})
    watch.get("/v1/agents/{}/suggested_rules", agent)
    watch.get("/v1/permissions/{}/rules", id)
    watch.do("add_rule", owner, id=id, **terms)
    watch.get("/v1/rules?actor={}", owner)
    watch.do("remove_rule", rule=id)
    watch.get("/v1/cards/{}/time", id)
    watch.get("/v1/reports/weekly?time=true")
    watch.get("/v1/reports/usage?by=month")


def _answers(watch, id, room, agent, owner, window):
    """Three turns that post nothing."""
    watch.do("set_agent_policy", agent=agent, answer_within=0)
    for command, actor, field in (
        ("no_reply", agent, "delivery"),
        ("post_reply", owner, "turn"),
        ("dismiss_turn", owner, "turn"),
    ):
        each = f"{id}-{command}"
        mention = {"room": room, "text": TEXTS[0], "mentions": [agent], "label": "post_message with a mention"}
        watch.do("post_message", people_in(int(room[1:]))[1], id=each, **mention)
        watch.do("claim_wakes", agent, id=each, room=room, **window)
        watch.do("start_turn", agent, id=each, room=room, delivery=each, **window)
        watch.do("finish_turn", agent, turn=each, outcome="done", reply=TEXTS[2], label="finish_turn with a reply")
        time.sleep(0.02)  # for the turn's deadline, after which the idle server clears its journal of erased text
        watch.do(command, actor, **{field: each})
    watch.do("set_agent_policy", agent=agent, answer_within=60)


def _budgets(watch, id, owner):
    watch.do("set_agent_budget", agent=f"a{owner[1:]}", limit_usd="1000000", per="month")
    watch.do("set_agent_budget", agent=f"a{owner[1:]}", limit_usd=None, label="set_agent_budget to none")
    watch.do("set_account", account=id, kind="agent", owner=owner)
    watch.do("set_agent_budget", agent=id, limit_usd="1", per="day", label="set_agent_budget of a new agent")
    watch.do("record_usage", id, id=id, model=MODELS[0], output=60_000, label="record_usage near a budget")
    watch.do("dismiss_item", owner, item=f"near_budget/{id}")
    watch.do("deactivate_account", account=id)
    watch.do("schedule_report", owner, id=id, tz="Asia/Shanghai")
    watch.get("/v1/reports/schedules?actor={}", owner)
    watch.do("cancel_report", owner, report=id)


def erasures(watch):
    """Each reads the whole log, however little there is to erase."""
    _endings(watch, id := secrets.token_hex(8), "p0")
    watch.do("erase_room", room=id)
    watch.do("erase_account", account=id)


def _endings(watch, id, person):
    watch.do("set_account", account=id, kind="person")
    watch.do("set_room", room=id)
    watch.do("set_member", room=id, account=person)
    watch.do("post_message", person, id=id, room=id, text=TEXTS[0])
    watch.do("edit_message", person, message=id, text=TEXTS[1])
    watch.do("mark_unread", person, room=id)
    watch.do("set_room", room=id, archived=True, label="set_room to archive it")
    watch.do("deactivate_account", account=id)


def _sessions_and_channels(watch, id, person, push_address):
    link = watch.do("issue_sign_in_link", account=person)
    watch.do("redeem_sign_in_link", secret=link["path"].partition("#")[2])
    watch.do("sign_out", account=person)
    watch.do("add_channel", person, id=id, url=f"ntfy://{push_address}/topic")
    watch.do("set_channel_language", person, channel=id, language="zh")
    watch.do("test_channel", person, channel=id)
    watch.get("/v1/channels?actor={}", person)
    watch.do("remove_channel", person, channel=id)


def _lists(watch, room, agent, person):
    for name, state in (
        ("wakes", "blocked"),
        ("deliveries", "accepted"),
        ("permissions", "pending"),
        ("cards", "queued"),
    ):
        watch.get(f"/v1/{name}")
        watch.get(f"/v1/{name}?actor=reader")
        watch.get(f"/v1/{name}?state={state}")
        watch.get(f"/v1/{name}?agent={{0}}&actor={{0}}&state={state}", agent)
        watch.get(f"/v1/{name}?room={{}}&actor={{}}", room, person)
        watch.get(f"/v1/{name}?until=2020-01-01T00:00:00Z")
    watch.get("/v1/rooms?actor=reader")
    watch.get("/v1/rooms/{}", room)
    watch.get("/v1/rooms/{}/messages", room)
    watch.get("/v1/snoozes?actor={}", person)
    for name in ("agents", "accounts", "tokens", "sources/outbox"):
        watch.get(f"/v1/{name}")
    watch.get("/metrics")
