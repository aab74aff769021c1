"""A morning in which every type of event happens at least once, with an item of each kind left open at its end."""

import time
from unittest.mock import patch

from ledger.contract.errors import Refusal
from ledger.contract.values import as_time
from ledger.domain.rules.pushes import EncryptedAddChannel, GiveNotice, PushTerms, ReportPush, SendResult, TryPush
from ledger.domain.rules.registry import RULES
from ledger.domain.rules.retention import EraseOldTexts, ErasePermissionInputs
from ledger.domain.rules.rule import SERVICE, Caller
from ledger.domain.state.pushes import PushQueued
from ledger.store.channel_keys import ChannelKeys
from ledger.store.writer import Writer
from projections.catalog import VIEWS
from projections.usage.budgets import BudgetJudge

NO_LONGER_WRITTEN = {"window.renewed", "wake.deferred"}
PEOPLE = ("ana", "ben", "梅")
CHANNEL_KEY = "the-key-of-the-frozen-samples-0123456789"
_DEPLOY = {"room": "ops", "tool": "Bash", "input": {"command": "make deploy"}}
_LONG = 10**7


class Story:
    def __init__(self, log, clock):
        self.clock, self.records = clock, []
        self.writer = Writer(log, VIEWS, self._heard, BudgetJudge())

    def _heard(self, changes):
        self.records += [change.record for change in changes.all] if changes else []

    def send(self, command):
        (outcome,) = self.writer.commit([(SERVICE, command)])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def do(self, name, actor=None, /, **fields):
        return self.send(RULES[name].command(actor=actor, **fields))

    def wait(self, seconds):
        for _ in range(seconds):
            self.clock.tick(1)
            self.writer.look()

    def ring(self, id, room="ops"):
        self.do("request_wake", "ben", id=id, room=room, agent="nova", text=f"wake {id}")
        self.claim(id, room)

    def claim(self, id, room="ops"):
        self.do("claim_wakes", "nova", id=id, window="w", epoch=1, room=room)

    def tell(self):
        for part in (self.team, self.windows, self.deliveries, self.permissions, self.cards, self.usage, self.pushes):
            part()
        for part in (self.turns, self.outages, self.money, self.platform, self.loose_ends):
            part()

    def team(self):
        for person in PEOPLE:
            self.do("set_account", account=person, kind="person", name=person.title())
        self.do("set_account", account="nova", kind="agent", owner="ana")
        for room in ("ops", "设计"):
            self.do("set_room", room=room, mentions_only=True)
            for account in (*PEOPLE, "nova"):
                self.do("set_member", room=room, account=account)
        self.do("set_member", room="ops", account="ben", can_approve=True)
        self.do("remove_member", room="ops", account="梅")
        self.do("issue_token", id="t1", account="nova")
        self.do("revoke_token", id="t1")
        self.do("redeem_sign_in_link", secret=self.do("issue_sign_in_link", account="ana").path.partition("#")[2])
        self.do("sign_out", account="ana")
        self.do("post_message", "ana", id="m1", room="ops", text="by mistake", mentions=["nova", "ben"])
        self.do("retract_message", "ana", message="m1")
        self.do("mark_read", "ben", room="ops")
        self.do("mute_room", "ben", room="设计", muted=True)
        self.do("set_agent_policy", agent="nova", overdue_after=10, backoff=0, allowed_senders=["ben", "梅"])
        for paused in (True, False):
            self.do("pause_all", paused=paused)

    def windows(self):
        self.do("open_window", "nova", id="brief", lease=2)
        self.do("open_window", "nova", id="w", kind="sentinel", lease=_LONG, consume_within=20)
        self.do("assign_window", agent="nova", window="w", revision=0)
        for n in range(20):  # enough for a snapshot
            self.do("set_room", room="ops", name=f"Ops {n}")
        self.clock.tick(60)
        self.wait(4)
        self.do("open_window", "nova", id="brief")
        self.do("close_window", "nova", window="brief", epoch=2)

    def deliveries(self):
        self.ring("d1")
        self.do("report_delivery", "nova", delivery="d1", outcome="refused", detail="not running")
        self.claim("d2")
        self.do("report_delivery", "nova", delivery="d2", outcome="uncertain")
        self.do("resolve_delivery", "ana", delivery="d2", action="resend")
        self.claim("d3")
        self.do("check_consumption", "nova", delivery="d2", consumed=True, evidence="marker seen")
        self.do("request_wake", "ben", id="behind", room="ops", agent="nova", text="one more")
        self.wait(11)
        self.do("finish_turn", "nova", delivery="d3", outcome="done")
        self.claim("d4")

    def permissions(self):
        self.do("request_permission", "nova", id="p1", window="w", epoch=1, **_DEPLOY)
        self.do("request_permission", "nova", id="p2", expires_in=5, **_DEPLOY)
        self.wait(21)
        self.send(ErasePermissionInputs(older_than=1))
        self.do("decide_permission", "ana", permission="p1", decision="approved", updated_input={"command": "ls"})
        self.do("finish_turn", "nova", delivery="d4", outcome="done")
        self.do("request_permission", "nova", id="p3", **_DEPLOY)
        self.do("withdraw_permission", "nova", permission="p3", terminal_answer="allowed")

    def cards(self):
        self.do("create_card", "ben", id="c1", room="ops", title="修复支付回调", assignee="nova")
        self.claim("d5")
        self.do("finish_turn", "nova", delivery="d5", outcome="done")
        self.wait(11)
        self.do("dismiss_card", "ben", card="c1")
        self.do("start_card", "nova", card="c1", holder="s1", lease=4, lost_after=2)
        self.wait(2)
        self.do("heartbeat_card", "nova", card="c1", epoch=1)
        self.do("create_card", "nova", id="c2", room="ops", title="Review it", assignee="ben", parent="c1")
        self.wait(3)
        self.do("cancel_card", "nova", card="c2")
        self.wait(5)
        self.do("record_card", card="mirrored", room="设计", title="On the board", state="working", assignee="nova")

    def usage(self):
        call = {"model": "claude-sonnet-4-5-20250929", "session": "s2", "input": 100, "output": 20_000}
        self.do("set_card_budget", "ben", card="c1", limit_usd="0.10")
        self.do("record_usage", "nova", id="u1", card="c1", cache_read=5000, cache_write_1h=700, **call)
        self.do("set_card_budget", "ben", card="c1", limit_usd="5")
        self.do("record_usage", "nova", id="u2", partial=True, **call | {"session": "s3"})
        with patch("ledger.domain.rules.cascades.WORK_AT_ONCE", 2):
            self.do("reassign_usage", "ana", agent="nova", session="s3", card="mirrored")
        self.do("record_usage", "nova", id="u3", **call | {"model": "unpriced"})

    def pushes(self):
        for person, id in (("ana", "phone"), ("梅", "tablet")):
            encrypted = ChannelKeys().encrypt(person, "ntfy://127.0.0.1/sample")
            self.send(EncryptedAddChannel(actor=person, id=id, url="", encrypted=encrypted))
        self.do("request_permission", "nova", id="p4", expires_in=_LONG, **_DEPLOY)
        terms, item = PushTerms(webhook=False, gap=0, remind_after=2), ("pending_permission/p4",)
        for results in ([SendResult("refused", 500), SendResult()], [SendResult("settled")]):
            self.send(
                GiveNotice(account="ana", seen=self.records[-1].position, standing=dict.fromkeys(item, 0), terms=terms)
            )
            assert isinstance(self.records[-1].event, PushQueued)
            push = self.records[-1].stream.partition("/")[2]
            for n, result in enumerate(results):
                self.send(TryPush(push=push, claim=f"try{n}"))
                self.send(ReportPush(push=push, claim=f"try{n}", result=result, told=item, retry_in=1))
                self.wait(2)
        self.do("set_channel_language", "ana", channel="phone", language="zh")
        self.do("remove_channel", "ana", channel="phone")
        self.send(GiveNotice(account="ana", seen=self.records[-1].position, standing={}, terms=terms))

    def orbit(self, name, **fields):
        return self.do(name, "orbit", **fields)

    def turn(self, id):
        self.do("post_message", "ben", id=id, room="lab", text=f"about {id}", mentions=["orbit"])
        self.orbit("claim_wakes", id=id, window="o", epoch=1)
        self.orbit("start_turn", id=id, room="lab", delivery=id, session="s5", title="试验", folder="/srv/lab")

    def turns(self):
        self.do("set_account", account="orbit", kind="agent", owner="ana")
        self.do("set_room", room="lab", mentions_only=True)
        for account in ("ana", "ben", "orbit"):
            self.do("set_member", room="lab", account=account)
        self.do("set_agent_policy", agent="orbit", quiet_after=2, answer_within=1, overdue_after=2, backoff=0)
        self.orbit("open_window", id="o", lease=_LONG)
        self.turn("t1")
        self.wait(3)
        self.do("dismiss_turn", "ben", turn="t1")
        self.orbit("report_turn", turn="t1")
        self.orbit("report_turn", turn="t1", at_host_prompt="Which account?")
        self.orbit("report_turn", turn="t1")
        self.orbit("request_permission", id="p5", turn="t1", **_DEPLOY | {"room": "lab"})
        self.wait(3)
        self.do("decide_permission", "ana", permission="p5", decision="denied", message="Not now")
        self.orbit("finish_turn", turn="t1", outcome="done", reply="It is done.")
        self.wait(2)
        self.do("post_reply", "ana", turn="t1")
        self.turn("t2")
        self.orbit("finish_turn", turn="t2", outcome="done")
        self.orbit("no_reply", delivery="t2")
        self.orbit("start_turn", id="t3", room="lab", session="s5")
        self.do("request_wake", "ben", id="joining", room="lab", agent="orbit", text="this too")
        self.orbit("claim_wakes", id="joining", window="o", epoch=1)
        self.orbit("report_turn", turn="t3", delivery="joining")
        self.do("stop_turn", "ana", turn="t3")
        self.wait(31)
        self.orbit("finish_turn", turn="t3", outcome="stopped")
        for id in ("t4", "t5"):
            self.orbit("start_turn", id=id, room="lab", session="s6")
            self.orbit("finish_turn", turn=id, outcome="done", reply="Shall I go on?", watched=True)
        self.orbit("report_turn", turn="t5", unwatched=True)
        self.orbit("end_session", session="s6")
        self.orbit("start_turn", id="t6", room="lab", lease=1)
        self.wait(2)

    def outages(self):
        self.turn("t7")
        self.orbit(
            "finish_turn",
            turn="t7",
            outcome="failed",
            cause="usage_limit",
            detail="Wait",
            retry_at=as_time(time.time() + 2),
        )
        self.do("request_wake", "ben", id="trial", room="lab", agent="orbit", text="try")
        self.wait(3)
        self.orbit("claim_wakes", id="trial", window="o", epoch=1)
        self.orbit("finish_turn", delivery="trial", outcome="done")
        self.do("set_account", account="spare", kind="agent", owner="ana")
        self.do("set_member", room="lab", account="spare")
        self.do("set_agent_policy", agent="spare", stand_in="orbit")
        self.do("open_window", "spare", id="spare", lease=2)
        self.do("post_message", "ben", id="m4", room="lab", text="anyone?", mentions=["spare"])
        self.wait(3)

    def money(self):
        call = {"model": "claude-opus-4-8", "session": "s5", "output": 17_000, "speed": "fast", "project": "lab"}
        self.do("set_agent_budget", "ana", agent="orbit", limit_usd="1", per="day", tz="Asia/Shanghai")
        self.orbit("record_usage", id="u4", **call)
        self.orbit("record_usage", id="u5", replaces=["u4"], web_searches=30, **call)
        self.do("set_agent_budget", "ana", agent="orbit", limit_usd="1.2", per="day", tz="Asia/Shanghai")
        self.orbit("record_usage", id="u6", unitemized=True, **call | {"output": 1})
        self.wait(1)
        self.do("record_card", card="c3", room="lab", title="Try", state="working", assignee="orbit", stalled="Waits")
        self.do("set_card_budget", "ana", card="c3", limit_usd="9")
        self.do("record_card", card="c3", room="lab", title="Try", state="working", assignee="orbit")
        self.orbit("record_usage", id="u7", model="unpriced", card="c3", input=5)
        self.do("dismiss_card", "ana", card="c3")
        for id in ("mine", "dropped"):
            self.do("schedule_report", "ana", id=id, tz="UTC")
        self.do("cancel_report", "ana", report="dropped")
        self.clock.tick(5 * 86400)
        self.wait(2)
        self.do("dismiss_item", "ana", item="weekly_report/mine")

    def platform(self):
        self.do("edit_message", "ben", message="m4", text="anyone at all?")
        self.do("mark_unread", "ana", room="lab")
        for number, room in enumerate(("lab", "nowhere"), 1):
            self.writer.commit(
                [(Caller(numbered=("outbox", number)), RULES["mark_read"].command(actor="ben", room=room))]
            )
        for state in ("queued", "cancelled"):
            self.do("record_card", card="c4", room="lab", title="Then this", state=state, assignee="orbit", wake=True)
        while self.send(EraseOldTexts(older_than=1)).more:
            pass
        self.do("set_account", account="gone", kind="person")
        encrypted = ChannelKeys().encrypt("gone", "ntfy://127.0.0.1/sample")
        self.send(EncryptedAddChannel(actor="gone", id="old", url="", label="Old phone", encrypted=encrypted))
        self.do("set_member", room="lab", account="gone", role="admin", can_approve=True)
        self.do("create_card", "gone", id="c5", room="lab", title="Hand over")
        self.do("start_card", "gone", card="c5", holder="desk")
        self.do("finish_card", "gone", card="c5", epoch=1, outcome="done", note="Goodbye")
        for id, agent in {"r1": "orbit", "r2": "nova"}.items():
            self.do("add_rule", "ana", id=id, agent=agent, tool="Bash", pattern="git diff", anyone=True)
        self.do("request_permission", "nova", id="p8", **_DEPLOY | {"input": {"command": "git diff"}})
        self.turn("t9")
        self.orbit("request_permission", id="p7", turn="t9", **_DEPLOY | {"room": "lab"})
        self.wait(3)
        for account in ("gone", "orbit"):
            self.do("deactivate_account", account=account)
            self.do("erase_account", account=account)
        self.do("set_room", room="lab", archived=True)
        self.do("erase_room", room="lab")
        self.do("deactivate_account", account="spare")
        self.do("set_account", account="spare", kind="agent", owner="ana", active=True)
        self.wait(1)

    def loose_ends(self):
        self.ring("d6", "设计")
        self.do("report_delivery", "nova", delivery="d6", outcome="accepted", route="reply", host_session="s4")
        self.do("check_consumption", "nova", delivery="d6", consumed=False, evidence="no marker")
        self.clock.tick(3600)
        self.wait(1)
        self.clock.tick(-3600)
        self.wait(22)
        self.do("post_message", "梅", id="m2", room="设计", text="请看一下新图标", mentions=["nova", "ben"])
        self.do("post_message", "ana", id="m3", room="ops", text="Lunch?")
        self.do("snooze_item", "ben", item="unread/ops", seconds=_LONG)
