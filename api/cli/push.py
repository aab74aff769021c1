"""`attention push`: the channels on which you are told that you are needed."""

import secrets
import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli.shared import As, Failure, Json, connect_as_person, console, language, print_json, safe
from api.locale import Words

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.contract.pushes import ChannelPage

app = typer.Typer()
push = typer.Typer(no_args_is_help=True, help="Be told on your phone when you are needed.")
app.add_typer(push, name="push")

Channel = Annotated[str | None, typer.Argument(help="Its id or label. Leave it out if you have only one.")]

_OUTCOME_WITHIN = 70
_ASK_URL = Words("The channel's URL (hidden as you type)")
_ADDED = Words("Added channel {id}.")
_REMOVED = Words("Removed channel {id}, and erased its URL.")
_TRIAL_SENT = Words("Sent a trial push to {id}.")
_NONE = Words("You have no channels. Add one with `attention push add`.")
_COLUMNS = (Words("Channel"), Words("Service"), Words("Label"), Words("Last push"))


def _channels(client: "Client") -> "ChannelPage":
    from ledger.contract.pushes import ListChannels

    return client.read(ListChannels())


def _choose(client: "Client", name: str | None) -> str:
    channels = _channels(client).items
    found = [each for each in channels if each.id == name] or [each for each in channels if name in (None, each.label)]
    if len(found) == 1:
        return found[0].id
    if not channels:
        raise Failure(_NONE.say(language()))
    raise Failure("Name one of your channels: {channels}.", channels=", ".join(each.id for each in channels))


def send_and_wait(client: "Client", id: str) -> None:
    from api.notify.wording import outcome
    from ledger.contract.pushes import TestChannel

    client.send(TestChannel(channel=id))
    end = time.monotonic() + _OUTCOME_WITHIN
    while True:
        last = next((each.last_push for each in _channels(client).items if each.id == id), None)
        if last is None:
            raise Failure("Channel {id} has been removed.", id=id)
        if last.state == "sent":
            return console().print(safe(_TRIAL_SENT.say(language(), id=id)))
        if last.state not in ("waiting", "sending") or time.monotonic() > end:
            raise Failure("{id}: {last}", id=id, last=outcome(last, language()))
        time.sleep(0.1)


@push.command()
def add(
    url: Annotated[
        str | None, typer.Argument(help="Leave it out to be asked, which keeps it out of your shell's history.")
    ] = None,
    label: Annotated[str, typer.Option(help="A name for it, such as phone.")] = "",
    lang: Annotated[
        str | None, typer.Option("--language", help="That of its pushes.", show_default="your locale's")
    ] = None,
    trial: Annotated[bool, typer.Option("--test/--no-test", help="Send a trial push.")] = True,
    actor: As = None,
) -> None:
    """Add a channel, by its Apprise URL or the address that its app gives: ntfy, Bark, Feishu, WeCom, Slack or mail."""
    from ledger.contract.pushes import AddChannel

    with connect_as_person(actor) as client:
        if url is None and sys.stdin.isatty():
            url = typer.prompt(_ASK_URL.say(language()), hide_input=True)
        if url is None:
            url = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
        id = f"ch-{secrets.token_hex(4)}"
        client.send(AddChannel(id=id, url=url, label=label, language=lang or language()))
        console().print(_ADDED.say(language(), id=id))
        if trial:
            send_and_wait(client, id)


@push.command("list")
def list_channels(actor: As = None, as_json: Json = False) -> None:
    """Show your channels, and how the last push to each went."""
    with connect_as_person(actor) as client:
        channels = _channels(client)
    if as_json:
        return print_json(channels)
    if not channels.items:
        return console().print(_NONE.say(language()))
    from rich.table import Table

    from api.notify.wording import KEY_MISSING, outcome

    table = Table(*(column.say(language()) for column in _COLUMNS), box=None, pad_edge=False)
    for each in channels.items:
        last = each.last_push
        told = f"{last.at.astimezone():%m-%d %H:%M}  {outcome(last, language())}" if last else ""
        told = KEY_MISSING.say(language()) if each.key_missing else told
        table.add_row(safe(each.id), each.service, safe(each.label, one_line=True), told)
    return console().print(table)


@push.command("test")
def send_trial(channel: Channel = None, actor: As = None) -> None:
    """Send a trial push, and say how it went."""
    with connect_as_person(actor) as client:
        send_and_wait(client, _choose(client, channel))


@push.command()
def remove(channel: Channel = None, actor: As = None) -> None:
    """Remove a channel, and erase its URL."""
    from ledger.contract.pushes import RemoveChannel

    with connect_as_person(actor) as client:
        id = _choose(client, channel)
        client.send(RemoveChannel(channel=id))
    console().print(safe(_REMOVED.say(language(), id=id)))
