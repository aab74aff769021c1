"""How a command is tied to the function that decides it, and to those who may send it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal
from ledger.domain.model import Aggregate, Instant, World
from ledger.domain.state.directory import Account
from ledger.phrase import Phrase

Actor = Account | None
"""The account that acts, or None for the service."""

Who = Literal["service", "account", "agent", "either"]
C = TypeVar("C", bound=Command[Any])
Needs = Callable[[C], Iterable[str]]


class Caller(NamedTuple):
    """The token behind a request: an account token's id and account, or for the service token neither."""

    token: str | None = None
    account: str | None = None
    read_only: bool = False
    trace: str | None = None
    """The id that the request came with, for its events."""
    numbered: tuple[str, int] | None = None
    """The name of the source that sent the command, and its number there."""

    def acting_as(self, actor: str | None) -> str | None:
        if self.account is None or actor is None:
            return self.account or actor
        if actor != self.account:
            raise Refusal("forbidden", "This token acts only as '{account}'. Leave out actor.", account=self.account)
        return actor


SERVICE = Caller()


@dataclass(frozen=True)
class Rule:
    """`needs` names streams that the command will read, so that a whole group's can be fetched in one query."""

    command: type[Command[Any]]
    who: Who
    decide: Callable[[World, Any, Any], Done | None]
    needs: Needs[Any] | None = None


def by_service(command: type[C], decide: Callable[[World, C], Done | None], needs: Needs[C] | None = None) -> Rule:
    return Rule(command, "service", lambda world, _, given: decide(world, given), needs)


def by_account(
    command: type[C], decide: Callable[[World, Account, C], Done | None], needs: Needs[C] | None = None
) -> Rule:
    return Rule(command, "account", decide, needs)


def by_agent(
    command: type[C], decide: Callable[[World, Account, C], Done | None], needs: Needs[C] | None = None
) -> Rule:
    return Rule(command, "agent", decide, needs)


def by_either(
    command: type[C], decide: Callable[[World, Actor, C], Done | None], needs: Needs[C] | None = None
) -> Rule:
    return Rule(command, "either", decide, needs)


@dataclass(frozen=True)
class Subject:
    """One subject's part of the rulebook.

    A deadline's function is told when it was due, and must move, postpone or end it.
    """

    aggregates: tuple[type[Aggregate], ...] = ()
    rules: tuple[Rule, ...] = ()
    deadlines: tuple[tuple[type[Aggregate], Callable[[World, Any, Instant], object]], ...] = ()
    internal: tuple[Rule, ...] = ()
    """Rules for commands that only the server itself sends. They get no route."""


def check_repeat(kind: str, id: str, same: bool) -> None:
    """Lets a caller repeat the request that made something, and nothing else under that id."""
    if not same:
        raise Refusal(
            "id_conflict",
            "The {kind} id '{id}' was used for a different request. Choose a new id.",
            kind=Phrase(kind),
            id=id,
        )
