"""How `attention why`, `health` and `log` look in a terminal."""

import json
import shlex
from datetime import datetime

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from api.audit.spans import span
from api.cli.shared import console, language, safe
from api.cli.times import local
from api.locale import Words
from api.locale.verdicts import ALARMING, LABELS, UNWOKEN
from api.reports import figures, time_spent
from api.visible import visible
from ledger.contract.audit import AgentHealth, EventView, MessageWhy, WakeHealth, WakesAround, WakeWhy
from ledger.contract.cards import CardView
from ledger.contract.reports import CardTime

_WAKE = Words("Wake {wake}: {sender} → {agent} in {room}, {made}")
_MESSAGE = Words("Message {message} in {room}")
_REPLAYED = Words("As things stood at position {position}, {at}.")
_NEXT = Words("Next: ")
_SETTLE = Words("To settle it: attention resolve {delivery} <resend or dismiss>")
_TRUNCATED = Words("Some earlier steps are left out. `attention log --id` shows them.")
_NO_AGENTS = Words("No agent was in the room, and none was mentioned.")
_OTHERS = Words("Other wakes around that time:")
_MORE = Words("There are more. Narrow the search with --within.")
_NONE_FOUND = Words(
    "No wake of {agent} was made between {since} and {until}. Look further with --within 12h. If a message was sent "
    "then, it did not wake {agent}: `attention why --message ID` says why."
)
_CARD = Words("It has taken {time}, and cost {cost}.")
_PERIOD = Words("Wake health, {since} to {until}")
_HEALTH_COLUMNS = (
    Words("Wakes"),
    Words("Deliveries"),
    Words.within("share", "Consumed"),
    Words("Median"),
    Words("95th"),
    Words.within("share", "Answered"),
    Words("To answer"),
    Words("Turns saved"),
)
_AGENT = Words("Agent")
_FAILURES = Words("Failures")
_HEALTH_NOTE = Words(
    "Median and 95th run from a wake to its consumption. Answered is of people's messages, with the median time to "
    "the answer. Turns saved are against an alarm clock that rings every 5 minutes."
)
_NO_HEALTH = Words("There are no agents that you can see.")

_CALM = {"consumed": "green", "working": "green", "cancelled": "dim", "own_message": "dim"}
_ECHOES = {"wake.claimed": "delivery.claimed", "wake.blocked": "delivery.blocked", "wake.consumed": "delivery.consumed"}
_LONGEST_VALUE = 80


def _say(words: Words, style: str = "", **values: object) -> Text:
    return safe(words.say(language(), **values), style)


def _verdict(verdict: str, *, with_code: bool = True, woken: bool = True) -> Text:
    colour = "red" if woken and verdict in ALARMING else _CALM.get(verdict, "yellow")
    label = _say((LABELS if woken else UNWOKEN).get(verdict, Words(verdict)), f"bold {colour}")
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
        console().print(
            Text.assemble("\n", safe(each.agent, "bold"), ": ", _verdict(each.verdict, woken=each.wake is not None))
        )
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


def _percent(share: float | None) -> str:
    """Rounded down, so that only a clean record shows as 100%."""
    return "-" if share is None else f"{int(share * 1000 + 1e-9) / 10:g}%"


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else span(seconds, language())


def _figures(health: AgentHealth) -> list[str]:
    return [
        f"{health.wakes:,}",
        f"{health.deliveries:,}",
        _percent(health.consumed_share),
        _time(health.median_seconds),
        _time(health.p95_seconds),
        _percent(health.answered_share),
        _time(health.median_answer_seconds),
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
        table.add_column(_say(heading), justify="right")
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


def print_card(card: CardView, time: CardTime) -> None:
    whole = sum(time.seconds.values())
    console().print(safe(card.title[:200], "bold", one_line=True))
    console().print(_say(_CARD, time=span(whole, language()), cost=figures.money(time.cost, language())))
    table = Table.grid(padding=(0, 2))
    for words, seconds in time_spent.longest_first(time.seconds):
        table.add_row(words.say(language()), span(seconds, language()), f"{seconds / whole:4.0%}")
    console().print(Padding.indent(table, 2))
    if time.approximate:
        console().print(_say(time_spent.APPROXIMATE, "dim"))
