"""A sample team's morning, told in real commands. Timers are set short, so that real deadlines pass in a second."""

import time
from decimal import Decimal
from typing import Any

from ledger.client import Client, reads, usage
from ledger.contract.agents import SetAgentBudget, SetAgentPolicy
from ledger.contract.cards import CreateCard, FinishCard, StartCard
from ledger.contract.directory import SetAccount, SetMember, SetRoom
from ledger.contract.messages import PostMessage
from ledger.contract.permissions import RequestPermission
from ledger.contract.turns import StartTurn
from ledger.contract.usage import ModelCall, RecordCalls
from ledger.contract.wakes import CheckConsumption, ClaimWakes, FinishTurn, ReportDelivery
from ledger.contract.windows import OpenWindow

PERSON = "ana"
STUCK_DELIVERY = "release-notes"
UNANSWERED_TURN, RUNNING_TURN = "count", "move"
WINDOW = "nova-desktop"

_PEOPLE = {PERSON: "Ana", "ben": "Ben", "lin": "小林"}
_AGENTS = {"nova": "Nova", "orbit": "Orbit", "moyu": "墨鱼"}
_ROOMS = {
    "ops": ("Ops", [PERSON, "ben", "nova"]),
    "billing": ("Billing", [PERSON, "ben", "orbit"]),
    "design": ("产品设计", [PERSON, "lin", "moyu"]),
}
_A_YEAR = 365 * 86400
_A_MOMENT = 1.0
_SHARE_SPENT = Decimal("0.85")


def tell(service: Client) -> None:
    """Returns once the inbox holds each kind of item but Monday's report, and what is queued is overdue."""
    _gather_the_team(service)
    _a_delivery_that_nobody_consumes(service)
    _work_on_cards(service)
    _turns_that_need_you(service)
    _spend_tokens(service)
    _requests_for_a_decision(service)
    _talk(service)
    for inbox in service.acting_as(PERSON).stream(reads.inbox_stream()):
        if all(inbox.counts.model_dump(exclude={"weekly_report"}).values()) and any(
            item.overdue for item in inbox.items
        ):
            return


def _gather_the_team(service: Client) -> None:
    for id, name in _PEOPLE.items():
        service.send(SetAccount(account=id, kind="person", name=name))
    for id, name in _AGENTS.items():
        service.send(SetAccount(account=id, kind="agent", name=name, owner=PERSON))
        service.send(SetAgentPolicy(agent=id, overdue_after=_A_MOMENT, answer_within=0, quiet_after=_A_YEAR))
    for id, (name, members) in _ROOMS.items():
        service.send(SetRoom(room=id, name=name, mentions_only=True))
        for member in members:
            service.send(SetMember(room=id, account=member))


def _a_delivery_that_nobody_consumes(service: Client) -> None:
    """The host says "delivered", and parks the message in a conversation that no turn ever reads."""
    nova, delivery = service.acting_as("nova"), STUCK_DELIVERY
    epoch = nova.send(OpenWindow(id=WINDOW, lease=_A_YEAR, consume_within=_A_MOMENT)).epoch
    ask = "@Nova please write the release notes for 2.4"
    service.send(PostMessage(actor=PERSON, id="ask-for-notes", room="ops", text=ask, mentions=("nova",)))
    nova.send(ClaimWakes(id=delivery, window=WINDOW, epoch=epoch))
    answer = '200 {"delivered": true}'
    nova.send(
        ReportDelivery(
            delivery=delivery, outcome="accepted", route="live_reply", detail=answer, host_session="sample-desktop"
        )
    )
    for evidence in ("The message is not in the conversation's replay.", "The host is idle, and started no turn."):
        time.sleep(_A_MOMENT / 5)
        nova.send(CheckConsumption(delivery=delivery, consumed=False, evidence=evidence))


def _work_on_cards(service: Client) -> None:
    orbit = service.acting_as("orbit")
    window = orbit.send(OpenWindow(id="orbit-server", kind="sentinel", lease=_A_YEAR)).epoch
    title = "Move invoices to the new schema"
    service.send(CreateCard(actor=PERSON, id="invoices", room="billing", title=title, assignee="orbit"))
    orbit.send(ClaimWakes(id="start-invoices", window="orbit-server", epoch=window))
    orbit.send(ReportDelivery(delivery="start-invoices", outcome="accepted", route="sdk"))
    orbit.send(StartCard(card="invoices", holder="sample-main", lease=_A_YEAR, lost_after=_A_YEAR))
    for id, title in {"migration": "Write the migration", "backfill": "Backfill last year's invoices"}.items():
        orbit.send(CreateCard(id=id, room="billing", title=title, assignee="orbit", parent="invoices"))
    epoch = orbit.send(StartCard(card="migration", holder="sample-migration")).epoch
    orbit.send(FinishCard(card="migration", epoch=epoch, outcome="done"))
    # No heartbeat follows.
    orbit.send(StartCard(card="backfill", holder="sample-backfill", lease=_A_YEAR, lost_after=_A_MOMENT / 2))
    orbit.send(FinishTurn(delivery="start-invoices", outcome="done"))


def _turns_that_need_you(service: Client) -> None:
    orbit, moyu = service.acting_as("orbit"), service.acting_as("moyu")
    service.send(CreateCard(actor="orbit", id="sign", room="billing", title="Sign the build", assignee=PERSON))

    ask = "@Orbit how many invoices are left?"
    service.send(PostMessage(actor="ben", id="how-many", room="billing", text=ask, mentions=("orbit",)))
    orbit.send(ClaimWakes(id="count-invoices", window="orbit-server", epoch=1))
    orbit.send(StartTurn(id=UNANSWERED_TURN, room="billing", delivery="count-invoices"))
    orbit.send(FinishTurn(turn=UNANSWERED_TURN, outcome="done", reply="1,204 are left, all from last year."))

    where: dict[str, Any] = {"folder": "/srv/billing", "branch": "new-schema"}
    orbit.send(
        StartTurn(id="tests", room="billing", session="sample-terminal", title="Mend the failing tests", **where)
    )
    orbit.send(FinishTurn(turn="tests", outcome="done", reply="All pass. Shall I also migrate the database?"))
    orbit.send(StartTurn(id=RUNNING_TURN, room="billing", session="sample-main", title="Move the invoices", **where))

    moyu.send(StartTurn(id="logo", room="design", session="sample-design", title="整理图标"))
    moyu.send(FinishTurn(turn="logo", outcome="failed", cause="billing", detail="Credit balance is too low"))


def _spend_tokens(service: Client) -> None:
    work = [
        ("orbit", "invoices", "claude-opus-4-7", 6),
        ("orbit", "migration", "claude-sonnet-4-5", 24),
        ("orbit", "backfill", "claude-haiku-4-5", 40),
        ("moyu", None, "claude-sonnet-4-5", 5),
    ]
    for agent, card, model, turns in work:
        calls = [
            # Each call reads back from the cache what those before it wrote.
            ModelCall(
                id=f"{card or agent}-{n}",
                model=model,
                card=card,
                input=40,
                output=700,
                cache_read=12_000 + 2_500 * n,
                cache_write_5m=2_500,
            )
            for n in range(turns)
        ]
        service.send(RecordCalls(actor=agent, calls=calls))
    spent = service.read(usage.report(by="agent")).rows[0].total.cost
    service.send(SetAgentBudget(actor=PERSON, agent="orbit", limit_usd=f"{spent / _SHARE_SPENT:.2f}", per="month"))


def _requests_for_a_decision(service: Client) -> None:
    command = {"command": "make deploy ENV=staging", "description": "Deploy the migration to staging"}
    service.send(
        RequestPermission(actor="orbit", id="deploy", room="billing", tool="Bash", input=command, cwd="/srv/billing")
    )
    options = [{"label": "深色", "description": "与桌面端一致"}, {"label": "浅色", "description": "与官网一致"}]
    question = {"question": "新的收件箱默认用哪种主题？", "header": "主题", "options": options, "multiSelect": False}
    service.send(
        RequestPermission(
            actor="moyu",
            id="theme",
            room="design",
            kind="question",
            tool="AskUserQuestion",
            input={"questions": [question]},
        )
    )
    plan = {"plan": "Retire the old invoice table\n\n1. Stop writes to it.\n2. Keep a dump.\n3. Drop it in a week."}
    service.send(
        RequestPermission(actor="orbit", id="retire", room="billing", kind="plan", tool="ExitPlanMode", input=plan)
    )


def _talk(service: Client) -> None:
    lines = [
        ("icons", "lin", "design", "@墨鱼 请把图标导出成 SVG", ("moyu",)),
        ("review", "lin", "design", "@Ana 新版首页的设计稿好了，下午能看一下吗？", (PERSON,)),
        ("nudge", "ben", "ops", "@Nova are the notes ready?", ("nova",)),
        ("freeze", "ben", "ops", "Reminder: the code freeze is at five.", ()),
    ]
    for id, author, room, text, mentions in lines:
        service.send(PostMessage(actor=author, id=id, room=room, text=text, mentions=mentions))
