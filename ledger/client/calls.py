"""A call to the ledger, apart from how it is sent: its request, and how to read its answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic
from urllib.parse import quote

from ledger.contract.base import Command, Done, Query, R_co, T_co
from ledger.contract.errors import Refusal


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
    if query.IN_PATH:
        path = path.format(id=quote(given.pop(query.IN_PATH), safe=""))
    params = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in given.items()
        if value is not None
    }
    parse: Any = query.RESULT.model_validate_json
    return Call(path, parse, params)


def _fields(command: Command[Any], actor: str | None) -> dict[str, Any]:
    given = command.model_dump(mode="json", exclude_unset=True)
    return given | {"actor": actor} if actor and not command.actor else given


def post(command: Command[R_co], actor: str | None) -> Call[R_co]:
    parse: Any = command.RESULT.model_validate_json
    return Call(f"/v1/commands/{command.NAME}", parse, body=_fields(command, actor))


def post_batch(commands: Sequence[Command[Any]], actor: str | None) -> Call[list[Done | Refusal]]:
    def parse(answer: bytes) -> list[Done | Refusal]:
        return [
            command.RESULT.model_validate(result) if result["status"] == 200 else Refusal.from_problem(result)
            for command, result in zip(commands, json.loads(answer)["results"], strict=True)
        ]

    return Call("/v1/batch", parse, body={"commands": [{"command": c.NAME} | _fields(c, actor) for c in commands]})
