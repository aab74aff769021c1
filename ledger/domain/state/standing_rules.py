"""Standing rules."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self, assert_never

from msgspec.structs import replace

from ledger.contract.standing_rules import Effect
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack


class RuleAdded(Event, frozen=True):
    """An agent's owner made a standing rule."""

    TYPE = "rule.added"
    agent: str
    tool: str
    pattern: str | None = None
    effect: Effect = "allow"
    room: str | None = None
    folder: str | None = None
    anyone: bool = False
    expires_in: float = 0.0


class RuleEnded(Event, frozen=True):
    """It answers no more requests."""

    TYPE = "rule.ended"
    cause: Literal["removed", "expired", "owner_left"]


class RuleErased(Event, frozen=True):
    """Its pattern and folder were erased, which also ends it."""

    TYPE = "rule.erased"
    ERASES: ClassVar[dict[str, Any]] = {"pattern": None, "folder": None}


RuleEvent = RuleAdded | RuleEnded | RuleErased | TimersSetBack


class StandingRule(Aggregate, frozen=True):
    KIND = "rule"
    EVENTS = RuleEvent

    terms: RuleAdded = RuleAdded("", "")
    owner: str | None = None
    position: int = 0
    at: Instant = 0.0
    ended: bool = False

    @property
    def room(self) -> str | None:
        return self.terms.room

    @property
    def expires_at(self) -> Instant:
        return self.at + self.terms.expires_in

    def evolve(self, event: RuleEvent, stamp: Stamp) -> Self:
        match event:
            case RuleAdded():
                return type(self)(self.id, event, stamp.actor, stamp.position, stamp.at)
            case RuleEnded():
                return replace(self, ended=True)
            case RuleErased():
                return replace(self, terms=replace(self.terms, pattern=None, folder=None), ended=True)
            case TimersSetBack():
                return replace(self, at=min(self.at, stamp.at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if not self.ended:
            yield deadline(self.expires_at)
            yield RULES_OF.entry(self.terms.agent, self.position)


RULES_OF: Lookup[StandingRule] = Lookup("rules_of")
