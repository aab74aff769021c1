"""`attention link` and `attention sign-out`."""

from typing import TYPE_CHECKING, Annotated

import typer

from api.cli.shared import Failure, Json, connect, connect_as_person, language, print_json
from api.locale import Words
from api.visible import visible
from ledger.client import local

if TYPE_CHECKING:
    from ledger.client import Client

app = typer.Typer()

_OPEN = Words("Open the inbox as {account} (the link works once, for {minutes:g} min):")
_LOCAL_ONLY = Words("Only this computer can open it. For a phone, run `attention phone`.")
_SIGNED_OUT = Words("{account} is signed out of the panel everywhere.")


def sign_in_url(client: "Client", account: str, expires_in: float = 600, *, read_only: bool = False) -> str:
    """`client` has the service token, and no actor."""
    from ledger.contract.sign_in import GetPanelAddress, IssueSignInLink

    link = client.send(IssueSignInLink(account=account, expires_in=expires_in, read_only=read_only))
    return (client.read(GetPanelAddress()).public_url or client.url) + link.path


def print_qr(url: str) -> None:
    import segno

    # Its own colours, since a camera wants dark on light whatever the terminal's theme.
    rows = [list(row) for row in segno.make_qr(url, error="l").matrix_iter(border=2)]
    for upper, lower in zip(rows[::2], [*rows[1::2], rows[0]], strict=True):
        line = "".join("█▀▄ "[2 * above + below] for above, below in zip(upper, lower, strict=True))
        typer.secho(line, fg="bright_white", bg="black")


def print_link(
    client: "Client", account: str, *, qr: bool = False, expires_in: float = 600, read_only: bool = False
) -> str:
    url = sign_in_url(client, account, expires_in, read_only=read_only)
    typer.echo(_OPEN.say(language(), account=visible(account), minutes=round(expires_in / 60, 1)))
    typer.echo(f"  {url}")
    if qr and not local.is_local(url):
        print_qr(url)
    return url


Person = Annotated[str | None, typer.Argument(metavar="[ACCOUNT]", help="A person. Leave it out if there is only one.")]


def person_named(account: str | None) -> str:
    with connect_as_person(account) as client:
        if client.actor is None:
            raise Failure("This needs the service token. Ask whoever runs the ledger.")
        return client.actor


@app.command()
def link(
    account: Person = None,
    expires_in: Annotated[float, typer.Option(metavar="SECONDS", help="How long the link can be used.")] = 600,
    read_only: Annotated[bool, typer.Option("--read-only", help="A session that can look but not act.")] = False,
    qr: Annotated[bool, typer.Option(help="Print a QR code too.")] = True,
    as_json: Json = False,
) -> None:
    """Print a single-use link that signs a person in to the panel."""
    person = person_named(account)
    with connect() as client:
        if as_json:
            return print_json({"account": person, "url": sign_in_url(client, person, expires_in, read_only=read_only)})
        url = print_link(client, person, expires_in=expires_in, read_only=read_only)
    if qr:
        print_qr(url)
    if local.is_local(url):
        typer.echo(_LOCAL_ONLY.say(language()))
    return None


@app.command()
def sign_out(account: Person = None) -> None:
    """End all of a person's panel sessions and unused links, as after losing a phone."""
    from ledger.contract.sign_in import SignOut

    person = person_named(account)
    with connect() as client:
        client.send(SignOut(account=person))
    typer.echo(_SIGNED_OUT.say(language(), account=visible(person)))
