"""What the commands share: options, the connection, and printing. Importing it loads nothing heavy.

A command need not catch a Refusal, CannotOpen, NoLedger or pydantic's ValidationError: `failures` turns each into one
line. For any other bad input, raise `Failure`.
"""

import json
import os
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import typer

from api.cli.failures import Failure as Failure
from api.locale import Language, negotiate
from api.visible import pieces
from ledger.client import local

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from ledger.client import Client

_PATIENCE = 1.0
_CHOICES_SHOWN = 12


def _default_database() -> str:
    return str(local.default_database())


As = Annotated[
    str | None,
    typer.Option("--as", envvar="ATTENTION_ACTOR", metavar="ACCOUNT", help="With the service token, who to act as."),
]
"""Use as `actor: As = None`."""

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
"""Use as `as_json: Json = False`."""

Database = Annotated[
    str,
    typer.Option(
        "--database",
        envvar="ATTENTION_DATABASE",
        default_factory=_default_database,
        show_default="ledger.db in your data folder",
        metavar="WHERE",
        help="A SQLite file's path, or a postgresql:// URL.",
    ),
]
"""Use as `database: Database`, with no default."""


def connect(actor: str | None = None, *, patience: float = _PATIENCE) -> "Client":
    """With no actor, the token acts as itself: the service token, as the service."""
    return _client(local.locate(), actor, patience)


def connect_as_person(actor: str | None = None, *, patience: float = _PATIENCE) -> "Client":
    """For what belongs to one account. The service token acts as the one person that it could plausibly mean."""
    location = local.locate()
    client = _client(location, actor, patience)
    if actor:
        return client
    from ledger.client import reads

    if client.read(reads.me()).kind != "service":
        return client
    return client.acting_as(location.demo_person or _only_person(client))


def _client(location: local.Location, actor: str | None, patience: float) -> "Client":
    from ledger.client import Client

    client = Client(location.url, location.token, actor=actor or None, patience=patience)
    client.speak(language())
    return client


def _only_person(service: "Client") -> str:
    from ledger.client import reads

    agents = service.read(reads.agents(limit=1000))
    people, more = {agent.owner for agent in agents.items if agent.owner}, agents.next
    if not people:
        rooms = service.read(reads.rooms(limit=100))
        members = (member for room in rooms.items for member in service.read(reads.room(room.id)).members)
        people, more = {member.account for member in members if member.kind == "person"}, rooms.next
    if not people:
        accounts = service.read(reads.accounts(limit=_CHOICES_SHOWN + 1))
        people, more = {each.id for each in accounts.items if each.active}, accounts.next
    if len(people) == 1 and not more:
        return people.pop()
    if not people:
        raise Failure("This ledger has nobody in it yet. Run `attention init`.")
    choices = ", ".join(sorted(people)[:_CHOICES_SHOWN]) + (", …" if len(people) > _CHOICES_SHOWN else "")
    raise Failure("Say who you are with --as ACCOUNT or ATTENTION_ACTOR, such as: {choices}", choices=choices)


def checked_id(text: str) -> str:
    """For an id that goes into a path, where one such as ".." would name another route."""
    from pydantic import TypeAdapter, ValidationError

    from ledger.contract.errors import Refusal
    from ledger.contract.values import Id

    try:
        return TypeAdapter(Id).validate_python(text)
    except ValidationError as error:
        raise Refusal("invalid", "'{text}': {errors}.", text=text, errors=error.errors()[0]["msg"]) from None


def language() -> Language:
    """The locale's language, by the usual order of variables."""
    return negotiate(next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), None))


@cache
def console() -> "Console":
    """It reads no markup in strings. Pass users' text through `safe` all the same."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def safe(text: str, style: str = "", *, one_line: bool = False) -> "Text":
    """Users' text for `console()`: no markup, no escape sequence, and each hidden character spelt out."""
    from rich.text import Text

    shown = Text(style=style)
    for piece, was_hidden in pieces(text):
        shown.append(
            piece.replace("\n", " ").replace("\t", " ") if one_line else piece, "reverse" if was_hidden else None
        )
    return shown


def print_json(value: Any) -> None:
    """One line for a model or a plain value. Text stays readable, and hidden characters become JSON escapes."""
    line = json.dumps(value.model_dump(mode="json") if hasattr(value, "model_dump") else value, ensure_ascii=False)
    line = "".join(json.dumps(chr(int(piece[3:-1], 16)))[1:-1] if hidden else piece for piece, hidden in pieces(line))
    typer.echo(line.encode())  # JSON is UTF-8, whatever the locale
