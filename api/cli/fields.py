"""A command's fields as typed in a shell. Each value is read by its field's type, so text always stays text."""

import difflib
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from api.cli.shared import Failure, console

if TYPE_CHECKING:
    from ledger.domain.rules.rule import Rule

Schema = Mapping[str, Any]

_SENDERS = {
    "service": "the service",
    "account": "an account",
    "agent": "an agent",
    "either": "an account or the service",
}


def rule_named(rules: Mapping[str, "Rule"], name: str) -> "Rule":
    if name not in rules:
        guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, rules, 1))
        raise Failure("There is no command '{name}'.{guess} `attention send` lists them.", name=name, guess=guess)
    return rules[name]


def pair(argument: str) -> tuple[str, str]:
    name, equals, value = argument.partition("=")
    if not (name and equals):
        raise Failure("Write each field as NAME=VALUE, and quote a value that has spaces.")
    return name, value


def parse(schemas: Mapping[str, Schema], arguments: Sequence[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for argument in arguments:
        if argument == "-" or argument.lstrip().startswith("{"):
            found = _json(sys.stdin.buffer.read() if argument == "-" else argument, "The input")
            if not isinstance(found, dict):
                raise Failure("The input must be one JSON object.")
        else:
            name, text = pair(argument)
            name = name.replace("-", "_")
            found = {name: _value(name, text, schemas[name]) if name in schemas else text}
        if twice := fields.keys() & found.keys():
            raise Failure("{twice} is given twice. Write a list as a,b or as JSON.", twice=min(twice))
        fields |= found
    return fields


def _json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Failure("{what} is not valid JSON: {error}.", what=what, error=error) from None


def _forms(schema: Schema) -> tuple[Schema, bool]:
    """Its main form, and whether it may be null."""
    forms = schema.get("anyOf", [schema])
    return forms[0], any(form.get("type") == "null" for form in forms)


def _value(name: str, text: str, schema: Schema) -> Any:
    form, nullable = _forms(schema)
    is_free_text = form.get("type") == "string" and not form.keys() & {"pattern", "format", "enum"}
    if nullable and text == "null" and not is_free_text:
        return None
    match form.get("type"):
        case "string":
            return text
        case "array" if not text.lstrip().startswith("["):
            return [part.strip() for part in text.split(",") if part.strip()]
        case "array" | "object":
            return _json(text, name)
    with suppress(ValueError, RecursionError):
        return json.loads(text.lower())
    return text  # for the command's model to refuse, in its own words


def _summary(rule: "Rule") -> str:
    return " ".join((rule.command.__doc__ or "").split())


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    from rich.table import Column, Table

    table = Table.grid(Column(style="cyan", no_wrap=True), padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    console().print(table)


def print_commands(rules: Mapping[str, "Rule"]) -> None:
    _print_table([(name, _summary(rule)) for name, rule in rules.items()])


def print_fields(rule: "Rule") -> None:
    schema = rule.command.model_json_schema()
    rows = []
    for name, field in schema["properties"].items():
        form, _ = _forms(field)
        kind = " | ".join(map(str, form.get("enum", []))) or ("id" if "pattern" in form else form.get("type", "JSON"))
        need = "made if left out" if name == "id" else "required" if name in schema["required"] else "optional"
        if field.get("default") is not None:
            need = f"default {json.dumps(field['default'])}"
        if name != "actor":
            rows.append((f"  {name}", form.get("format", kind) if kind == "string" else kind, need))
    console().print(f"{rule.command.NAME}, by {_SENDERS[rule.who]}: {_summary(rule)}")
    _print_table(rows)
