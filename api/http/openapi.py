"""The last touches to the OpenAPI document, for those who generate a client from it."""

import warnings
from typing import Any

from fastapi import FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from ledger.contract.errors import Problem


def _widen_numbers(node: object) -> None:
    """Generators take a number with no format for 32 bits, which a week's tokens overflow."""
    if isinstance(node, dict):
        if node.get("type") in ("integer", "number"):
            node.setdefault("format", "int64" if node["type"] == "integer" else "double")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _widen_numbers(child)


def install(app: FastAPI) -> None:
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        # FastAPI silences this warning about its own field, but not for a model whose build was deferred.
        with warnings.catch_warnings(action="ignore", category=UnsupportedFieldAttributeWarning):
            document = describe()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        _widen_numbers(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
