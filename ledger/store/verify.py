"""Checking a ledger: its log is whole, and folding it afresh gives the views that are live."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.store.schema import read_meta
from ledger.store.setup import derived_tables
from ledger.store.sql import Row, Session, Table
from ledger.store.upkeep import (
    Damage,
    Progress,
    all_or_nothing,
    at_one_moment,
    copy_in,
    fold_again,
    named_failures,
    sound_log,
)
from ledger.store.views import View

# The library's own table, described here only to be compared.
_SNAPSHOTS = Table("snapshots", "originator_id TEXT, originator_version BIGINT, topic TEXT, state BLOB", key=2)
_ROWS_AT_ONCE = 2000
_CURE = "The log is sound, so `attention rebuild` mends this."


def verify(where: str, views: Sequence[View], progress: Progress) -> int:
    """Raises Damage at the first difference, or gives the number of events. The fresh fold is in a scratch file."""
    with at_one_moment(where) as (log, live), TemporaryDirectory(prefix="attention-verify-") as folder:
        head = log.head(live)
        # A damaged page is the live file's, so it is named before the scratch file's own handler sees it.
        with all_or_nothing(str(Path(folder, "fresh.db")), views) as (scratch, fresh), named_failures(log):
            for rows in sound_log(live, head, progress):
                copy_in(scratch, fresh, rows)
            if read_meta(live).get("derived") != read_meta(fresh)["derived"]:
                raise Damage(f"The views were made by another release. {_CURE}")
            tables, present = [*derived_tables(views), _SNAPSHOTS], log.database.table_names(live)
            if missing := [table.name for table in tables if table.name not in present]:
                raise Damage(f"Table {missing[0]} is missing. {_CURE}")
            fold_again(scratch, fresh, views, progress)
            for done, table in enumerate(tables, 1):
                for found, wanted in zip_longest(_rows(live, table), _rows(fresh, table)):
                    if found != wanted:
                        raise Damage(f"Table {table.name} {_difference(table, found, wanted)}. {_CURE}")
                progress("comparing", done, len(tables))
            if log.database.is_damaged(live):
                raise Damage(f"{log.database.name} has a damaged page outside the log. {_CURE}")
        return head


def _rows(session: Session, table: Table) -> Iterator[Row]:
    """In the order of its key, which is the same in both databases."""
    select, order = (
        f"SELECT {', '.join(table.derived)} FROM {table.name}",
        f"ORDER BY {table.key_names} LIMIT {_ROWS_AT_ONCE}",
    )
    names = [f"k{n}" for n in range(table.key)]
    following = f"{select} WHERE ({table.key_names}) > ({', '.join(f':{name}' for name in names)}) {order}"
    rows = session.query(f"{select} {order}")
    while rows:
        yield from rows
        rows = session.query(following, dict(zip(names, rows[-1], strict=False)))


def _difference(table: Table, found: Row | None, wanted: Row | None) -> str:
    """It names the row and the column but no value, which could be a message's text."""

    def key(row: Row) -> str:
        return ", ".join(
            f"{name} = {value!r}" for (name, _), value in zip(table.columns[: table.key], row, strict=False)
        )

    if found and wanted and found[: table.key] == wanted[: table.key]:
        column = next(name for name, a, b in zip(table.derived, found, wanted, strict=True) if a != b)
        return f"differs from the log in column {column} of the row with {key(found)}"
    if found and (wanted is None or found[: table.key] < wanted[: table.key]):
        return f"has a row that the log does not explain, with {key(found)}"
    return f"lacks the row with {key(wanted or ())}"
