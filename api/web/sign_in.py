"""Signing in and out. A link is used up only by a press of its page's button, which no link preview makes."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from api.http.access import ledger_of
from api.http.commands import parse_fields
from api.server.service import Reader
from api.visible import visible
from api.web import cookies
from api.web.devices import device_name
from api.web.visit import Posted, Viewer, Visit, Visiting, visit_of
from ledger.contract.directory import RevokeToken
from ledger.contract.errors import Refusal
from ledger.contract.sign_in import RedeemSignInLink, SignOut
from ledger.domain.rules.rights import existing, require
from ledger.domain.rules.rule import SERVICE
from ledger.domain.rules.sign_in import usable_link
from ledger.domain.state.directory import Account

router = APIRouter()


async def _check(request: Request, fields: object) -> tuple[RedeemSignInLink, Account]:
    """By a read, so that a stranger's guesses never queue for the writer."""
    command = parse_fields(RedeemSignInLink, fields)
    return command, await ledger_of(request).read(
        Reader.of(SERVICE), lambda facts, _: existing(facts, Account, usable_link(facts, command.secret).offer.account)
    )


async def _end(visit: Visit, session: str | None) -> None:
    """One session of the visitor's, or all of them."""
    caller = visit.reader.caller
    await visit.ledger.query(caller, lambda *_: None)  # the service acts for this session, so it must still be valid
    require(session == caller.token or not caller.read_only, "A read-only session can sign out only itself.")
    await visit.ledger.run(SERVICE, SignOut(account=visit.reader.require_account(), session=session))


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return Viewer.of(request).page("sign_in.html", 200)


@router.post("/whose-link")
async def whose_link(request: Request, fields: Posted) -> Response:
    """So that nobody is lured into someone else's account unawares."""
    _, person = await _check(request, fields)
    return JSONResponse({"name": visible(person.display_name[:200])})


@router.post("/sign-in")
async def sign_in(request: Request, fields: Posted) -> Response:
    ledger = ledger_of(request)
    command, _ = await _check(request, fields)
    device = device_name(request.headers.get("user-agent", ""))
    session = await ledger.run(SERVICE, RedeemSignInLink(secret=command.secret, device=device))
    # A browser holds one session. The one that this replaces could never be signed out from here again.
    with suppress(Refusal):
        replaced = await visit_of(request)
        await _end(replaced, replaced.reader.caller.token)
    response = JSONResponse({"key": cookies.key_for(request, session.token)})
    lasts = int(session.expires_at.timestamp() - ledger.now()) + 1
    cookies.write(request, response, cookies.SESSION, session.token, lasts)
    return response


@router.post("/sign-out")
async def sign_out(request: Request, fields: Posted, visit: Visiting) -> Response:
    await _end(visit, None if fields == {"everywhere": True} else visit.reader.caller.token)
    response = JSONResponse({})
    cookies.write(request, response, cookies.SESSION, "", 0)
    return response


@router.post("/end-session")
async def end_session(fields: Posted, visit: Visiting) -> Response:
    """For another device."""
    command = parse_fields(RevokeToken, fields)
    await _end(visit, command.id)
    return JSONResponse({})
