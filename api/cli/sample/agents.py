"""The sample agents' side of the demo: they reply to each decision, and Nova takes a delivery that is sent again."""

import uuid
from contextlib import suppress

from api.cli.sample.story import PERSON, RUNNING_TURN, WINDOW
from ledger.client import Client, Refusal, reads
from ledger.contract.messages import PostMessage
from ledger.contract.permissions import PermissionView
from ledger.contract.wakes import ClaimWakes, FinishTurn


def play(service: Client) -> None:
    """Until the ledger stops."""
    for _ in service.acting_as(PERSON).stream(reads.inbox_stream()):
        # The user may have closed the window or removed an agent, which is theirs to try.
        with suppress(Refusal):
            for request in service.read(reads.permissions(state="decided")).items:
                reply = PostMessage(id=f"after-{request.id}", room=request.room, text=_reply(request))
                service.acting_as(request.agent).send(reply)  # a repeat appends nothing
        with suppress(Refusal):
            _take_what_is_due(service.acting_as("nova"))


def obey_a_stop(service: Client) -> None:
    orbit = service.acting_as("orbit")
    with suppress(Refusal):
        while orbit.read(reads.turn(RUNNING_TURN, wait=60)).state == "running":
            pass
        orbit.send(FinishTurn(turn=RUNNING_TURN, outcome="stopped"))


def _reply(request: PermissionView) -> str:
    if request.answers:
        return f"收到：{'，'.join(map(str, request.answers.values()))}"
    return (
        f"{'Going ahead with' if request.approved else 'Not going ahead with'} {request.id}. (A sample: nothing runs.)"
    )


def _take_what_is_due(nova: Client) -> None:
    while delivery := nova.send(ClaimWakes(id=uuid.uuid4().hex[:8], window=WINDOW, epoch=1)).delivery:
        nova.send(FinishTurn(delivery=delivery.id, outcome="done"))
        text = f"Got it: {delivery.wakes[0].text[:200]}"
        nova.send(PostMessage(id=f"after-{delivery.id}", room=delivery.room, text=text))
