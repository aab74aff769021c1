"""Running a posted command, or a batch.

These are plain ASGI, since FastAPI's routing and dependencies would cost more than the command itself.
`command_schemas` describes them.
"""

import time
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
from fastapi import FastAPI
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from api.http.access import bearer_secret, refuse_unknown_parameters
from api.http.bodies import LARGE, SMALL, Body, read_body
from api.server.service import Ledger
from ledger.contract.base import Command, Done, Model
from ledger.contract.errors import Refusal
from ledger.contract.sources import Number, Repeated
from ledger.contract.values import MAX_BATCH, MAX_BODY_BYTES, Id, clean_text
from ledger.domain.rules.registry import RULES
from ledger.domain.rules.rule import Caller
from ledger.domain.rules.sources import is_final
from ledger.phrase import Phrase

T = TypeVar("T")

_MOST_FIELDS = 20_000
_FEW = 8
_SECONDS_A_PART = 0.03
_ACCOUNT_COMMANDS_A_PART = 100


class _Posted:
    """A caller's body. All work on one that is not small is done off the event loop, in the caller's turn."""

    def __init__(self, ledger: Ledger, caller: Caller, body: Body) -> None:
        self.ledger, self.caller, self.body = ledger, caller, body
        self.is_small = len(body.content) <= (SMALL if caller.account else LARGE)

    async def work(self, job: Callable[[], T]) -> T:
        return job() if self.is_small else await self.ledger.off_the_loop(self.caller, job)


Handler = Callable[[_Posted], Awaitable[bytes]]


def _check_field_count(fields: dict[str, object]) -> None:
    """pydantic makes an error for each unknown field, and keeps the interpreter's lock until it has them all."""
    count = len(fields)
    if count <= _MOST_FIELDS and isinstance(calls := fields.get("calls"), list):
        count += sum(len(call) for call in calls[: MAX_BATCH + 1] if isinstance(call, dict))
    if count > _MOST_FIELDS:
        raise Refusal(
            "invalid",
            "The command has over {most_fields} fields. Leave out the unknown ones.",
            most_fields=_MOST_FIELDS,
        )


M = TypeVar("M", bound=Model)


def parse_fields(kind: type[M], fields: object) -> M:
    if isinstance(fields, dict):
        _check_field_count(fields)
    try:
        parsed: M = kind.__pydantic_validator__.validate_python(fields)
    except ValidationError as error:
        raise Refusal.from_validation(error.errors(include_input=False)) from None
    return parsed


async def _run_one(kind: type[Command[Any]], posted: _Posted) -> bytes:
    command = await posted.work(lambda: parse_fields(kind, posted.body.parse()))
    result: Done = await posted.ledger.run(posted.caller, command)
    return result.__pydantic_serializer__.to_json(result)


def _parse_batched(entry: object) -> Command[Any] | Refusal:
    name = entry.pop("command", None) if isinstance(entry, dict) else None
    if not isinstance(name, str):
        return Refusal("invalid", 'Each entry is an object with the command\'s name, as in {"command": "set_room"}.')
    if name not in RULES:
        return Refusal(
            "not_found", "There is no command '{name}'. /openapi.json lists them.", name=clean_text(name[:100])
        )
    try:
        return parse_fields(RULES[name].command, entry)
    except Refusal as refusal:
        return refusal


def _batch_result(outcome: Done | Refusal) -> bytes:
    if isinstance(outcome, Refusal):
        return msgspec.json.encode(outcome.problem())
    if isinstance(outcome, Repeated):
        return b'{"status":200,"repeated":true}'
    return b'{"status":200,' + outcome.__pydantic_serializer__.to_json(outcome)[1:]


class Numbers(Model, extra="forbid"):
    source: Id | None = None
    first: Number | None = None


def _entries(posted: Body) -> tuple[deque[object], Numbers]:
    body = posted.parse()
    if not (isinstance(body, dict) and len(body) <= 3 and isinstance(commands := body.pop("commands", None), list)):
        raise Refusal("invalid", 'A batch is {"commands": [...]}, with no other field but source and first.')
    if len(commands) > MAX_BATCH:
        raise Refusal("too_large", "A batch holds at most {max_batch} commands. Split it.", max_batch=MAX_BATCH)
    try:
        numbers = Numbers.model_validate(body)
    except ValidationError as error:
        raise Refusal.from_validation(error.errors(include_input=False)) from None
    if (numbers.source is None) != (numbers.first is None):
        raise Refusal("invalid", "first: give source and first together, or neither.")
    return deque(commands), numbers


def _next_part(entries: deque[object], most: int) -> list[Command[Any] | Refusal]:
    """A command takes several times the memory of its JSON, so only so many are made as a short time allows."""
    part: list[Command[Any] | Refusal] = []
    end = time.perf_counter() + _SECONDS_A_PART
    while entries and len(part) < most:
        part.append(_parse_batched(entries.popleft()))
        if time.perf_counter() > end:
            break
    return part


async def _run_part(posted: _Posted, entries: deque[object], numbered: tuple[str, int] | None) -> list[bytes]:
    ledger, caller = posted.ledger, posted.caller
    parsed = await posted.work(partial(_next_part, entries, _ACCOUNT_COMMANDS_A_PART if caller.account else MAX_BATCH))
    outcomes = await ledger.run_counted(caller, parsed, numbered)
    for refusal in (each for each in outcomes if isinstance(each, Refusal)):
        if refusal.code in ("unavailable", "unauthenticated", "out_of_order") or (numbered and not is_final(refusal)):
            raise refusal

    def results() -> list[bytes]:
        return [_batch_result(each) for each in outcomes]

    # Even a short command can have a long result.
    return await ledger.off_the_loop(caller, results) if caller.account and len(parsed) > _FEW else results()


async def _run_batch(posted: _Posted) -> bytes:
    entries, numbers = await posted.work(partial(_entries, posted.body))
    if numbers.source and posted.caller.read_only:
        numbers = Numbers()  # it can run nothing, and must leave no event
    results: list[bytes] = []
    with posted.ledger.limits.holding(posted.caller, "commands waiting", len(entries)):
        while entries and sum(map(len, results)) <= MAX_BODY_BYTES:
            numbered = (numbers.source, numbers.first + len(results)) if numbers.source and numbers.first else None
            results += await _run_part(posted, entries, numbered)
    detail = Phrase(
        "Not run, since the results before it are over {max_body_bytes} bytes. Send it in another batch.",
        max_body_bytes=MAX_BODY_BYTES,
    )
    results += [_batch_result(Refusal("too_large", detail)) for _ in entries]
    return b'{"results":[%b]}' % b",".join(results)


_HANDLERS: dict[str | None, Handler] = {
    None: _run_batch,
    **{name: partial(_run_one, rule.command) for name, rule in RULES.items()},
}


async def _answer(handler: Handler, ledger: Ledger, caller: Caller, receive: Receive, declared_size: int) -> bytes:
    held = 0

    def hold(size: int) -> None:
        nonlocal held
        ledger.limits.take(caller, "bytes of large bodies", size)
        held += size

    try:
        return await handler(_Posted(ledger, caller, await read_body(receive, declared_size, hold)))
    finally:
        if held:
            ledger.limits.give_back(caller, "bytes of large bodies", held)


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (handler := _HANDLERS.get(scope["path_params"].get("name"))) is None:
            raise HTTPException(404)
        if scope["method"] != "POST":
            raise HTTPException(405, headers={"Allow": "POST"})
        ledger: Ledger = scope["app"].state.ledger
        caller = await ledger.authenticate(bearer_secret(scope))
        if scope["query_string"]:
            refuse_unknown_parameters(scope, ())
        body = await _answer(handler, ledger, caller, receive, int(dict(scope["headers"]).get(b"content-length", 0)))
        head = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": head})
        await send({"type": "http.response.body", "body": body})


def install(app: FastAPI) -> None:
    app.router.routes[:0] = [Route(path, _Endpoint()) for path in ("/v1/commands/{name}", "/v1/batch")]
