"""`attention say` and `attention chat`."""

import sys
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli.shared import As, Failure, Json, checked_id, connect_as_person, console, language, print_json, safe
from api.locale import Words

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.contract.base import Woken
    from ledger.contract.turns import TurnView

app = typer.Typer()

Room = Annotated[
    str | None, typer.Option(metavar="ID", help="The room.", show_default="this project's, or your only one")
]

_WOKE = Words("Sent. It wakes {agents}.")
_SENT = Words("Sent. It wakes no agent: `attention why --message {id}` says why.")
_ROOMS_NAMED = 12


def _choose_room(client: "Client", given: str | None) -> str:
    from ledger.client import reads
    from ledger.hosts.set_up.records import record_for

    if given:
        return checked_id(given)
    if record := record_for(Path.cwd()):
        return record.room
    rooms = [each.id for each in client.read(reads.rooms(limit=_ROOMS_NAMED)).items if not each.archived]
    if len(rooms) != 1:
        raise Failure("Name the room with --room. Yours include: {rooms}", rooms=", ".join(rooms) or "-")
    return rooms[0]


def post(client: "Client", id: str, text: str, turn: "TurnView | None" = None) -> "tuple[str, Woken]":
    from api.mentions import mentioned_in
    from ledger.client import reads
    from ledger.contract.messages import PostMessage
    from ledger.domain.previews import link_to

    room = client.read(reads.room(id))
    if room.mirrored:
        where = link_to(room.url or "", None)
        raise Failure("This room is on a chat platform. Reply there. {address}", address=where)
    mentions, everyone = mentioned_in(text, room.members)
    mentions += (turn.agent,) if turn else ()
    command = PostMessage(
        id=str(uuid.uuid4()), room=id, text=text, mentions=mentions, everyone=everyone, turn=turn.id if turn else None
    )
    return command.id, client.send(command)


@app.command()
def say(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="@NAME mentions a member. - reads the text.")],
    room: Room = None,
    turn: Annotated[str | None, typer.Option(metavar="ID", help="Reply to this turn, in its session.")] = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Post a message in a room."""
    from ledger.client import reads

    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace").strip() if words == ["-"] else " ".join(words)
    if not text.strip():
        raise Failure("There is nothing to say. Give some text.")
    with connect_as_person(actor) as client:
        answered = client.read(reads.turn(checked_id(turn))) if turn else None
        id, sent = post(client, answered.room if answered else _choose_room(client, room), text, answered)
    if as_json:
        return print_json({"id": id} | sent.model_dump(mode="json"))
    agents = ", ".join(each.agent for each in sent.wakes)
    return console().print(safe((_WOKE if agents else _SENT).say(language(), agents=agents, id=id)), soft_wrap=True)


@app.command()
def chat(room: Room = None, actor: As = None) -> None:
    """Read a room from its first unread message, follow it, and post each line that you type."""
    from api.cli.conversation import Conversation

    with connect_as_person(actor) as client:
        id = _choose_room(client, room)
        Conversation(client, id).run(lambda text: post(client, id, text))
