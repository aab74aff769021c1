"""Who is looking at the panel, and how they like it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from api.http.access import ledger_of
from api.http.bodies import read_json
from api.locale import Language, negotiate
from api.server.service import Ledger, Reader
from api.web import cookies
from ledger.contract.errors import Refusal
from ledger.contract.inbox import GetInbox
from ledger.domain.rules.rights import existing
from ledger.domain.state.directory import Account, Room
from projections.inbox.query import read_inbox
from projections.queries import Reading
from projections.rooms import room_name

T = TypeVar("T")
Values = dict[str, Any]
Ask = Callable[[Reading, Account], Values]

zone_names = cache(available_timezones)


@dataclass(frozen=True)
class Viewer:
    """A browser's preferences. An empty choice leaves the matter to the browser."""

    language: Language
    chosen_language: str
    theme: str
    zone: ZoneInfo

    @classmethod
    def of(cls, request: Request) -> "Viewer":
        chosen, theme, zone = (cookies.read(request, name) for name in ("language", "theme", "zone"))
        language = negotiate(chosen or request.headers.get("accept-language"))
        return cls(language, chosen, theme, ZoneInfo(zone if zone and zone in zone_names() else "UTC"))

    def render(self, template: str, /, **values: Any) -> str:
        from api.web.templating import render

        return render(template, self.language, self.zone, {"viewer": self, **values})

    def page(self, template: str, status: int, /, **values: Any) -> HTMLResponse:
        return HTMLResponse(self.render(template, **values), status)


@dataclass(frozen=True)
class Visit:
    ledger: Ledger
    reader: Reader
    viewer: Viewer

    async def ask(self, question: Callable[[Reading, Account], T]) -> T:
        me = self.reader.require_account()
        return await self.ledger.read(self.reader, lambda facts, _: question(facts, existing(facts, Account, me)))

    async def fragment(self, template: str, ask: Ask) -> HTMLResponse:
        """Reads and renders at one moment, and off the event loop."""

        def shown(facts: Reading, me: Account) -> str:
            def name(id: str, kind: type[Account | Room] = Account) -> str:
                found = facts.get(kind, id)
                if isinstance(found, Room):
                    return room_name(facts, found)[:200]
                return found.display_name[:200] if isinstance(found, Account) else id

            common = {"me": me, "now": facts.now, "may_act": not self.reader.caller.read_only, "name": name}
            common["owner_of"] = lambda agent: existing(facts, Account, agent).owner
            return self.viewer.render(template, room_name=lambda id: name(id, Room), **common | ask(facts, me))

        return HTMLResponse(await self.ask(shown))

    async def page(self, template: str, ask: Ask) -> HTMLResponse:
        """A whole page, which also shows the badge."""

        def with_badge(facts: Reading, me: Account) -> Values:
            values = ask(facts, me)
            inbox = values.get("inbox") or read_inbox(facts.session, me.id, facts.now, GetInbox(limit=0)).inbox
            return values | {"badge": inbox.badge}

        return await self.fragment(template, with_badge)


async def visit_of(request: Request) -> Visit:
    ledger, secret = ledger_of(request), cookies.session(request)
    caller = await ledger.authenticate(secret) if secret else None
    if caller is None or caller.account is None:
        raise Refusal("unauthenticated", "You are not signed in. Open a sign-in link.")
    return Visit(ledger, Reader.of(caller), Viewer.of(request))


async def _posted(request: Request) -> object:
    """No form can set a header, and another origin's script may not: this is the guard against forged requests."""
    if "x-attention-panel" not in request.headers or request.headers.get("sec-fetch-site") not in (None, "same-origin"):
        raise Refusal("forbidden", "Only the panel's own pages may send this. Other programs use /v1, with a token.")
    return await read_json(request)


Visiting = Annotated[Visit, Depends(visit_of)]
Posted = Annotated[object, Depends(_posted)]
