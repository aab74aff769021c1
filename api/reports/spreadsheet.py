"""The report as CSV: a row for each card, and for each host session's usage with no card. Columns sum to totals."""

import csv
import io
import re

from ledger.contract.reports import Totals, WeeklyReport

_TEXTS = ("week", "card", "title", "room", "assignee", "parent", "state", "agent", "session")
_HEADINGS = (*_TEXTS, *Totals.model_fields, "with_children_calls", "with_children_cost_usd")
# Chinese editions of Excel also take the full-width signs.
_is_formula = re.compile(r"[\t\r\n]|[\s\x00-\x1f]*[-=+@＝＋－＠]").match
_LONGEST_CELL = 32_000


def _cell(text: str | None) -> str:
    text = (text or "")[:_LONGEST_CELL]
    return f"'{text}" if _is_formula(text) else text


def as_csv(report: WeeklyReport) -> bytes:
    """With a byte order mark, without which Excel reads UTF-8 as the local code page."""
    rows: list[tuple[tuple[str | None, ...], Totals, Totals]] = [
        ((c.card, c.title, c.room, c.assignee, c.parent, c.state, None, None), c.own, c.with_children)
        for c in report.cards
    ]
    rows += [((*[None] * 6, each.agent, each.session), each.total, each.total) for each in report.sessions]
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(_HEADINGS)
    for texts, own, whole in rows:
        writer.writerow([report.week, *map(_cell, texts), *vars(own).values(), whole.calls, whole.cost_usd])
    return file.getvalue().encode("utf-8-sig")
