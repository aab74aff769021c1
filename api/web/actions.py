"""The panel's buttons. Each is a command, run with the signed-in person's own rights."""

import hmac

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from api.http.commands import parse_command
from api.language import Words
from api.web import cookies, phrases
from api.web.visit import Posted, Viewer, Visiting
from ledger.contract.errors import Refusal
from ledger.domain.rules.book import RULES

router = APIRouter()

_NO_KEY = Words(
    "This browser can still read, but has lost its key to act. Open a new sign-in link.",
    "此浏览器仍可查看，但用于操作的密钥已丢失。请打开新的登录链接。",
)


@router.post("/do/{name}")
async def do(request: Request, name: str, fields: Posted, visit: Visiting) -> Response:
    key = cookies.action_key(request, cookies.read(request, cookies.SESSION))
    if not hmac.compare_digest(request.headers.get("x-attention-key", "").encode(), key.encode()):
        raise Refusal("forbidden", _NO_KEY.say(visit.viewer.language))
    if name not in RULES:
        raise Refusal("not_found", "There is no such command. Reload the page.")
    result = await visit.ledger.run(visit.reader.caller, parse_command(RULES[name].command, fields))
    return JSONResponse({"position": result.position})


def refused(refusal: Refusal, viewer: Viewer) -> Response:
    return JSONResponse(refusal.problem() | {"message": phrases.explain(refusal, viewer.language)}, refusal.status)
