"""An agent's requests for a person's decision."""

from typing import Any, Literal

from pydantic import AwareDatetime

from ledger.contract.base import Command, Done, Model, Page, Query, Wait, WorkList
from ledger.contract.scopes import SessionScope
from ledger.contract.values import Flag, Id, JsonObject, Label, Period, Text
from ledger.contract.windows import AtWindow

PermissionKind = Literal["tool", "question", "plan"]
PermissionState = Literal["pending", "decided", "expired", "withdrawn"]
Decision = Literal["approved", "approved_for_session", "denied", "abort"]
TakesNote = Literal["always", "with_denial", "never"]
TerminalAnswer = Literal["answered", "allowed", "denied"]


class RequestPermission(AtWindow):
    """Ask a person whether a tool may run, for the answer to a question, or to approve a plan.

    `takes_note` says with which decisions the host can pass a person's `message` on to the agent.
    `terminal_only` says that the host waits at its own prompt alone: people are told, and cannot answer here.
    For standing rules: `real_path` is the tool's file with its links resolved, or empty if no rule should allow it.
    `follows_rules` says that a `terminal_only` host can still take an answer that comes at once. `mixed_turn` says
    that the conversation has heard something besides `turn`, which may not have come from the owner.
    """

    id: Id
    room: Id
    tool: Text
    input: JsonObject
    kind: PermissionKind = "tool"
    turn: Id | None = None
    subagent: Label | None = None
    card: Id | None = None
    cwd: Text | None = None
    expires_in: Period = 86400.0
    takes_note: TakesNote = "always"
    terminal_only: Flag = False
    real_path: Text | None = None
    follows_rules: Flag = False
    mixed_turn: Flag = False


class DecidePermission(Command[Done]):
    """Answer a pending request. The first answer wins."""

    permission: Id
    decision: Decision
    message: Text | None = None
    updated_input: JsonObject | None = None
    answers: JsonObject | None = None


class WithdrawPermission(Command[Done]):
    """End a request whose answer nobody waits for any more.

    `terminal_answer` says that the host followed an answer given at its own prompt. That is recorded even if the
    request is settled already, since a decision made here then had no effect. `answered` is for a host that cannot tell
    yet which way, and may be followed by `allowed` or `denied`.
    """

    permission: Id
    terminal_answer: TerminalAnswer | None = None


class PermissionView(Model):
    """Once `erased`, its `input` is empty, and its `updated_input` and `answers` are null.

    `session_scope` is what `approved_for_session` would allow, or did. Only a tool that is not erased has one.
    With a `terminal_answer`, that is what the host did, whatever `decision` says.
    Only the agent's owner gets `session_title`. `turn_stopped` says that it was withdrawn by `stop_turn`.
    One that a standing `rule` decided has no `decided_by`.
    """

    id: str
    agent: str
    room: str
    kind: PermissionKind
    tool: str
    input: dict[str, Any]
    cwd: str | None
    card: str | None
    window: str | None
    at: AwareDatetime
    expires_at: AwareDatetime
    state: PermissionState
    decision: Decision | None
    decided_by: str | None
    message: str | None
    updated_input: dict[str, Any] | None
    answers: dict[str, Any] | None
    erased: bool
    takes_note: TakesNote = "always"
    terminal_only: bool = False
    session_scope: SessionScope | None = None
    terminal_answer: TerminalAnswer | None = None
    turn: str | None = None
    session: str | None = None
    session_title: str | None = None
    subagent: str | None = None
    turn_stopped: bool = False
    rule: str | None = None

    @property
    def approved(self) -> bool:
        """The one test of whether the tool may run."""
        # An erased approval may have been for an updated input, which can no longer be told.
        stands = self.state == "decided" and not self.erased and self.terminal_answer != "denied"
        return stands and self.decision in ("approved", "approved_for_session")


class PermissionPage(Page[PermissionView]):
    pass


class ListPermissions(WorkList[PermissionPage], path="/v1/permissions"):
    """The requests that the actor made or may decide."""

    state: PermissionState | None = None


class GetPermission(Query[PermissionView], path="/v1/permissions/{id}"):
    """A request, as soon as it is no longer pending or `wait` is over."""

    id: Id
    wait: Wait = 0
