"""A call to the ledger, apart from how it is sent: its request, and how to read its answer."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic
from urllib.parse import quote

from ledger.contract.base import Command, Done, Query, R_co, T_co
from ledger.contract.errors import Refusal
from ledger.contract.sources import Repeated


@dataclass(frozen=True)
class Call(Generic[T_co]):
    path: str
    parse: Callable[[bytes], T_co]
    params: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | None = None


def get(query: Query[T_co] | Call[T_co]) -> Call[T_co]:
    """Fields that are None are left out."""
    if isinstance(query, Call):
        return query
    given, path = dict(vars(query)), query.PATH
    parse: Any = query.RESULT.model_validate_json
    if query.IN_BODY:
        return Call(path, parse, body=given.popitem()[1].model_dump(mode="json", exclude_unset=True))
    if query.IN_PATH:
        path = path.format(id=quote(given.pop(query.IN_PATH), safe=""))
    params = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in given.items()
        if value is not None
    }
    return Call(path, parse, params)


def _fields(command: Command[Any], actor: str | None) -> dict[str, Any]:
    given = command.model_dump(mode="json", exclude_unset=True)
    return given | {"actor": actor} if actor and not command.actor else given


def post(command: Command[R_co], actor: str | None) -> Call[R_co]:
    parse: Any = command.RESULT.model_validate_json
    return Call(f"/v1/commands/{command.NAME}", parse, body=_fields(command, actor))


def post_batch(
    commands: Sequence[Command[Any]], actor: str | None, source: str | None = None, first: int = 1
) -> Call[list[Done | Refusal]]:
    """Without a source it is the whole of a new one, so that a repeat cannot undo what came after its first try."""

    def outcome(command: Command[Any], result: dict[str, Any]) -> Done | Refusal:
        if result["status"] != 200:
            return Refusal.from_problem(result)
        return Repeated(position=0) if result.get("repeated") else command.RESULT.model_validate(result)

    def parse(answer: bytes) -> list[Done | Refusal]:
        return [outcome(*each) for each in zip(commands, json.loads(answer)["results"], strict=True)]

    body: dict[str, Any] = {"commands": [{"command": each.NAME} | _fields(each, actor) for each in commands]}
    if source or len(commands) > 1:
        body |= {"source": source or f"client-{secrets.token_hex(12)}", "first": first}
    return Call("/v1/batch", parse, body=body)


def lost_results(commands: Sequence[Command[Any]], outcomes: Sequence[Done | Refusal]) -> list[int]:
    """The places of the repeated commands that can be asked for their results."""
    return [n for n, each in enumerate(outcomes) if isinstance(each, Repeated) and commands[n].CAN_BE_ASKED_AGAIN]
