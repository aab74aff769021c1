"""How far each source's numbered commands have been run, and which of them were refused."""

from typing import Any, Self

from ledger.domain.model import Aggregate, Event, Stamp


class SourceAdvanced(Event, frozen=True):
    """The source's commands below `next` have been run. None above `last_refused` was refused."""

    TYPE = "source.advanced"

    next: int
    last_refused: int


def source_id(account: str | None, name: str) -> str:
    return f"{account or ''}/{name}"


class Source(Aggregate, frozen=True):
    KIND = "source"
    EVENTS = SourceAdvanced
    ID_PARTS = ("account", "source")

    next: int = 1
    last_refused: int = 0

    def evolve(self, event: SourceAdvanced, stamp: Stamp) -> Self:
        return type(self)(self.id, event.next, event.last_refused)


class CommandRefused(Event, frozen=True):
    """A source's command was refused, and a repeat of its number is given the same `problem`."""

    TYPE = "source_command.refused"

    problem: dict[str, Any]


class SourceCommand(Aggregate, frozen=True):
    KIND = "source_command"
    EVENTS = CommandRefused
    ID_PARTS = ("account", "source", "number")

    refusal: CommandRefused | None = None

    def evolve(self, event: CommandRefused, stamp: Stamp) -> Self:
        return type(self)(self.id, event)
