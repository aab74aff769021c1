"""Writes the list of event types in docs/events.md from the code: `python -m tests.api.audit.events_page`."""

from pathlib import Path

import msgspec.inspect as types

from ledger.domain.rules.registry import AGGREGATES
from projections.audit.feed import id_names, public_fields

PAGE = Path(__file__).parents[3] / "docs" / "events.md"
MARK = "<!-- The rest is written by `python -m tests.api.audit.events_page`. -->"
NAMES = {
    types.StrType: "text",
    types.IntType: "integer",
    types.FloatType: "number",
    types.BoolType: "boolean",
    types.NoneType: "null",
    types.DictType: "object",
    types.StructType: "object",
}


def described(kind, name=""):
    match kind:
        case types.FloatType() if name.endswith("_at"):
            return "time"
        case types.UnionType():
            return " or ".join(described(each, name) for each in kind.types)
        case types.LiteralType():
            return " / ".join(f"`{value}`" for value in kind.values)
        case types.VarTupleType() | types.ListType():
            return f"list of {described(kind.item_type)}"
    return NAMES[type(kind)]


def row(event):
    shown = public_fields(event)
    fields = [
        f"**{field.name}**: {described(field.type, field.name) if field.name in shown else 'secret, left out'}"
        for field in types.type_info(event).fields
    ]
    return f"| `{event.TYPE}` | {' '.join((event.__doc__ or '').split())} | {'<br>'.join(fields)} |"


def section(kind):
    stream = "/".join([kind.KIND, *(name.upper() for name in id_names(kind))])
    ids = " and ".join(f"`{name}`" for name in id_names(kind))
    heading = [f"### {kind.KIND}", "", f"Stream `{stream}`; `data` also has {ids}.", ""]
    return [
        *heading,
        "| Type | Meaning | Fields |",
        "|---|---|---|",
        *map(row, kind.event_types()),
        "",
    ]


def updated(page):
    lines = [line for kind in AGGREGATES.values() for line in section(kind)]
    return "\n".join([page.partition(MARK)[0] + MARK, "", *lines])


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
