"""`attention show`, `approve`, `deny` and `resolve`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from api.cli import standing_rules
from api.cli.shared import As, Failure, Json, checked_id, connect_as_person, console, language, print_json, safe
from api.locale import Words

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.contract.permissions import Decision, PermissionView

app = typer.Typer()

Request = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="The request's id. At a terminal, the oldest if left out.")
]
Message = Annotated[str | None, typer.Option("--message", "-m", help="A note for the agent.")]

_LOOKED_THROUGH = 100
"""For the oldest request that can be answered here, and not only at its terminal."""

_QUESTIONS = {
    "approved": Words("Approve?"),
    "approved_for_session": Words("Approve, and until the session ends allow {scope}?"),
    "denied": Words("Deny?"),
    "abort": Words("Deny, and stop the agent's turn?"),
}
_DONE = {
    "approved": Words("Approved {id}."),
    "approved_for_session": Words("Approved {id}. Until the session ends, this allows {scope}."),
    "denied": Words("Denied {id}."),
    "abort": Words("Denied {id}, and stopped the turn."),
    "answered": Words("Answered {id}."),
    "resend": Words("Queued the wakes of {id} again."),
    "dismiss": Words("Dismissed {id}. Its wakes are cancelled."),
}
_NOTE_NOT_PASSED = Words("The note is in the record, but this agent's host cannot pass it on.")


@app.command()
def show(id: Request = None, actor: As = None, as_json: Json = False) -> None:
    """Print a permission request in full, or a turn with its last text."""
    from api.cli.request_view import print_request
    from api.cli.turn_view import print_turn
    from ledger.client import Refusal, reads

    with connect_as_person(actor) as client:
        try:
            (print_json if as_json else print_request)(_fetch(client, id, may_choose=True))
        except Refusal as no_request:
            if id is None or no_request.code != "not_found":
                raise
            try:
                (print_json if as_json else print_turn)(client.read(reads.turn(id)))
            except Refusal:
                raise no_request from None


@app.command()
def approve(
    id: Request = None,
    session: Annotated[
        bool, typer.Option("--session", help="And the scope that `show` prints, until the session ends.")
    ] = False,
    always: Annotated[bool, typer.Option("--always", help="And make the narrowest rule that allows it.")] = False,
    answer: Annotated[
        list[str] | None, typer.Option("--answer", "-a", help="The answer to a question; once for each, in order.")
    ] = None,
    message: Message = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="At a terminal, do not ask first.")] = False,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Let a tool run, approve a plan, or answer a question."""
    from api.cli.questions import answers_to
    from api.cli.request_view import scope_in_words

    with connect_as_person(actor) as client:
        request = _look_at(client, id, as_json)
        interactive = _is_attended(as_json) and request.state == "pending" and not request.terminal_only
        answers = answers_to(request, answer or [], may_ask=interactive)
        decision: Decision = "approved_for_session" if session and request.kind == "tool" else "approved"
        typed_just_now = answers is not None and not answer
        asks = interactive and not typed_just_now and not (yes and id)
        rules = standing_rules.offer(client, request.id, ask=asks, quiet=as_json) if always else []
        if asks and not always:
            question = _QUESTIONS[decision].say(language(), scope=scope_in_words(request))
            typer.confirm(safe(question, one_line=True).plain, abort=True)
        _decide(client, request, decision, message, answers, as_json)
        standing_rules.add_offered(client, rules, quiet=as_json)


@app.command()
def deny(
    id: Request = None,
    message: Message = None,
    abort: Annotated[bool, typer.Option("--abort", help="Also stop the agent's turn.")] = False,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Refuse a request."""
    with connect_as_person(actor) as client:
        request = _look_at(client, id, as_json)
        decision: Decision = "abort" if abort else "denied"
        if id is None:
            typer.confirm(_QUESTIONS[decision].say(language()), abort=True)
        _decide(client, request, decision, message, None, as_json)
        if message and request.takes_note == "never":
            typer.echo(_NOTE_NOT_PASSED.say(language()), err=True)


@app.command()
def resolve(
    id: Annotated[str, typer.Argument(metavar="ID", help="The blocked delivery's id.")],
    action: Annotated[Literal["resend", "dismiss"], typer.Argument(help="A resend may do the work twice.")],
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Send a blocked delivery's wakes again, or give them up."""
    from ledger.contract.wakes import ResolveDelivery

    with connect_as_person(actor) as client:
        _report(client.send(ResolveDelivery(delivery=id, action=action)), action, id, as_json)


def _is_attended(as_json: bool) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and not as_json


def _fetch(client: "Client", id: str | None, *, may_choose: bool) -> "PermissionView":
    from ledger.client import reads

    if id is None:
        if not may_choose:
            raise Failure("Name the request by its id, which `attention inbox` shows.")
        waiting = client.read(reads.inbox(kind="pending_permission", limit=_LOOKED_THROUGH)).items
        if not waiting:
            raise Failure("No request is waiting for your answer.")
        id = next((item for item in waiting if "decide_permission" in item.actions), waiting[0]).ref
    return client.read(reads.permission(checked_id(id)))


def _look_at(client: "Client", id: str | None, as_json: bool) -> "PermissionView":
    """Only someone who sees the request, and then says yes, may leave the choice of it to the program."""
    from api.cli.request_view import print_request

    request = _fetch(client, id, may_choose=_is_attended(as_json))
    if not as_json:
        print_request(request)
    return request


def _decide(
    client: "Client",
    request: "PermissionView",
    decision: "Decision",
    message: str | None,
    answers: dict[str, Any] | None,
    as_json: bool,
) -> None:
    from api.cli.request_view import scope_in_words
    from ledger.contract.permissions import DecidePermission

    done = client.send(DecidePermission(permission=request.id, decision=decision, message=message, answers=answers))
    _report(done, "answered" if answers else decision, request.id, as_json, scope_in_words(request))


def _report(done: object, what: str, id: str, as_json: bool, scope: str | None = None) -> None:
    if as_json:
        print_json(done)
    else:
        console().print(safe(_DONE[what].say(language(), id=id, scope=scope), "bold", one_line=True), soft_wrap=True)
