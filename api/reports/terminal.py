"""The report in a terminal."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from api.reports.outline import Line, Outline, Table
from api.visible import visible

_NARROWEST = 36
"""A host session's id fits, so that it can be copied."""


def _cells(line: Line) -> list[str]:
    first, *rest = (visible(text.replace("\n", " ").replace("\t", " ")) for text in line.texts)
    return [line.branch + first, *rest, *line.figures]


def _fitted(cell: str, width: int, to_right: bool) -> str:
    room = width - cell_len(cell)
    if room < 0:
        return set_cell_size(cell, width - 1) + "…"
    return " " * room + cell if to_right else cell + " " * room


def _laid_out(table: Table, width: int | None) -> Text:
    # Laid out here, since rich's own table takes a second for a thousand cards.
    lines = [table.heading._replace(strong=True), *table.lines]
    rows = [_cells(line) for line in lines]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    if width:
        widths[0] = min(widths[0], max(_NARROWEST, width - sum(each + 2 for each in widths[1:])))
    text = Text()
    for line, row in zip(lines, rows, strict=True):
        fitted = (_fitted(cell, widths[n], n >= len(line.texts)) for n, cell in enumerate(row))
        text.append("\n" + "  ".join(fitted).rstrip(), "bold" if line.strong else None)
    return text


def print_report(console: Console, report: Outline) -> None:
    title, summary, tables, caveats = report
    console.print(visible(title), style="bold", soft_wrap=True)
    console.print("\n".join(summary), soft_wrap=True)
    for table in tables:
        console.print(_laid_out(table, console.width if console.is_terminal else None), soft_wrap=True)
    if caveats:
        console.print("\n" + "\n".join(map(visible, caveats)), style="yellow", soft_wrap=True)
