"""Making timers run again after the clock has gone back.

Nothing says which of the two readings was wrong. So history keeps its times, and only timers and open work change.
"""

from ledger.domain.model import Aggregate, Instant, Stamp, World
from ledger.domain.state.clock import LEDGER_CLOCK, Clock, ClockReviewed, ClockSetBack, TimersSetBack

_EVENTS_AT_ONCE = 250


def set_back(world: World, from_at: Instant) -> None:
    world.record(Clock, LEDGER_CLOCK, ClockSetBack(from_at))


def review_timers(kinds: dict[str, type[Aggregate]], world: World, clock: Clock, due: Instant) -> None:
    """Works back through the events that are dated in the future, a few at a time."""
    timed = {name: kind for name, kind in kinds.items() if TimersSetBack in kind.event_types()}
    event, stamp = TimersSetBack(), Stamp(world.position, world.now, None)
    left, enough = 0, world.work + _EVENTS_AT_ONCE
    for position, at, stream in world.history(clock.unreviewed, _EVENTS_AT_ONCE):
        if at < clock.back_to:
            left = 0
            break
        name, _, id = stream.partition("/")
        if name in timed and (found := world.get(timed[name], id)) and found.evolve(event, stamp) != found:
            world.record(timed[name], id, event)
        left = position - 1
        if world.work >= enough:
            break
    world.record(Clock, clock.id, ClockReviewed(left))
