"""Windows: the running processes of an agent that can be rung."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator
from pydantic_core import PydanticCustomError

from ledger.contract.base import Command, Done, Model, Query, Wait
from ledger.contract.values import MAX_COUNT, Count, Id, Label, Period

WindowKind = Literal["attended", "sentinel"]
WindowState = Literal["online", "closed", "lapsed"]


class Epoch(Done):
    epoch: int


class AtWindow(Command[Done]):
    """A command about something that ends with a window's epoch, if it names one."""

    window: Id | None = None
    epoch: Count | None = None

    @model_validator(mode="after")
    def _window_comes_with_epoch(self) -> Self:
        if (self.window is None) != (self.epoch is None):
            raise PydanticCustomError("epoch", "give window and epoch together, or neither")
        return self


class OpenWindow(Command[Epoch]):
    """Bring a window online. Each opening raises its epoch and fences out the earlier process.

    Of an agent's windows that name a host `session`, the one whose session last began a turn rings.
    """

    id: Id
    session: Label | None = None
    kind: WindowKind = "attended"
    lease: Period = 180.0
    consume_within: Period = 300.0


class RenewWindow(Command[Done]):
    """Restart a window's lease."""

    window: Id
    epoch: Count


class CloseWindow(Command[Done]):
    """Take a window offline."""

    window: Id
    epoch: Count


class Revision(Done):
    revision: int


class AssignWindow(Command[Revision]):
    """Choose the window that rings for a room, or without `room` the agent's default window."""

    agent: Id
    room: Id | None = None
    window: Id | None
    revision: Count


class WindowView(Model):
    id: str
    kind: WindowKind
    state: WindowState
    online: bool
    epoch: int
    lease: float
    consume_within: float
    opened_at: AwareDatetime
    session: str | None = None


class AssignmentView(Model):
    room: str | None
    window: str | None
    revision: int


class Due(Model):
    """The rooms whose lanes are due for a window, the one with the oldest wake first."""

    rooms: list[str]


class WaitForDue(Query[Due], path="/v1/windows/{id}/due"):
    """The lanes due for a window, as soon as there is one. Looking appends nothing and costs no AI turn."""

    window: Id
    epoch: Annotated[int, Field(ge=0, le=MAX_COUNT)]
    wait: Wait = 0
