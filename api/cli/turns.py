"""`attention status` and `attention stop`."""

from typing import TYPE_CHECKING, Annotated

import typer

from api.cli.shared import As, Failure, Json, connect_as_person, console, language, print_json, safe
from api.locale import Words

if TYPE_CHECKING:
    from ledger.client import Client

app = typer.Typer()

_TIME_TO_CONFIRM = 5.0
_STOPPED = Words("Turn {id} has stopped.")
_ASKED = Words("Asked the host to stop turn {id}. If it does not confirm that, it shows in the inbox.")


@app.command()
def status(
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Only this agent.")] = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Show what your agents' sessions are doing, and for how long."""
    from api.cli.turn_view import print_status
    from ledger.client import reads

    with connect_as_person(actor) as client:
        ids = [agent] if agent else [each.id for each in reversed(client.read(reads.agents(limit=1000)).items)]
        found = [(client.read(reads.agent(id)), client.read(reads.sessions(id))) for id in ids]
    if as_json:
        print_json({"agents": [each.model_dump(mode="json") | its.model_dump(mode="json") for each, its in found]})
    else:
        print_status(found)


@app.command()
def stop(
    turn: Annotated[
        str | None, typer.Argument(metavar="[TURN]", help="Left out, the only running turn of your own agents.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="This agent's only running turn.")] = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Stop a turn, with its subagents and whatever it is running."""
    from ledger.contract.turns import StopTurn

    with connect_as_person(actor) as client:
        command = StopTurn(turn=turn or _only_running(client, agent))
        client.send(command)
        state = _state_after_stop(client, command.turn)
    if as_json:
        print_json({"turn": command.turn, "state": state})
    else:
        said = (_ASKED if state == "stopping" else _STOPPED).say(language(), id=command.turn)
        console().print(safe(said, one_line=True), soft_wrap=True)


def _only_running(client: "Client", agent: str | None) -> str:
    from ledger.client import reads

    agents = {agent} if agent else {each.id for each in client.read(reads.agents(limit=1000)).items}
    turns = client.read(reads.turns("running", agent=agent, limit=1000)).items
    if not (running := [each.id for each in turns if each.agent in agents]):
        raise Failure("No turn is running. `attention status` shows the sessions.")
    if len(running) > 1:
        raise Failure("Several turns are running. Name one of: {turns}", turns=", ".join(running[:10]))
    return running[0]


def _state_after_stop(client: "Client", id: str) -> str:
    import tenacity

    from ledger.client import reads

    looking = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda state: state == "stopping"),
        wait=tenacity.wait_fixed(0.1),
        stop=tenacity.stop_after_delay(_TIME_TO_CONFIRM),
        retry_error_callback=lambda _: "stopping",
    )
    return looking(lambda: client.read(reads.turn(id)).state)
