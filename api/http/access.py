"""Who is calling, as dependencies for routes."""

from collections.abc import Collection
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import QueryParams
from starlette.types import Scope

from api.server.service import Ledger, Reader
from ledger.contract.errors import Refusal
from ledger.contract.values import Id, clean_text
from ledger.domain.rules.rule import Caller
from ledger.domain.rules.sign_in import SESSION_PREFIX
from ledger.domain.rules.tokens import unauthenticated


def ledger_of(request: Request) -> Ledger:
    ledger: Ledger = request.app.state.ledger
    return ledger


def bearer_secret(scope: Scope) -> str:
    authorization: bytes = dict(scope["headers"]).get(b"authorization", b"")
    scheme, _, secret = authorization.decode("latin-1").partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or secret.startswith(SESSION_PREFIX):
        raise unauthenticated()
    return secret


def refuse_unknown_parameters(scope: Scope, known: Collection[str]) -> None:
    """A mistyped filter or actor would otherwise give a wrong answer that looks right."""
    for name in QueryParams(scope["query_string"]):
        if name not in known:
            raise Refusal("invalid", "{name}: unknown query parameter; leave it out.", name=clean_text(name[:100]))


class _Bearer(HTTPBearer):
    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        return await ledger_of(request).authenticate(bearer_secret(request.scope))


bearer = _Bearer(scheme_name="bearer", description="An account token, or the service token.")


async def _reader(
    caller: Annotated[Caller, Depends(bearer)],
    actor: Annotated[Id | None, Query(description="With the service token, the account to act as.")] = None,
) -> Reader:
    return Reader.of(caller, actor)


Asking = Annotated[Reader, Depends(_reader)]
