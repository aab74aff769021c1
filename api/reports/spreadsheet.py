"""Reports as CSV, whose columns sum to the totals. A week has a row for each card, and each session with no card."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from ledger.contract.reports import Totals, UsageReport, WeeklyReport

_TEXTS = ("week", "card", "title", "room", "assignee", "parent", "state", "agent", "session")
*_COUNTS, _SEARCHES = Totals.model_fields
_HEADINGS = (*_TEXTS, *_COUNTS, "with_children_calls", "with_children_cost_usd", _SEARCHES)
# Chinese editions of Excel also take the full-width signs.
_is_formula = re.compile(r"[\t\r\n]|[\s\x00-\x1f]*[-=+@＝＋－＠]").match
_LONGEST_CELL = 32_000


def _cell(text: str | None) -> str:
    text = (text or "")[:_LONGEST_CELL]
    return f"'{text}" if _is_formula(text) else text


def _weekly_rows(report: WeeklyReport) -> Iterator[Sequence[object]]:
    rows: list[tuple[tuple[str | None, ...], Totals, Totals]] = [
        ((c.card, c.title, c.room, c.assignee, c.parent, c.state, None, None), c.own, c.with_children)
        for c in report.cards
    ]
    rows += [
        ((None, each.title, *[None] * 4, each.agent, each.session), each.total, each.total) for each in report.sessions
    ]
    yield _HEADINGS
    for texts, own, whole in rows:
        *counts, searches = vars(own).values()
        yield [report.week, *map(_cell, texts), *counts, whole.calls, whole.cost_usd, searches]


def _rows(report: UsageReport) -> Iterator[Sequence[object]]:
    yield report.by, "title", *Totals.model_fields
    yield from ((_cell(row.key), _cell(row.title), *vars(row.total).values()) for row in report.rows)


def file_name(report: WeeklyReport | UsageReport) -> str:
    return f"usage-{report.week if isinstance(report, WeeklyReport) else f'{report.since:%F}-by-{report.by}'}.csv"


def as_csv(report: WeeklyReport | UsageReport) -> bytes:
    """With a byte order mark, without which Excel reads UTF-8 as the local code page."""
    file = io.StringIO()
    csv.writer(file).writerows(_weekly_rows(report) if isinstance(report, WeeklyReport) else _rows(report))
    return file.getvalue().encode("utf-8-sig")
