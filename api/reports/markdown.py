"""The report as Markdown, ready to post in a room."""

import re

from api.locale import Language
from api.reports.outline import Line, Table, outline
from api.visible import visible
from ledger.contract.reports import WeeklyReport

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


def as_markdown(report: WeeklyReport, language: Language) -> str:
    title, summary, tables, caveats = outline(report, language)
    blocks = [f"## {_text(title)}", "\n".join(f"- {_text(line)}" for line in summary + caveats), *map(_table, tables)]
    return "\n\n".join(blocks) + "\n"
