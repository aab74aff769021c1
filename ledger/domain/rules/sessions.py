"""Which of an agent's open conversations is rung, when each keeps a window of its own."""

from ledger.domain.model import Facts, World
from ledger.domain.state.windows import ONLINE_WINDOWS, Assignment, Window, WindowAssigned, assignment_id


def window_of_session(facts: Facts, agent: str, session: str) -> Window | None:
    return next((each for each in facts.find(ONLINE_WINDOWS, agent) if each.session == session), None)


def turn_to(world: World, agent: str, session: str) -> None:
    """Makes its window the default, unless somebody has chosen one that is no conversation's."""
    conversations = [each for each in world.find(ONLINE_WINDOWS, agent) if each.session]
    window = next((each for each in conversations if each.session == session), None)
    if window is None or len(conversations) == 1:
        return
    present = world.get(Assignment, id := assignment_id(agent, None)) or Assignment(id)
    chosen = world.get(Window, present.window) if present.window else None
    if chosen is None or (chosen.session and chosen.id != window.id):
        world.record(Assignment, id, WindowAssigned(window.id, present.revision + 1))
