"""`attention why`, `health` and `log`."""

from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from api.cli.shared import As, Failure, Json, checked_id, connect, language, print_json
from api.cli.times import parse_length, parse_time

if TYPE_CHECKING:
    from collections.abc import Iterator
    from datetime import datetime

    from ledger.client import Client
    from ledger.contract.audit import EventView

app = typer.Typer()

_FOLLOWER_PATIENCE = 60.0
_PAGE = 1000
_END = 2**53 - 1

Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this local time, or this long ago: 13:55, 2h.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")]


def _time(text: str | None, option: str) -> "datetime | None":
    return None if text is None else parse_time(text, option)


@app.command()
def why(
    wake: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A wake, a delivery, a turn or a permission request.")
    ] = None,
    message: Annotated[str | None, typer.Option(metavar="ID", help="Why did nobody react to this message?")] = None,
    card: Annotated[str | None, typer.Option(metavar="ID", help="Where did this card's time go?")] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Find this agent's wakes, with --around.")] = None,
    around: Annotated[
        str | None, typer.Option(metavar="TIME", help="Local time: 13:55, '2026-09-30 13:55'.", show_default="now")
    ] = None,
    within: Annotated[str, typer.Option(metavar="LENGTH", help="How far to look, to either side.")] = "30m",
    at: Annotated[str | None, typer.Option(metavar="MOMENT", help="As things stood at a position or a time.")] = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Explain what came of a wake, a message or a request, and what to do about it."""
    if [wake, message, card, agent].count(None) != 3 or (around and not agent):
        raise Failure(
            "Name one thing: `why WAKE`, `why --message ID`, `why --card ID`, or `why --agent ID --around 13:55`."
        )
    if at and (agent or card):
        raise Failure("--at goes with one wake or one message. Find the wake first, then ask about it.")
    moment = int(at) if at and at.isdecimal() else _time(at, "--at")
    middle, reach = parse_time(around or "0s", "--around"), parse_length(within, "--within")
    with connect(actor) as client:
        if wake is not None:
            _why_wake(client, checked_id(wake), moment, as_json)
        elif message is not None:
            _why_message(client, checked_id(message), moment, as_json)
        elif card is not None:
            _why_card(client, checked_id(card), as_json)
        elif agent is not None:
            _why_around(client, checked_id(agent), middle, reach, as_json)


def _why_wake(client: "Client", id: str, at: "int | datetime | None", as_json: bool) -> None:
    from api.cli.why_view import print_wake
    from ledger.client import Refusal, audit

    try:
        wake = _wake_named(client, id)
    except Refusal as no_wake:
        if no_wake.code == "not_found" and _why_request(client, id, at, as_json):
            return
        raise
    answer = client.read(audit.wake_why(wake, at=at, language=language()))
    if as_json:
        print_json(answer)
    else:
        print_wake(answer, replayed=at is not None)


def _why_request(client: "Client", id: str, at: "int | datetime | None", as_json: bool) -> bool:
    """False if the id is no request's either."""
    from api.cli.request_view import print_request
    from ledger.client import Refusal, reads

    try:
        request = client.read(reads.permission(id))
    except Refusal:
        return False
    if at is not None:
        raise Failure("--at goes with a wake or a message. `attention log --id` shows a request's history.")
    (print_json if as_json else print_request)(request)
    return True


def _why_message(client: "Client", id: str, at: "int | datetime | None", as_json: bool) -> None:
    from api.cli.why_view import print_message, print_timeline
    from ledger.client import audit

    answer = client.read(audit.message_why(id, at=at, language=language()))
    if as_json:
        print_json(answer)
        return
    print_message(answer, replayed=at is not None)
    woken = [each.wake for each in answer.agents if each.wake]
    if len(woken) == 1 and at is None:
        print_timeline(client.read(audit.wake_why(woken[0], language=language())))


def _why_card(client: "Client", id: str, as_json: bool) -> None:
    from api.cli.why_view import print_card
    from ledger.client import reads

    time = client.read(reads.card_time(id))
    if as_json:
        print_json(time)
    else:
        print_card(client.read(reads.card(id)), time)


def _why_around(client: "Client", agent: str, middle: "datetime", reach: float, as_json: bool) -> None:
    """The likeliest wake in full, and a line for each of the others."""
    from api.cli.why_view import print_none_found, print_others, print_wake
    from ledger.client import audit

    found = client.read(audit.wakes_around(agent, middle, within=reach, language=language()))
    first = client.read(audit.wake_why(found.wakes[0].wake, language=language())) if found.wakes else None
    if as_json:
        print_json(found.model_dump(mode="json") | {"why": first and first.model_dump(mode="json")})
    elif first:
        print_wake(first)
        print_others(found)
    else:
        print_none_found(agent, middle - timedelta(seconds=reach), middle + timedelta(seconds=reach))


def _wake_named(client: "Client", id: str) -> str:
    """The inbox names a delivery or a turn by its own id, which stands for its oldest wake."""
    from ledger.client import Refusal, reads

    try:
        return client.read(reads.wake(id)).id
    except Refusal as no_wake:
        if no_wake.code != "not_found":
            raise
        with suppress(Refusal):
            return client.read(reads.delivery(id)).wakes[0].id
        with suppress(Refusal, IndexError):
            return client.read(reads.delivery(client.read(reads.turn(id)).deliveries[0])).wakes[0].id
        raise


@app.command()
def health(
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Only this agent.")] = None,
    since: Since = None,
    until: Until = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Show how well each agent was woken, by default in the last seven days."""
    from api.cli.why_view import print_health
    from ledger.client import audit

    with connect(actor) as client:
        report = client.read(audit.wake_health(agent, since=_time(since, "--since"), until=_time(until, "--until")))
    (print_json if as_json else print_health)(report)


@app.command()
def log(
    types: Annotated[
        list[str] | None, typer.Option("--type", "-t", metavar="TYPE", help="A type or a family, such as delivery.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="What concerns this agent.")] = None,
    room: Annotated[str | None, typer.Option(metavar="ID", help="What concerns this room.")] = None,
    by: Annotated[str | None, typer.Option(metavar="ACCOUNT", help="What this account did.")] = None,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Events that name this id.")] = None,
    since: Since = None,
    until: Until = None,
    after: Annotated[int | None, typer.Option(min=0, metavar="POSITION", help="From this position on.")] = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=0, help="How many events at most.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing events as they happen.")] = False,
    as_json: Json = False,
) -> None:
    """Print the last 50 events, or all from --after or --since. It needs the service token."""
    from api.cli.why_view import print_event
    from ledger.client import audit

    show = print_json if as_json else print_event
    filters: dict[str, Any] = {"type": types, "agent": agent, "room": room, "by": by, "id": id}
    filters |= {"since": _time(since, "--since"), "until": _time(until, "--until")}
    from_start = after is not None or since is not None
    if follow and (until or (from_start and limit is not None)):
        raise Failure("--follow has no end. Leave out --until, and --limit where you name a start.")
    with connect() as client:
        if from_start:
            position = after or 0
            for event in () if follow else islice(_onward(client, position, filters), limit):
                show(event)
        else:
            position = max(
                (each.position for each in client.read(audit.events(before=_END, limit=1)).events), default=0
            )
            for event in _last(client, 50 if limit is None else limit, position, filters):
                show(event)
        if follow:
            client.patience = _FOLLOWER_PATIENCE
            with suppress(KeyboardInterrupt):
                for event in client.stream(audit.event_stream(position, **filters)):
                    show(event)


def _onward(client: "Client", after: int, filters: dict[str, Any]) -> "Iterator[EventView]":
    from ledger.client import audit

    while True:
        page = client.read(audit.events(after, limit=_PAGE, **filters))
        yield from page.events
        if not page.more:
            return
        after = page.position


def _last(client: "Client", count: int, head: int, filters: dict[str, Any]) -> "list[EventView]":
    from ledger.client import audit

    events: list[EventView] = []
    before, more = head + 1, True
    while more and len(events) < count:
        page = client.read(audit.events(before=before, limit=min(count - len(events), _PAGE), **filters))
        events[:0], before, more = page.events, page.position, page.more
    return events
