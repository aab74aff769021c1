"""`attention send` and `attention get`: any command, and any read."""

import json
import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

from api.cli.shared import As, Failure, connect, connect_as_person, print_json

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.domain.rules.rule import Rule

app = typer.Typer()


@app.command()
def send(
    name: Annotated[str | None, typer.Argument(metavar="[COMMAND]", help="Left out, lists the commands.")] = None,
    fields: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FIELD=VALUE]...", help="Or a JSON object, or - to read one. Left out, lists them."),
    ] = None,
    actor: As = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Send any command, and print its result as JSON."""
    import uuid

    from api.cli import fields as typed
    from ledger.domain.rules.registry import RULES

    if name is None:
        typed.print_commands(RULES)
        return
    name = name.replace("-", "_")
    if name == "batch":
        _send_batch(typed.parse({}, fields or ["-"]), actor)
        return
    rule = typed.rule_named(RULES, name)
    if not fields:
        typed.print_fields(rule)
        raise typer.Exit(2)
    schemas = rule.command.model_json_schema()["properties"]
    given = typed.parse(schemas, fields)
    made = {"id": str(uuid.uuid4())} if "id" in schemas and "id" not in given else {}
    command = rule.command.model_validate(given | made)
    with _sender(rule, command.actor or actor) as client:
        print_json(made | client.send(command).model_dump(mode="json"))


def _sender(rule: "Rule", actor: str | None) -> "Client":
    if rule.who == "account":
        return connect_as_person(actor)
    # ATTENTION_ACTOR is for the commands that take an actor. It should not shut its user out of the others.
    return connect(None if rule.who == "service" and actor == os.environ.get("ATTENTION_ACTOR") else actor)


def _send_batch(body: dict[str, Any], actor: str | None) -> None:
    from ledger.client.calls import Call

    if actor:
        raise Failure("In a batch, each command names its own actor. Leave out --as and ATTENTION_ACTOR.")
    with connect() as client:
        answer = client.read(Call("/v1/batch", json.loads, body=body))
    print_json(answer)
    if refused := sum(result["status"] != 200 for result in answer["results"]):
        raise Failure(
            "{refused} of {total} commands were refused. The others took effect.",
            refused=refused,
            total=len(answer["results"]),
        )


@app.command()
def get(
    path: Annotated[str, typer.Argument(metavar="PATH", help="What follows /v1/, such as wakes or agents/nova.")],
    parameters: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None,
    actor: As = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Make any read, and print its JSON. A stream prints a line for each event."""
    from urllib.parse import parse_qsl, quote

    from api.cli.fields import pair
    from ledger.client.calls import Call

    path, _, query = path.lstrip("/").removeprefix("v1/").partition("?")
    params: dict[str, Any] = dict([*parse_qsl(query), *map(pair, parameters or [])])
    if "wait" in params:
        params["wait"] = _seconds(params["wait"])
    if params.get("format", "json") != "json":
        raise Failure("get prints only JSON. Use `attention report --format` for the others.")
    call = Call(f"/v1/{quote(path, safe='/%', errors='replace')}", json.loads, params)
    with (connect_as_person if path.startswith("inbox") else connect)(params.get("actor", actor)) as client:
        streaming = path in ("inbox/stream", "badges/stream", "events/stream")
        for answer in client.stream(call) if streaming else [client.read(call)]:
            print_json(answer)


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise Failure("wait is a number of seconds, 60 at most.")
    return min(float(text), 3600)
