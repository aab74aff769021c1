"""Token usage: recording model calls, and moving them between cards."""

from typing import Annotated

from pydantic import AwareDatetime, Field

from ledger.contract.base import Command, Done, Model, Query
from ledger.contract.values import MAX_BATCH, Flag, Id, Label, Time

MAX_TOKENS = 10**12
"""Far above any real call, and low enough that a week's sums fit a 64-bit integer."""


Tokens = Annotated[int, Field(strict=True, ge=0, le=MAX_TOKENS)]


class ModelCall(Model, extra="forbid"):
    """One model call. The five counts never overlap. `partial` says that its output count is only a lower bound.

    `unitemized` marks a sum of calls that is known only from a host's own total: a later record takes its place.
    `replaces` names records that counted this call under other ids. They count no more, and it takes over their card.
    """

    id: Id
    model: Label
    at: Time | None = None
    card: Id | None = None
    delivery: Id | None = None
    session: Label | None = None
    partial: Flag = False
    input: Tokens = 0
    output: Tokens = 0
    cache_read: Tokens = 0
    cache_write_5m: Tokens = 0
    cache_write_1h: Tokens = 0
    web_searches: Tokens = 0
    speed: Label | None = None
    provider: Label | None = None
    project: Label | None = None
    room: Id | None = None
    unitemized: Flag = False
    replaces: Annotated[tuple[Id, ...], Field(max_length=4)] = ()


class RecordUsage(ModelCall, Command[Done]):
    """Record one model call. The same id again is never counted twice: each count keeps its largest value."""


class CallsRecorded(Done):
    """`foreign` are the ids that another agent had recorded, which were passed over. `at` is the ledger's time."""

    at: AwareDatetime
    added: int
    amended: int
    foreign: list[str]


class RecordCalls(Command[CallsRecorded]):
    """Record many model calls, each as `record_usage` would, and several times as fast as a batch of those.

    `titles` names host sessions, for their agent's owner.
    """

    CAN_BE_ASKED_AGAIN = True

    calls: Annotated[list[ModelCall], Field(max_length=MAX_BATCH)]
    titles: Annotated[dict[Label, Label], Field(max_length=MAX_BATCH)] = Field(default_factory=dict)


class CallView(Model):
    """`card` is the card that the call counts toward."""

    id: str
    agent: str
    model: str
    at: AwareDatetime
    recorded_at: AwareDatetime
    card: str | None
    delivery: str | None
    session: str | None
    partial: bool
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int
    web_searches: int = 0
    speed: str | None = None
    provider: str | None = None
    project: str | None = None
    room: str | None = None
    unitemized: bool = False


class Reassigned(Done):
    """`calls` counts the calls that matched, which are all on the card now."""

    calls: int


class ReassignUsage(Command[Reassigned]):
    """Move the calls recorded so far for a host session to a card. A null `session` means the calls that have none.

    `since` is inclusive and `until` is not.
    """

    agent: Id
    session: Label | None
    card: Id
    since: Time | None = None
    until: Time | None = None


class GetCall(Query[CallView], path="/v1/usage/{id}"):
    """One model call, and the card that it counts toward."""

    id: Id
