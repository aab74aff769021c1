from contextlib import closing

from ledger.store.setup import derived_tables, open_log
from projections.catalog import VIEWS


def test_sqlite_finds_each_row_to_delete_by_its_whole_key(sqlite_database):
    with closing(open_log(sqlite_database, VIEWS)) as log, log.database.reading() as session:
        for table in derived_tables(VIEWS):
            row = f"({', '.join(['1'] * table.key)})"
            given = f"WITH given({table.key_names}) AS (VALUES {row}, {row})"

            plan = " ".join(step[3] for step in session.query(f"EXPLAIN QUERY PLAN {given} {table.delete.sql}"))

            assert f"({table.key_names.replace(', ', '=? AND ')}=?)" in plan, table.name
