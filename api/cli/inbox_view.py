"""The inbox in a terminal: a table for each kind of item, and under each item the command that acts on it."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import TYPE_CHECKING

from api.cli.shared import console, language, safe
from api.locale import Words
from api.locale.kinds import words_for
from ledger.contract.inbox import Inbox, Item, ItemKind

if TYPE_CHECKING:
    from rich.text import Text

_NAME_CELLS = 18

_TITLE = Words("Needs you: {badge}")
_EMPTY = Words("Nothing needs you.")
_NO_MATCH = Words("No item matches.")
_MORE = Words("More: ")
_OVERDUE = Words("overdue")
_WAKES = Words("{count} wakes")
_UNREAD = Words("{count} unread")
_MENTIONS = Words("{count} for you")
_AGES = ((86400, Words("{n}d")), (3600, Words("{n}h")), (60, Words("{n}m")))
_NOW = Words("now")

_DISMISS_ITEM = Words("dismiss_item, with the item's id, clears it")
_OTHER_WAYS: dict[ItemKind, Words] = {
    "pending_permission": Words("or deny; show prints it in full"),
    "blocked_delivery": Words("a resend may do the work twice; or dismiss; why shows the evidence"),
    "stalled_turn": Words("show, with the turn's id, prints its last text; dismiss_turn clears it"),
    "finished_turn": Words("dismiss_turn clears it"),
    "near_budget": _DISMISS_ITEM,
    "weekly_report": _DISMISS_ITEM,
    "queued_input": Words("why, with the wake's id, says what holds it"),
}


def print_inbox(
    inbox: Inbox, account: str | None, *, named: bool = False, filters: Mapping[str, object] | None = None
) -> None:
    """`named` says that the account had to be named, and so the commands that are offered must name it too."""
    speech, options = language(), [f"--as={account}"] if named else []
    lines = [safe(_TITLE.say(speech, badge=inbox.badge), "bold") + safe(f"  ({account})" if account else "", "dim")]
    counts = inbox.counts.model_dump()
    if not inbox.items:
        lines.append(safe((_NO_MATCH if any(counts.values()) else _EMPTY).say(speech)))
    rows = _aligned([_cells(item) for item in inbox.items])
    for kind, group in groupby(zip(inbox.items, rows, strict=True), lambda pair: pair[0].kind):
        title, colour = words_for(kind).heading, words_for(kind).colour
        lines += [safe(""), safe(f"{title.say(speech)} ({counts[kind]})", f"bold {colour}")]
        offered = False
        for item, row in group:
            lines += _wrapped(row, _about(item, colour))
            if command := _action(item, options):
                offered = True
                lines.append(safe("    ") + safe(command, "cyan"))
        if offered and kind in _OTHER_WAYS:
            lines.append(safe(f"    ({_OTHER_WAYS[kind].say(speech)})", "dim"))
    if inbox.next:
        given = {**(filters or {}), "cursor": inbox.next}
        again = ["attention", "inbox", *options, *(f"--{name}={value}" for name, value in given.items() if value)]
        lines += [safe(""), safe(_MORE.say(speech)) + safe(shlex.join(again), "cyan")]
    # Left for the terminal to wrap, so that a long command can still be copied as one line.
    console().print(safe("\n").join([*lines, safe("")]), soft_wrap=True, end="")


def _cells(item: Item) -> list["Text"]:
    who = item.agent_name or item.sender_name
    age = (datetime.now(UTC) - item.since).total_seconds()
    ago = next((words.say(language(), n=int(age // unit)) for unit, words in _AGES if age >= unit), None)
    return [
        safe(item.room_name, "bold", one_line=True),
        safe(who or "", one_line=True),
        safe(ago or _NOW.say(language()), "dim"),
    ]


def _aligned(rows: Sequence[Sequence["Text"]]) -> list["Text"]:
    for column in zip(*rows, strict=True):
        width = min(_NAME_CELLS, max(cell.cell_len for cell in column))
        for cell in column:
            cell.truncate(width, overflow="ellipsis", pad=True)
    return [safe("  ").join([safe(""), *row, safe("")]) for row in rows]


def _about(item: Item, colour: str) -> "Text":
    reasons = words_for(item.kind).reasons
    notes = [reasons[item.reason].say(language())] if item.reason and item.reason in reasons else []
    if item.kind == "unread" or item.count > 1:
        notes.append((_UNREAD if item.kind == "unread" else _WAKES).say(language(), count=item.count))
    if item.mentions:
        notes.append(_MENTIONS.say(language(), count=item.mentions))
    if item.overdue:
        notes.append(_OVERDUE.say(language()))
    return safe("") + safe(f"[{', '.join(notes)}] " if notes else "", colour) + safe(item.preview, one_line=True)


def _wrapped(row: "Text", about: "Text") -> Iterable["Text"]:
    """A pipe gets one line for an item, which suits grep."""
    room = max(20, console().width - row.cell_len)
    if not console().is_terminal or about.cell_len <= room:
        return [row + about]
    first, *rest = about.wrap(console(), room)
    return [row + first, *(safe(" " * row.cell_len) + line for line in rest)]


def _action(item: Item, options: Sequence[str]) -> str | None:
    # After `--`, an id that begins with a dash is not read as an option.
    ref = ["--", item.ref] if item.ref.startswith("-") else [item.ref]
    commands = {
        "decide_permission": ["approve", *ref],
        "resolve_delivery": ["resolve", *ref, "resend"],
        "resume_agent": ["send", "resume_agent", f"agent={item.ref}"],
        "stop_turn": ["stop", *ref],
        "post_reply": ["send", "post_reply", f"turn={item.ref}"],
        "dismiss_turn": ["show", *ref]
        if item.kind == "finished_turn"
        else ["send", "dismiss_turn", f"turn={item.ref}"],
        "start_card": ["send", "start_card", f"card={item.ref}", "holder=terminal"],
        "dismiss_card": ["send", "dismiss_card", f"card={item.ref}"],
        "set_card_budget": ["send", "set_card_budget", f"card={item.ref}", "limit_usd=AMOUNT"],
        "set_agent_budget": ["send", "set_agent_budget", f"agent={item.ref}", "limit_usd=AMOUNT"],
        "dismiss_item": ["report", f"--week={item.preview}"],
        "cancel_wake": ["send", "cancel_wake", f"wake={item.ref}"],
        "mark_read": ["send", "mark_read", f"room={item.room}", *([f"message={item.ref}"] if item.count else [])],
    }
    for action in item.actions:
        if action in commands:
            name, *arguments = commands[action]
            return shlex.join(["attention", name, *options, *arguments])
    return None
