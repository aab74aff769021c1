"""The commands and the batch as fully typed routes, for the OpenAPI document alone."""

from functools import reduce
from operator import or_
from types import GenericAlias
from typing import Annotated, Any, Literal

from fastapi import Depends
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, create_model

from api.http import problems
from api.http.access import bearer
from api.http.commands import Numbers
from ledger.contract.base import Model
from ledger.contract.errors import Problem
from ledger.contract.sources import Repeated
from ledger.contract.values import MAX_BATCH
from ledger.domain.rules.registry import RULES


def _route(path: str, body: Any, result: Any) -> APIRoute:
    async def signature(command: body) -> None:
        """Never called."""

    name = path.rpartition("/")[2]
    return APIRoute(
        path,
        signature,
        methods=["POST"],
        name=name,
        operation_id=name,
        description=body.__doc__,
        tags=["commands"],
        dependencies=[Depends(bearer)],
        response_model=result,
        responses=problems.RESPONSES,
    )


def _model(name: str, about: str | None, base: Any, **fields: Any) -> Any:
    return create_model(name, __doc__=about, __base__=base, **fields)


def _batch_route() -> APIRoute:
    kinds = [rule.command for rule in RULES.values()]
    entries = [_model(f"Batched{kind.__name__}", kind.__doc__, kind, command=Literal[kind.NAME]) for kind in kinds]
    commands = GenericAlias(list, Annotated[reduce(or_, entries), Field(discriminator="command")])
    about = (
        "Run commands in order, each on its own. With `source`, and `first` as the first one's number, each runs once."
    )
    batch = _model("Batch", about, Numbers, commands=(commands, Field(max_length=MAX_BATCH)))
    answers: list[type[Model]] = [Problem, Repeated, *(kind.RESULT for kind in kinds)]
    fields = {
        name: (or_(field.annotation, None), None) for each in answers for name, field in each.model_fields.items()
    }
    about = "With status 200, the fields of the command's result. Otherwise those of a problem."
    result = _model("BatchResult", about, BaseModel, **fields | {"status": (int, ...)})
    return _route("/v1/batch", batch, _model("BatchResults", None, Model, results=GenericAlias(list, result)))


def command_routes() -> list[APIRoute]:
    singles = (_route(f"/v1/commands/{name}", rule.command, rule.command.RESULT) for name, rule in RULES.items())
    return [_batch_route(), *singles]
