"""The report as Markdown, ready to post in a room."""

import re

from api.reports.outline import Line, Outline, Table
from api.visible import visible

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&@#!]")
_SPACE = "\u2002"
"""Unlike a plain space, this one survives at the start of a cell."""


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))


def _row(line: Line) -> str:
    cells = [_text(cell) for cell in (*line.texts, *line.figures)]
    cells[0] = line.branch.replace(" ", _SPACE) + cells[0]
    return "| " + " | ".join(f"**{cell}**" if line.strong and cell else cell for cell in cells) + " |"


def _table(table: Table) -> str:
    rule = "|" + " --- |" * len(table.heading.texts) + " ---: |" * len(table.heading.figures)
    return "\n".join([_row(table.heading), rule, *map(_row, table.lines)])


def as_markdown(report: Outline) -> str:
    title, summary, tables, caveats = report
    blocks = [f"## {_text(title)}", "\n".join(f"- {_text(line)}" for line in summary + caveats), *map(_table, tables)]
    return "\n\n".join(blocks) + "\n"
