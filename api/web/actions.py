"""The panel's buttons. Each is a command, run with the signed-in person's own rights."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from api.http.commands import parse_fields
from api.web import phrases
from api.web.typed_fields import PREPARED
from api.web.visit import Posted, Viewer, Visiting
from api.web.warnings import WARNINGS
from ledger.contract.errors import Refusal
from ledger.domain.rules.registry import RULES

router = APIRouter()


@router.post("/do/{name}")
async def do(name: str, fields: Posted, visit: Visiting) -> Response:
    if name not in RULES:
        raise Refusal("not_found", "There is no such command. Reload the page.")
    command, warning = parse_fields(RULES[name].command, fields), None
    caller = visit.reader.caller
    # What this session may not send at all is left for the rules to refuse.
    if (prepare := PREPARED.get(name)) and not caller.read_only and command.actor in (None, caller.account):
        command = await visit.ask(lambda facts, me: prepare(facts, me, command))
    result = await visit.ledger.run(caller, command)
    if warn := WARNINGS.get(name):
        warning = await visit.ask(lambda facts, _: warn(facts, command, visit.viewer.language))
    return JSONResponse({"position": result.position, "warning": warning})


def refused(refusal: Refusal, viewer: Viewer) -> Response:
    return JSONResponse(refusal.problem() | {"message": phrases.explain(refusal, viewer.language)}, refusal.status)
