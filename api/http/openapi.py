"""The last touches to the OpenAPI document, for those who generate a client from it."""

import warnings
from datetime import datetime
from functools import cache
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.alias_generators import to_pascal
from pydantic.warnings import UnsupportedFieldAttributeWarning

from api.http.command_schemas import command_routes
from ledger.contract.errors import Problem
from ledger.contract.webhooks import AttentionNeeded, BadgeFell, ReportReady
from ledger.domain.model import Aggregate, Event
from ledger.domain.rules.registry import AGGREGATES
from projections.audit.feed import id_names, public_fields

_RETRIED: dict[int | str, dict[str, Any]] = {"default": {"description": "Any status but 2XX is tried again."}}
_TIME: Any = Annotated[datetime, msgspec.Meta(tz=True)]


def _spell_out(node: object) -> None:
    """Generators need a type beside an enum, and take a number with no format for 32 bits, which tokens overflow."""
    if isinstance(node, dict):
        if "enum" in node:
            node.setdefault("type", "string")
        if node.get("type") in ("integer", "number"):
            node.setdefault("format", "int64" if node["type"] == "integer" else "double")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _spell_out(child)


def _data_type(kind: type[Aggregate], event: type[Event]) -> type[msgspec.Struct]:
    """An event's `data` in the feed."""
    hints = get_type_hints(event)
    fields: dict[str, Any] = dict.fromkeys(id_names(kind), str | None if kind.ID_PARTS else str)
    for name in public_fields(event):
        fields[name] = hints[name]
        if name.endswith("_at"):
            fields[name] = _TIME if hints[name] is float else _TIME | None
    name = f"{to_pascal(event.TYPE.replace('.', '_'))}Data"
    return msgspec.defstruct(name, list(fields.items()), namespace={"__doc__": event.__doc__})


def _event_schemas() -> dict[str, Any]:
    by_type = {event.TYPE: _data_type(kind, event) for kind in AGGREGATES.values() for event in kind.event_types()}
    # These two name a part of the ledger's own bookkeeping, or happen to any kind of thing.
    by_type |= dict.fromkeys(("cascade.advanced", "timers.set_back"), dict[str, Any])  # type: ignore[arg-type]
    refs, schemas = msgspec.json.schema_components(by_type.values(), ref_template="#/components/schemas/{name}")
    about = "The shape of an event's `data`, under the name of its `type`."
    return schemas | {
        "EventData": {"type": "object", "description": about, "properties": dict(zip(by_type, refs, strict=True))}
    }


def _describe_webhooks(app: FastAPI) -> None:
    @app.webhooks.post("attention.needed", description=AttentionNeeded.__doc__, responses=_RETRIED)
    def attention_needed(body: AttentionNeeded) -> None: ...

    @app.webhooks.post("attention.badge", description=BadgeFell.__doc__, responses=_RETRIED)
    def badge_fell(body: BadgeFell) -> None: ...

    @app.webhooks.post("attention.report", description=ReportReady.__doc__, responses=_RETRIED)
    def report_ready(body: ReportReady) -> None: ...


def install(app: FastAPI) -> None:
    @cache
    def openapi() -> dict[str, Any]:
        _describe_webhooks(app)
        # FastAPI silences this warning about its own field, but not for a model whose build was deferred.
        with warnings.catch_warnings(action="ignore", category=UnsupportedFieldAttributeWarning):
            document = get_openapi(
                title=app.title,
                version=app.version,
                routes=[*command_routes(), *app.routes],
                webhooks=app.webhooks.routes,
                separate_input_output_schemas=False,
            )
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        document["components"]["schemas"] |= _event_schemas()
        _spell_out(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
