"""How a query of the contract is tied to the function that answers it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from ledger.contract.base import Model, Query
from ledger.domain.rules.rule import SERVICE, Actor, Caller
from ledger.store.read_facts import ReadFacts


class Reading(ReadFacts):
    """All that is so at one moment, and who is asking."""

    actor: Actor = None
    caller: Caller = SERVICE
    price_file: Path | None = None


Answer = Callable[[Reading, Any], Model]
A = TypeVar("A", bound=Answer)
ANSWERS: dict[type[Query[Any]], Answer] = {}


def answers(answer: A) -> A:
    """Marks a function as the answer to the type of its parameter `query`."""
    ANSWERS[get_type_hints(answer)["query"]] = answer
    return answer
