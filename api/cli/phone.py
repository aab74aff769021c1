"""`attention phone`."""

import secrets
import sys
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from api.cli.link import Person, person_named, print_link, print_qr
from api.cli.shared import Failure, connect, language
from api.locale import Words
from api.visible import visible
from ledger.client import local

if TYPE_CHECKING:
    import httpx2

    from ledger.client import Client

app = typer.Typer()

_ASK = Words("Tailscale is not installed. At which HTTPS address does your phone reach {url}?")
_ADDRESS = Words("Your phone reaches the ledger at {address}.")
_UNREACHED = Words("This machine gets no answer at {address}. Check that it leads to {url}.")
_SUBSCRIBE = Words("1. Install the ntfy app, and subscribe to this topic. Keep it to yourself:")
_SIGN_IN = Words("2. Scan this to sign in, and add the page to your home screen.")
_REMEMBERED = Words("All this is remembered. Run it again for another phone, or a new link.")


@app.command()
def phone(
    account: Person = None,
    address: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where your phone reaches this ledger.", show_default="Tailscale's"),
    ] = None,
    ntfy: Annotated[
        str | None, typer.Option(metavar="URL", help="The ntfy server.", show_default="https://ntfy.sh")
    ] = None,
    allow_http: Annotated[
        bool,
        typer.Option("--allow-http", help="Take an http:// address, at which others can read and steal a session."),
    ] = False,
) -> None:
    """Get pushes on your phone, and answer from it."""
    import msgspec

    from api.server import remembered
    from ledger.client.starting import start_if_missing
    from ledger.hosts.set_up.records import keep

    address, ntfy = (url and _checked(url, allow_http=allow_http) for url in (address, ntfy))
    if local.default_database().exists():
        start_if_missing()
    url, kept = local.own_ledger().url, remembered.recall(remembered.default_file())
    person = person_named(account)
    with connect() as service:
        if service.url != url:
            raise Failure("This sets up the ledger on this machine. Unset ATTENTION_URL, or use `attention push add`.")
        kept.public_url = address or _present_address(service) or _find_address(url, allow_http=allow_http)
        if kept.topic is None or (ntfy and ntfy != kept.topic.rpartition("/")[0]):
            kept.topic = f"{ntfy or 'https://ntfy.sh'}/attention-{secrets.token_hex(12)}"
            kept.push_allow = [_host_and_port(kept.topic)]
        keep(remembered.default_file(), msgspec.json.encode(kept))
        if _present_address(service) != kept.public_url:
            raise Failure(
                "The server was started with another ATTENTION_PUBLIC_URL. Change that, or leave out --address."
            )
        _say(_ADDRESS if is_reached(kept.public_url) else _UNREACHED, address=kept.public_url, url=url)
        _subscribe(service.acting_as(person), kept.topic)
        _say(_SIGN_IN)
        print_link(service, person, qr=True)
        _say(_REMEMBERED)


def _say(words: Words, **values: object) -> None:
    typer.echo(visible(words.say(language(), **values)))


def _checked(url: str, *, allow_http: bool) -> str:
    from api.server.settings import web_address

    try:
        url = web_address(url)
    except ValueError:
        raise Failure("'{url}' is not an address such as https://laptop.example.com.", url=url) from None
    if url.startswith("http:") and not (allow_http or local.is_local(url)):
        raise Failure(
            "Over plain HTTP, anyone on that network can read along and steal your session. "
            "Use HTTPS, or add --allow-http."
        )
    return url


def _host_and_port(url: str) -> str:
    parts = urlsplit(url)
    return parts.netloc.lower() if parts.port else f"{parts.netloc.lower()}:{443 if parts.scheme == 'https' else 80}"


def _present_address(service: "Client") -> str | None:
    from ledger.contract.sign_in import GetPanelAddress

    return service.read(GetPanelAddress()).public_url


def _find_address(url: str, *, allow_http: bool) -> str:
    from api.cli import tailscale

    if program := tailscale.program():
        return tailscale.serve(program, url)
    if sys.stdin.isatty():
        return _checked(typer.prompt(_ASK.say(language(), url=url)), allow_http=allow_http)
    raise Failure(
        "Your phone needs a private way in. Install Tailscale here and on it, or give an HTTPS address with --address."
    )


def health_at(address: str) -> "httpx2.Response":
    """It sends no token, since the address may be wrong."""
    import httpx2

    # A transport of its own takes no proxy from the environment.
    with httpx2.Client(timeout=10, transport=httpx2.HTTPTransport() if local.is_local(address) else None) as client:
        return client.get(f"{address}/healthz")


def is_reached(address: str) -> bool:
    import httpx2

    try:
        return "parked_deadlines" in health_at(address).text
    except httpx2.HTTPError:
        return False


def _subscribe(person: "Client", topic: str) -> None:
    import uuid

    from api.cli.push import send_and_wait
    from ledger.contract.pushes import AddChannel, ListChannels

    name = f"phone-{uuid.uuid5(uuid.NAMESPACE_URL, f'{topic} {person.actor}').hex[:6]}"
    id = next((each.id for each in person.read(ListChannels()).items if each.id.startswith(name)), None)
    if id is None:
        # A removed channel's id is never used again.
        id = f"{name}-{secrets.token_hex(2)}"
        person.send(AddChannel(id=id, url=topic.replace("http", "ntfy", 1), label="phone", language=language()))
    _say(_SUBSCRIBE)
    typer.echo(f"  {topic}")
    print_qr(topic)
    send_and_wait(person, id)
