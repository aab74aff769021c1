"""A sample team's working week, in either language, for pictures of the panel."""

import random
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

LONG = 86400


class Both(NamedTuple):
    """Sample text, for a scene in either language."""

    en: str
    zh: str

    def say(self, language):
        return getattr(self, language)


PLAN = Both(
    "## Move invoices to the new schema\n\n1. Add `invoice_lines`, and write to both tables.\n"
    "2. Backfill in batches of **5,000**, outside office hours.\n3. Compare totals, then switch reads.\n\n"
    "Nothing is dropped until the totals match for a week.",
    "## 将发票迁移到新表结构\n\n1. 新增 `invoice_lines`，两张表同时写入。\n"
    "2. 在非工作时间分批回填，每批 **5,000** 行。\n3. 核对总额后再切换读取。\n\n总额连续一周一致之前，不删除任何数据。",
)
EDIT = {
    "file_path": "/srv/shop/checkout/retry.py",
    "old_string": "def charge(order):\n    for attempt in range(10):\n        gateway.charge(order)",
    "new_string": "def charge(order):\n    for attempt in range(3):\n        gateway.charge(order, key=order.id)",
}
CARDS = [
    ("checkout", None, "nova", "ops", "working", Both("Ship checkout v2", "上线新版结账流程")),
    ("retries", "checkout", "nova", "ops", "done", Both("Make payment retries safe", "让支付重试可安全重复")),
    ("load", "checkout", "nova", "ops", "working", Both("Load-test the order queue", "压测订单队列")),
    ("notes", "load", "mei", "ops", "queued", Both("Write up the results", "整理压测结论")),
    ("invoices", None, "atlas", "billing", "working", Both("Migrate invoices", "迁移发票数据")),
    ("tax", None, "atlas", "billing", "failed", Both("Update the tax tables", "更新税率表")),
]


class Scene:
    """`ledger` is an `InProcess` whose clock starts an hour ago."""

    def __init__(self, ledger, language):
        self.ledger, self.do, self.language = ledger, ledger.do, language

    def say(self, en, zh):
        return Both(en, zh).say(self.language)

    def play(self):
        for act in (self.team, self.work, self.usage, self.trouble, self.requests, self.chat):
            act()
            self.ledger.advance(240)

    def team(self):
        say = self.say
        for id, name in {"sam": say("Sam Sample", "示例·小森"), "mei": say("Mei Sample", "示例·小梅")}.items():
            self.do("set_account", account=id, kind="person", name=name)
        for id in ("nova", "atlas"):
            self.do("set_account", account=id, kind="agent", name=id.title(), owner="sam")
        rooms = {"ops": say("Operations", "运维"), "billing": say("Billing", "计费"), "design": say("Design", "设计")}
        for room, name in rooms.items():
            self.do("set_room", room=room, name=name, mentions_only=True)
            for person in ("sam", "mei"):
                self.do("set_member", room=room, account=person, can_approve=True)
        for agent, room in (("nova", "ops"), ("nova", "design"), ("atlas", "billing")):
            self.do("set_member", room=room, account=agent)
        self.do("open_window", "nova", id="nova-laptop", lease=LONG)
        self.do("open_window", "nova", id="nova-night", kind="sentinel", lease=LONG)
        self.do("open_window", "atlas", id="atlas-server", kind="sentinel", lease=LONG)
        self.do("assign_window", "sam", agent="nova", room="design", window="nova-night", revision=0)

    def work(self):
        for id, parent, assignee, room, state, title in CARDS:
            self.do("create_card", assignee, id=id, room=room, title=title.say(self.language), parent=parent)
            if state != "queued":
                epoch = self.do("start_card", assignee, card=id, holder=id, lease=LONG, lost_after=LONG)["epoch"]
            if state in ("done", "failed"):
                note = self.say("The source file has no rates for 2027.", "源文件里没有 2027 年的税率。")
                self.do("finish_card", assignee, card=id, epoch=epoch, outcome=state, note=note)
        self.do(
            "request_wake",
            "mei",
            id="w0",
            room="ops",
            agent="nova",
            text=self.say("Is staging up?", "预发环境正常吗？"),
        )
        self.do("claim_wakes", "nova", id="d0", window="nova-laptop", epoch=1)
        self.do("finish_turn", "nova", delivery="d0", outcome="done")

    def usage(self):
        chance, now = random.Random(4), datetime.fromtimestamp(time.time(), UTC)
        cards = [(id, assignee) for id, _, assignee, *_ in CARDS if assignee != "mei"] + [(None, "nova")]
        for n in range(260):
            card, agent = chance.choices(cards, [3, 5, 4, 5, 2, 1])[0]
            model = chance.choices(["claude-opus-4-1", "claude-sonnet-4-5", "gpt-5"], [2, 5, 2])[0]
            at = (now - timedelta(days=chance.uniform(0, 13))).isoformat()
            counts = {"input": 9000, "output": chance.randrange(14000), "cache_read": chance.randrange(190000)}
            self.do("record_usage", agent, id=f"u{n}", model=model, at=at, card=card, **counts)

    def trouble(self):
        self.do("set_card_budget", "sam", card="invoices", limit_usd="20")
        text = self.say("Roll back the canary if errors stay above 1%.", "如果错误率一直高于 1%，就回滚灰度版本。")
        self.do("request_wake", "sam", id="w1", room="ops", agent="nova", text=text)
        self.do("claim_wakes", "nova", id="d1", window="nova-laptop", epoch=1)
        self.do("report_delivery", "nova", delivery="d1", outcome="accepted", detail="200 delivered")
        self.ledger.advance(60)
        self.do("check_consumption", "nova", delivery="d1", consumed=False, evidence="not in the transcript")
        self.do("set_agent_policy", "sam", agent="atlas", paused=True)
        text = self.say("Send September's statements.", "把九月的对账单发出去。")
        self.do("request_wake", "mei", id="w2", room="billing", agent="atlas", text=text)
        self.ledger.advance(400)

    def requests(self):
        say = self.say
        options = [
            {
                "label": say("Tonight", "今晚"),
                "description": say("At 02:00, when traffic is lowest", "凌晨 2 点，流量最低"),
            },
            {"label": say("Monday", "周一"), "description": say("With someone on call", "届时有人值班")},
        ]
        question = {"question": say("When should the backfill run?", "什么时候开始回填？"), "options": options}
        command = {"command": "kubectl -n shop rollout restart deploy/checkout"}
        for id, agent, room, fields in [
            ("p1", "nova", "ops", {"tool": "Bash", "input": command, "card": "checkout", "cwd": "/srv/shop"}),
            ("p2", "nova", "ops", {"tool": "Edit", "input": EDIT, "cwd": "/srv/shop"}),
            (
                "p3",
                "atlas",
                "billing",
                {"tool": "AskUserQuestion", "kind": "question", "input": {"questions": [question]}},
            ),
            (
                "p4",
                "atlas",
                "billing",
                {"tool": "ExitPlanMode", "kind": "plan", "input": {"plan": PLAN.say(self.language)}},
            ),
        ]:
            self.do("request_permission", agent, id=id, room=room, expires_in=7200, **fields)
            self.ledger.advance(120)

    def chat(self):
        for n, (room, mentions, text) in enumerate([
            ("design", [], self.say("The new empty states are ready.", "新的空状态页面做好了。")),
            ("design", ["sam"], self.say("Can you look before Friday?", "周五之前能帮忙看一下吗？")),
            ("billing", [], self.say("September is closed.", "九月的账已经结了。")),
        ]):  # fmt: skip
            self.do("post_message", "mei", id=f"m{n}", room=room, text=text, mentions=mentions)
            self.ledger.advance(120)
