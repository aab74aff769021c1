"""How far the turn on one delivery has come, from the messages of the Agent SDK."""

from claude_agent_sdk import (
    TERMINAL_TASK_STATUSES,
    AssistantMessage,
    Message,
    RateLimitEvent,
    ResultMessage,
    TaskNotificationMessage,
    TaskStartedMessage,
    TaskUpdatedMessage,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)

from ledger.hosts.causes import cause_of
from ledger.hosts.gatekeeper.handle import DeliveryHandle

_SHELLS = ("Bash", "PowerShell")


class TurnProgress:
    """The turn lasts until its subagents have ended, and Claude Code has had its say on what they found."""

    def __init__(self, handle: DeliveryHandle) -> None:
        self.handle = handle
        self.aborted: str | None = None
        self.result: ResultMessage | None = None
        self._has_begun = self._used_a_tool = False
        self._commands: set[str] = set()
        self._subagents: set[str] = set()
        self._error: str | None = None
        self._resets_at: float | None = None
        handle.watch.is_at_work = self._runs_a_command

    async def _runs_a_command(self) -> bool:
        return bool(self._commands)

    @property
    def has_subagents(self) -> bool:
        return bool(self._subagents)

    def is_ours(self, message: Message) -> bool:
        """Before ours, Claude Code may be in a turn of its own, such as one for a background task."""
        self._has_begun |= self.handle.id in (getattr(message, "user_message_uuids", None) or ())
        return self._has_begun

    def hear(self, message: Message) -> None:
        self.handle.watch.alive()
        match message:
            case RateLimitEvent(rate_limit_info=limit) if limit.status == "rejected":
                self._resets_at = limit.resets_at
            case AssistantMessage() if not self.is_ours(message):
                self.handle.not_yet("Claude Code is in a turn of its own.", busy=True)
            case AssistantMessage():
                self._replied(message)
            case UserMessage(content=list(blocks)):
                self._commands -= {block.tool_use_id for block in blocks if isinstance(block, ToolResultBlock)}
            case TaskStartedMessage() if self._has_begun and "agent" in (message.task_type or ""):
                self._subagents.add(message.task_id)
            case TaskNotificationMessage() | TaskUpdatedMessage() if message.status in TERMINAL_TASK_STATUSES:
                self._subagents.discard(message.task_id)
            case ResultMessage() if self.is_ours(message):
                self.result = message
                if message.is_error or self.aborted or not self._subagents:
                    self.finish()

    def _replied(self, message: AssistantMessage) -> None:
        if message.parent_tool_use_id is None:
            self._error, self.result = message.error, None
        if not message.error:
            self.handle.consumed(f"The model's reply {message.message_id} names its uuid.")
        calls = [block for block in message.content if isinstance(block, ToolUseBlock)]
        self._used_a_tool |= bool(calls)
        self._commands |= {call.id for call in calls if call.name in _SHELLS}

    def finish(self) -> None:
        result = self.result
        assert result
        if self.aborted:
            self.handle.stopped(self.aborted)
        elif result.is_error:
            said = result.result or "; ".join(result.errors or ()) or result.subtype
            cause, untouched = cause_of(said, self._error), not self._used_a_tool
            self.handle.failed(f"Claude Code's turn failed: {said}", cause, self._resets_at, nothing_done=untouched)
        else:
            self.handle.done(result.result)
