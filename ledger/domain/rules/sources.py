"""Running each of a source's numbered commands once, and in order."""

from collections.abc import Callable

from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal
from ledger.contract.sources import Repeated
from ledger.domain.model import World
from ledger.domain.rules.rule import Caller, Subject, by_either
from ledger.domain.state.sources import CommandRefused, Source, SourceAdvanced, SourceCommand, source_id
from ledger.phrase import Phrase


class Unusable(Command[Done], arbitrary_types_allowed=True):
    """Stands for a numbered command that was refused at the door, and still has to use up its number."""

    refusal: Refusal


def is_final(refusal: Refusal) -> bool:
    """Any other says nothing about the command, which must be sent again under the same number."""
    return refusal.code not in ("unauthenticated", "rate_limited", "unavailable")


class Numbering:
    """The sources' progress in one commit. It takes one event for each, however many commands it sent."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._advanced: dict[str, SourceAdvanced] = {}

    def once(self, caller: Caller, name: str, number: int, decide: Callable[[], Done | Refusal]) -> Done | Refusal:
        world, id = self._world, source_id(caller.account, name)
        source = self._advanced.get(id) or world.get(Source, id) or Source(id)
        if number > source.next:
            detail = Phrase("Source '{name}' stands at command {next}. Send from there.", name=name, next=source.next)
            return Refusal("out_of_order", detail).with_facts(next=source.next)
        if number < source.next:
            earlier = world.get(SourceCommand, f"{id}/{number}") if number <= source.last_refused else None
            return (
                Refusal.from_problem(earlier.refusal.problem)
                if earlier and earlier.refusal
                else Repeated(position=world.position)
            )
        outcome = decide()
        if not isinstance(outcome, Refusal):
            self._advanced[id] = SourceAdvanced(number + 1, source.last_refused)
        elif is_final(outcome):
            world.cause = None
            # `reply_with` is a room's text, and could not be erased here.
            problem = {name: value for name, value in outcome.problem().items() if name != "reply_with"}
            world.record(SourceCommand, f"{id}/{number}", CommandRefused(problem))
            self._advanced[id] = SourceAdvanced(number + 1, number)
        return outcome

    def record(self) -> None:
        for id, advanced in self._advanced.items():
            self._world.record(Source, id, advanced)


def _refuse(world: World, actor: object, command: Unusable) -> None:
    raise command.refusal


SUBJECT = Subject((Source, SourceCommand), internal=(by_either(Unusable, _refuse),))
