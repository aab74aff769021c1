"""Acting on everything under a key, however much that is, without keeping other commands waiting.

A short cascade ends within its command's commit. A long one records what is left, and goes on in later commits.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic

from msgspec.structs import replace

from ledger.contract.base import Command, Done
from ledger.domain.model import A, Instant, Lookup, World
from ledger.domain.rules.rights import existing
from ledger.domain.rules.rule import Actor, Subject, by_either
from ledger.domain.state.cascades import Cascade, CascadeAdvanced, Loop

WORK_AT_ONCE = 500
_FOUND_AT_ONCE = 32
_ACTIONS: dict[str, "Action[Any]"] = {}
_SEARCHES: dict[str, "Search"] = {}


class Action(Generic[A]):
    """What to do with each aggregate under a key. `act` may give further loops, which run before the next aggregate.

    `name` is stored in the log, so it never changes.
    """

    def __init__(self, name: str, lookup: Lookup[A], act: Callable[[World, A, Any], Iterable[Loop] | None]) -> None:
        self.name, self.lookup, self.act = name, lookup, act
        _ACTIONS[name] = self

    def on(self, part: str, argument: str = "", *, since: float | None = None, before: float | None = None) -> Loop:
        return Loop(self.name, part, argument, None if since is None else (since, ""), before)


class Search:
    """What to do with each stream that has an event which holds an id. It reads the whole log, so it needs no index."""

    def __init__(self, name: str, act: Callable[[World, str, str], Iterable[Loop]]) -> None:
        self.name, self.act = name, act
        _SEARCHES[name] = self

    def on(self, id: str, *, before: int) -> Loop:
        return Loop(self.name, id, before=before)

    def advance(self, world: World, loop: Loop, enough: int) -> list[Loop]:
        """Gives what is left, last first."""
        upto = int(loop.before or 0) - 1
        found, reached = world.search(int(loop.after[0]) if loop.after else 0, upto, loop.part)
        world.prefetch([stream for _, _, stream in found[:_FOUND_AT_ONCE]])
        inner: list[Loop] = []
        for position, _, stream in found:
            inner += self.act(world, stream, loop.part)
            if world.work >= enough:
                reached = position
                break
        return [*([replace(loop, after=(reached, ""))] if reached < upto else []), *inner]


def cascade(world: World, loops: Iterable[Loop]) -> None:
    if left := _advance(world, list(loops)):
        world.cascades.append(world.record(Cascade, world.new_id(Cascade), CascadeAdvanced(left, world.cause)).id)


def _advance(world: World, loops: Sequence[Loop]) -> tuple[Loop, ...]:
    """Runs loops in order until they end or enough work is done. Gives what is left."""
    stack, enough = list(reversed(loops)), world.work + WORK_AT_ONCE
    while stack and world.work < enough:
        loop = stack.pop()
        if search := _SEARCHES.get(loop.action):
            stack += search.advance(world, loop, enough)
            continue
        action = _ACTIONS[loop.action]
        enough -= 1  # a search is work too, even if it finds nothing
        for n, (place, found) in enumerate(world.walk(action.lookup, loop.part, loop.after, _FOUND_AT_ONCE), 1):
            if not loop.reaches(place):
                break
            inner = list(action.act(world, found, loop.argument) or ())
            enough -= 1
            if inner or n == _FOUND_AT_ONCE or world.work >= enough:
                stack += [replace(loop, after=place), *reversed(inner)]
                break
    return tuple(reversed(stack))


def carry_on(world: World, unfinished: Cascade, due: Instant = 0.0) -> Cascade:
    world.cause = unfinished.cause
    return world.record(Cascade, unfinished.id, CascadeAdvanced(_advance(world, unfinished.left)))


class ContinueCascades(Command[Done]):
    """Do more of what an earlier command left unfinished."""

    cascades: tuple[str, ...]


def continue_cascades(world: World, actor: Actor, command: ContinueCascades) -> None:
    first = existing(world, Cascade, command.cascades[0])
    unfinished = first.left and carry_on(world, first).left
    world.cascades += command.cascades[0 if unfinished else 1 :]


SUBJECT = Subject((Cascade,), (), ((Cascade, carry_on),), internal=(by_either(ContinueCascades, continue_cascades),))
