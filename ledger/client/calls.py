"""A call to the ledger, apart from how it is sent: its request, and how to read its answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from ledger.contract.base import Command, Done, R_co
from ledger.contract.errors import Refusal

T_co = TypeVar("T_co", covariant=True)
M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Call(Generic[T_co]):
    path: str
    parse: Callable[[bytes], T_co]
    params: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | None = None


def get(model: type[M], path: str, *ids: str, **params: Any) -> Call[M]:
    """Each `{}` in the path takes one id. Parameters that are None are left out."""
    given = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in params.items()
        if value is not None
    }
    return Call(path.format(*(quote(id, safe="") for id in ids)), model.model_validate_json, given)


def _fields(command: Command[Any], actor: str | None) -> dict[str, Any]:
    fields = command.model_dump(mode="json", exclude_unset=True)
    return fields | {"actor": actor} if actor and not command.actor else fields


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
