"""Asking a person through the inbox, the same way for every host. What could not be asked is never allowed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict, Unpack
from uuid import uuid4

import tenacity
from pydantic import ValidationError

from ledger.client import AsyncClient, Refusal, reads
from ledger.client.retries import IF_UNAVAILABLE
from ledger.contract.permissions import PermissionKind, PermissionView, RequestPermission, TakesNote, WithdrawPermission
from ledger.contract.values import MAX_WAIT
from ledger.hosts.grants import real_path

_TIME_TO_WITHDRAW = 3.0
"""How long to try to withdraw a request. One that is left behind still expires by itself."""
_PAST_EXPIRY = 2.0
"""The ledger expires a request within a second, so any longer silence means that it is away."""


class Question(TypedDict):
    """The fields of `RequestPermission`, with a fresh id unless one is given."""

    room: str
    tool: str
    input: dict[str, Any]
    id: NotRequired[str]
    kind: NotRequired[PermissionKind]
    window: NotRequired[str | None]
    epoch: NotRequired[int | None]
    card: NotRequired[str | None]
    cwd: NotRequired[str | None]
    expires_in: NotRequired[float]
    takes_note: NotRequired[TakesNote]
    terminal_only: NotRequired[bool]
    turn: NotRequired[str | None]
    subagent: NotRequired[str | None]
    follows_rules: NotRequired[bool]
    mixed_turn: NotRequired[bool]


@dataclass(frozen=True)
class Answer:
    """`message` is a sentence for the agent. `unanswered` means that no person decided, for the reason it gives."""

    outcome: Literal["approved", "approved_for_session", "denied", "abort", "unanswered"]
    message: str
    updated_input: dict[str, Any] | None = None
    answers: dict[str, Any] | None = None
    has_note: bool = False

    @property
    def allows(self) -> bool:
        return self.outcome in ("approved", "approved_for_session")


def answer_of(request: PermissionView) -> Answer:
    note = f": {request.message}" if request.message else "."
    who = request.decided_by or "a standing rule"
    if request.approved and request.decision:
        message = f"Approved by {who}{note}"
        return Answer(request.decision, message, request.updated_input, request.answers, bool(request.message))
    if request.decision == "abort":
        return Answer("abort", f"Stopped by {who}{note}")
    if request.decision == "denied":
        return Answer("denied", f"Denied by {who}{note}")
    if request.turn_stopped:
        return Answer("abort", "A person stopped the turn.")
    ended = "expired" if request.state == "expired" else "was withdrawn"
    return Answer("unanswered", f"The request {ended} before anyone answered it.")


async def ask(
    client: AsyncClient, on_waiting: Callable[[], None] | None = None, /, **question: Unpack[Question]
) -> Answer:
    """Files a request and waits for its end, through any outage. Cancelling this withdraws the request.

    `on_waiting` is called if no rule has answered it at once.
    """
    path = real_path(question["tool"], question["input"], question.get("cwd"))
    try:
        request = RequestPermission.model_validate(
            {"id": str(uuid4()), **question, **({} if path is None else {"real_path": path})}
        )
    except ValidationError as error:
        return not_asked(Refusal.from_validation(error.errors()).detail)
    filing = asyncio.ensure_future(client.send(request))
    try:
        async with asyncio.timeout(request.expires_in + _PAST_EXPIRY):
            await asyncio.shield(filing)
            if on_waiting and (await client.read(reads.permission(request.id))).state == "pending":
                on_waiting()
            return answer_of(await _settled(client, request.id))
    except (Refusal, TimeoutError, ValidationError, asyncio.CancelledError) as error:
        await _withdraw(client, request.id, filing)
        if isinstance(error, asyncio.CancelledError):
            raise
        return not_asked(error.detail if isinstance(error, Refusal) else "The ledger gave no usable answer.")


def not_asked(cause: str) -> Answer:
    return Answer("unanswered", f"Nobody could be asked. {cause}")


@tenacity.retry(retry=IF_UNAVAILABLE, wait=tenacity.wait_fixed(0.5))
async def _settled(client: AsyncClient, id: str) -> PermissionView:
    while (request := await client.read(reads.permission(id, wait=MAX_WAIT))).state == "pending":
        pass
    return request


async def _withdraw(client: AsyncClient, id: str, filing: "asyncio.Future[Any]") -> None:
    with suppress(Refusal, TimeoutError, ValidationError):
        async with asyncio.timeout(_TIME_TO_WITHDRAW):
            # A withdrawal that overtook the request would leave it pending.
            with suppress(Refusal):
                await filing
            await client.send(WithdrawPermission(permission=id))
