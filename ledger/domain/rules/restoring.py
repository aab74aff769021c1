"""Making a restored ledger safe to start, since it knows nothing that happened after its export."""

from ledger.contract.agents import PauseAll
from ledger.contract.sign_in import SignOut
from ledger.domain.model import World
from ledger.domain.rules.policies import pause_all
from ledger.domain.rules.pushes import push_unreported
from ledger.domain.rules.sign_in import sign_out
from ledger.domain.state.pushes import WAITING_PUSHES


def hold_after_restore(world: World, signed_in: list[str]) -> None:
    """Wakes may have been delivered since, people signed out, links used, and pushes sent."""
    pause_all(world, PauseAll(paused=True))
    for account in signed_in:
        sign_out(world, SignOut(account=account))
    for route in ("channel", "webhook"):
        for push in world.find(WAITING_PUSHES, route):
            push_unreported(world, push, world.now)
