"""Sessions and turns in a terminal."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from rich.text import Text

from api.audit.spans import span
from api.cli.shared import console, language, safe
from api.cli.times import local
from api.locale import Words
from api.locale.verdicts import ALARMING, CAUSES, LABELS, SESSION_STATES
from ledger.contract.agents import AgentView
from ledger.contract.turns import Sessions, SessionView, TurnView

_NO_AGENTS = Words("You own no agents. Run `attention init` in a project.")
_NO_SESSIONS = Words("No session is open.")
_MORE = Words("Only the newest are shown.")
_UNAVAILABLE = Words("{cause}, next try {time}")
_ONLINE, _QUEUED = Words("Online"), Words("{n} queued")
_FOR = Words("{state} for {time}")
_TURN = Words("Turn {id} of {agent}, in {room}: {state}")
_TEXTS = {
    "title": Words("Session"),
    "folder": Words("Folder"),
    "at_host_prompt": Words("On its screen"),
    "detail": Words("Host said"),
    "reply": Words("Its last text, which only you can see"),
}


def _label(labels: dict[str, Words], code: str) -> str:
    return labels.get(code, Words(code)).say(language())


def _about(agent: AgentView) -> Iterator[str]:
    if agent.policy.paused or agent.all_paused:
        yield _label(LABELS, "paused")
    if lost := agent.unavailable:
        yield _UNAVAILABLE.say(language(), cause=_label(CAUSES, lost.cause), time=local(lost.retry_at, "%m-%d %H:%M"))
    yield _ONLINE.say(language()) if any(each.online for each in agent.windows) else _label(LABELS, "no_window")
    if queued := sum(lane.queued for lane in agent.lanes):
        yield _QUEUED.say(language(), n=queued)


def _session(each: SessionView) -> Iterator[Text]:
    colour = "red" if each.state in ALARMING else {"working": "green", "idle": "dim"}.get(each.state, "yellow")
    lasted = span(max(1, (datetime.now(UTC) - each.since).total_seconds() // 1), language())
    state = _FOR.say(language(), state=_label(SESSION_STATES, each.state), time=lasted)
    yield Text.assemble("  ", safe(each.title or each.room_name, one_line=True), "  ", safe(state, colour))
    if each.folder:
        yield safe(f"    {each.folder}" + (f" ({each.branch})" if each.branch else ""), "dim", one_line=True)
    if each.state not in ("idle", "failed", "interrupted", "stopping"):
        yield safe(f"    attention stop {shlex.quote(each.turn)}", "cyan")


def print_status(agents: Sequence[tuple[AgentView, Sessions]]) -> None:
    lines = [] if agents else [safe(_NO_AGENTS.say(language()))]
    for agent, listed in agents:
        lines.append(
            Text.assemble(safe(agent.name, "bold", one_line=True), "  ", safe(", ".join(_about(agent)), "dim"))
        )
        lines += [line for each in listed.sessions for line in _session(each)]
        if listed.more or not listed.sessions:
            lines.append(safe(f"  {(_MORE if listed.more else _NO_SESSIONS).say(language())}", "dim"))
    console().print(Text("\n").join(lines), soft_wrap=True)


def print_turn(turn: TurnView) -> None:
    state = f"{turn.state} ({turn.stalled})" if turn.stalled not in (None, turn.state) else turn.state
    console().print(safe(_TURN.say(language(), id=turn.id, agent=turn.agent, room=turn.room, state=state), "bold"))
    for name, label in _TEXTS.items():
        if text := getattr(turn, name):
            console().print(safe(label.say(language()), "cyan"))
            console().print(safe("  │ " + text.replace("\n", "\n  │ ")), soft_wrap=True)
