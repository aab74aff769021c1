"""How `attention why`, `health` and `log` look in a terminal."""

import json
import shlex
from datetime import datetime

from rich import box
from rich.table import Table
from rich.text import Text

from api.audit.labels import LABELS
from api.audit.spans import span
from api.cli.shared import console, language, safe
from api.cli.times import local
from api.language import Words
from api.visible import visible
from ledger.contract.audit import AgentHealth, EventView, MessageWhy, WakeHealth, WakesAround, WakeWhy

_WAKE = Words("Wake {wake}: {sender} → {agent} in {room}, {made}", "唤醒 {wake}：{sender} → {agent}，{room}，{made}")
_MESSAGE = Words("Message {message} in {room}", "{room} 中的消息 {message}")
_REPLAYED = Words("As things stood at position {position}, {at}.", "以下是位置 {position}（{at}）时的情况。")
_NEXT = Words("Next: ", "下一步：")
_SETTLE = Words(
    "To settle it: attention resolve {delivery} <resend or dismiss>",
    "处理命令：attention resolve {delivery} <resend 或 dismiss>",
)
_TRUNCATED = Words(
    "Some earlier steps are left out. `attention log --id` shows them.",
    "部分较早的步骤已省略，可用 `attention log --id` 查看。",
)
_NO_AGENTS = Words("No agent was in the room, and none was mentioned.", "房间里当时没有智能体，消息也没有提及智能体。")
_OTHERS = Words("Other wakes around that time:", "该时间前后的其他唤醒：")
_MORE = Words("There are more. Narrow the search with --within.", "还有更多，可用 --within 缩小范围。")
_NONE_FOUND = Words(
    "No wake of {agent} was made between {since} and {until}. Look further with --within 12h. If a message was sent "
    "then, it did not wake {agent}: `attention why --message ID` says why.",
    "{since} 至 {until} 之间没有 {agent} 的唤醒。可用 --within 12h 扩大范围。"
    "若当时发过消息，则它没有唤醒 {agent}：`attention why --message ID` 会说明原因。",
)
_PERIOD = Words("Wake health, {since} to {until}", "唤醒健康度：{since} 至 {until}")
_HEALTH_COLUMNS = (
    Words("Wakes", "唤醒"),
    Words("Deliveries", "投递"),
    Words("Consumed", "消费率"),
    Words("Median", "中位数"),
    Words("95th", "P95"),
    Words("Turns saved", "节省回合"),
)
_AGENT = Words("Agent", "智能体")
_FAILURES = Words("Failures", "失败原因")
_HEALTH_NOTE = Words(
    "Times run from a wake to its consumption. Turns saved are against an alarm clock that rings every 5 minutes.",
    "耗时从唤醒算到消费。节省回合以每 5 分钟响一次的闹钟为基准。",
)
_NO_HEALTH = Words("There are no agents that you can see.", "没有你可以查看的智能体。")

_CALM = {"consumed": "green", "cancelled": "dim", "own_message": "dim"}
_ALARMING = ("uncertain", "unreported", "not_consumed", "turn_failed")
_ECHOES = {"wake.claimed": "delivery.claimed", "wake.blocked": "delivery.blocked", "wake.consumed": "delivery.consumed"}
_LONGEST_VALUE = 80


def _say(words: Words, style: str = "", **values: object) -> Text:
    return safe(words.say(language(), **values), style)


def _verdict(verdict: str, *, with_code: bool = True) -> Text:
    label = _say(LABELS[verdict], f"bold {'red' if verdict in _ALARMING else _CALM.get(verdict, 'yellow')}")
    return Text.assemble(label, (f" ({verdict})" if with_code else "", "dim"))


def _print_replayed(answer: WakeWhy | MessageWhy) -> None:
    console().print(_say(_REPLAYED, "italic", position=answer.position, at=local(answer.at)))


def _print_advice(summary: str, next_step: str) -> None:
    console().print(safe(summary))
    console().print(Text.assemble(_say(_NEXT, "bold"), safe(next_step)))


def print_wake(why: WakeWhy, *, replayed: bool = False) -> None:
    names = {"sender": why.sender_name, "agent": why.agent_name, "room": why.room_name}
    console().print(_say(_WAKE, "bold", wake=why.wake, made=local(why.made_at), **names))
    if why.text:
        console().print(Text.assemble("> ", safe(why.text, one_line=True), style="dim"))
    if replayed:
        _print_replayed(why)
    print_timeline(why)
    console().print(_verdict(why.verdict))
    _print_advice(why.summary, why.next_step)
    if why.delivery and why.state == "blocked" and not replayed:
        console().print(_say(_SETTLE, "dim", delivery=shlex.quote(why.delivery)), soft_wrap=True)


def print_timeline(why: WakeWhy) -> None:
    """Each step with the gap since the one before. What came before the wake is dim."""
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, justify="right", style="cyan")
    table.add_column(overflow="fold", max_width=16)
    table.add_column(overflow="fold")
    day, previous, begun = local(why.made_at, "%F"), None, False
    for step in why.timeline:
        if previous and _ECHOES.get(step.type) == previous.type:
            continue
        gap = f"+{span((step.at - previous.at).total_seconds(), language())}" if previous and begun else ""
        begun = begun or step.type == "wake.queued"
        when = local(step.at, "%H:%M:%S" if local(step.at, "%F") == day else "%m-%d %H:%M:%S")
        table.add_row(when, gap, safe(step.actor or ""), safe(step.detail), style=None if begun else "dim")
        previous = step
    console().print("", table, sep="\n")
    if why.truncated:
        console().print(_say(_TRUNCATED, "dim"))
    console().print()


def print_message(why: MessageWhy, *, replayed: bool) -> None:
    console().print(_say(_MESSAGE, "bold", message=why.message, room=why.room))
    if replayed:
        _print_replayed(why)
    if not why.agents:
        console().print(_say(_NO_AGENTS))
    for each in why.agents:
        console().print(Text.assemble("\n", safe(each.agent, "bold"), ": ", _verdict(each.verdict)))
        _print_advice(each.summary, each.next_step)
        if each.wake:
            console().print(safe(f"  attention why {shlex.quote(each.wake)}", "dim"), soft_wrap=True)


def print_others(found: WakesAround) -> None:
    if others := sorted(found.wakes[1:], key=lambda each: each.made_at):
        console().print(Text.assemble("\n", _say(_OTHERS, "bold")))
        for each in others:
            head = (local(each.made_at, "%H:%M:%S"), safe(each.wake), _verdict(each.verdict, with_code=False))
            line = Text("  ").join(Text.assemble(part) for part in head)
            line += safe(f"  {each.room_name}: {each.text}", "dim", one_line=True)
            console().print(line, no_wrap=True, overflow="ellipsis")
    if found.more:
        console().print(_say(_MORE, "dim"))


def print_none_found(agent: str, since: datetime, until: datetime) -> None:
    console().print(_say(_NONE_FOUND, agent=agent, since=local(since, "%F %R"), until=local(until, "%F %R %Z")))


def _figures(health: AgentHealth) -> list[str]:
    share, waits = health.consumed_share, (health.median_seconds, health.p95_seconds)
    return [
        f"{health.wakes:,}",
        f"{health.deliveries:,}",
        # Rounded down, so that only a clean record shows as 100%.
        "-" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%",
        *("-" if wait is None else span(wait, language()) for wait in waits),
        "-" if health.turns_saved is None else f"{health.turns_saved:,}",
    ]


def print_health(report: WakeHealth) -> None:
    console().print(_say(_PERIOD, "bold", since=local(report.since, "%F %R"), until=local(report.until, "%F %R")))
    if not report.agents:
        console().print(_say(_NO_HEALTH))
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(_say(_AGENT), overflow="fold")
    for heading in _HEALTH_COLUMNS:
        table.add_column(_say(heading), justify="right", no_wrap=True)
    for each in report.agents:
        table.add_row(safe(each.agent), *_figures(each))
    console().print(table)
    if failures := [(each.agent, *failure) for each in report.agents for failure in each.failures.items()]:
        console().print(_say(_FAILURES, "bold"))
        lines = Table.grid(padding=(0, 2))
        for agent, reason, count in failures:
            lines.add_row(safe(agent), f"{count:,}", _verdict(reason))
        console().print(lines, "", sep="\n")
    console().print(_say(_HEALTH_NOTE, "dim"))


def _field(name: str, value: object) -> str:
    plain = isinstance(value, str) and value.isprintable() and " " not in value
    text = str(value) if plain else json.dumps(value, ensure_ascii=False)
    return f"{name}={text if len(text) <= _LONGEST_VALUE else f'{text[:_LONGEST_VALUE]}…'}"


def print_event(event: EventView) -> None:
    """One plain line, which suits grep and is quick enough for a whole log."""
    fields = " ".join(_field(name, value) for name, value in event.data.items() if value not in (None, "", [], {}))
    line = f"{event.position:>7}  {local(event.at)}  {event.type:<24} {event.actor or '-':<10} {fields}"
    print(visible(line), flush=True)
