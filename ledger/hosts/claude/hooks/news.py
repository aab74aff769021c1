"""What a hook leaves for its session's follower."""

import time
from typing import Any, NamedTuple

from ledger.hosts.claude.hooks import background
from ledger.hosts.claude.hooks.event import Event
from ledger.hosts.claude.hooks.host import Host, began_at
from ledger.hosts.claude.hooks.newsbox import Newsbox
from ledger.hosts.claude.hooks.options import Options

HALTED = "Halted"
"""No event of the host's: a hook has ended the main agent's turn, after which no Stop follows."""

_TITLE_LENGTH = 80
_LONGEST_TEXT = 50_000


class News(NamedTuple):
    """`text` is the first line of a typed prompt, the words of a prompt on screen, or the agent's last text."""

    name: str
    at: float
    hook_began_at: float
    prompt_id: str
    cwd: str
    transcript: str
    kind: str
    text: str
    deliveries: list[str]
    has_subagents: bool


def _kind_and_text(event: Event, deliveries: list[str]) -> tuple[str, str]:
    match event.name:
        case "UserPromptSubmit" if deliveries:
            return "ring", ""
        case "UserPromptSubmit" if event.text("prompt").startswith("<task-notification>"):
            return "task", ""
        case "UserPromptSubmit":
            title = event.text("session_title") or event.text("prompt").strip().partition("\n")[0]
            return "typed", title[:_TITLE_LENGTH]
        case "Elicitation":
            return "", f"{event.text('mcp_server_name')}: {event.text('message')}"[:_LONGEST_TEXT]
        case "Notification":
            return event.text("notification_type"), event.text("message")[:_LONGEST_TEXT]
    return event.text("error"), event.text("last_assistant_message")[-_LONGEST_TEXT:]


def _has_subagents(tasks: Any) -> bool:
    running = (task for task in tasks if isinstance(task, dict) and task.get("status", "running") == "running")
    return any(task.get("type") == "subagent" for task in running)


def tell(options: Options, event: Event, deliveries: list[str], name: str = "") -> None:
    """Leaves the event as news, and starts a follower if the session has none."""
    box, tasks = Newsbox.of(options, event), event.fields.get("background_tasks")
    where = (event.text("prompt_id") or event.text("turn_id"), event.text("cwd"), event.text("transcript_path"))
    has_subagents = isinstance(tasks, list) and _has_subagents(tasks)
    news = News(
        name or event.name,
        time.time(),
        began_at(),
        *where,
        *_kind_and_text(event, deliveries),
        deliveries,
        has_subagents,
    )
    box.leave(news._asdict())
    if not box.has_follower:
        box.pulse.touch()
        claude_pid = None if event.is_from_codex else Host().claude_pid
        background.start("follower", [options, str(box.folder), str(event.folder), event.session, claude_pid])
