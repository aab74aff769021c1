"""The inbox is one statement, and its cost follows what is open, not the history."""

import re
import threading
import time

import pytest

from ledger.contract.inbox import GetInbox
from ledger.store.postgres import PostgresSession
from ledger.store.sqlite import SqliteSession
from projections.catalog import VIEWS
from projections.inbox.query import read_inbox
from tests.support.steps import DEPLOY, open_window

TABLES = {"stored_events", "lookup", *(table.name for view in VIEWS for table in view.tables)}


def given_rooms(ledger, rooms):
    """Each holds an item of every kind for ana."""
    open_window(ledger)
    for room in rooms:
        nova, ben = {"actor": "nova"}, {"actor": "ben", "room": room}
        ledger.batch(
            [{"command": "set_room", "room": room}]
            + [{"command": "set_member", "room": room, "account": id} for id in ("ana", "ben", "nova")]
            + [
                {"command": "post_message", **ben, "id": f"{room}-1", "text": "hi", "mentions": ["ana"]},
                {"command": "claim_wakes", **nova, "id": room, "room": room, "window": "w", "epoch": 1},
                {"command": "report_delivery", **nova, "delivery": room, "outcome": "uncertain"},
                {"command": "post_message", **ben, "id": f"{room}-2", "text": "hello?"},
                {"command": "create_card", **ben, "id": room, "title": "work", "assignee": "nova"},
                {"command": "start_card", **nova, "card": room, "holder": "session"},
                {"command": "finish_card", **nova, "card": room, "epoch": 1, "outcome": "failed"},
                {"command": "request_permission", **nova, **DEPLOY, "id": room, "room": room},
            ]
        )


@pytest.fixture
def statements(monkeypatch):
    """Each statement that a reader's thread sends, with its parameters."""
    sent = []

    def noting(method):
        def noted(session, sql, params=None):
            if threading.current_thread().name.startswith("reader"):
                sent.append((sql, params))
            return method(session, sql, params)

        return noted

    for kind in (SqliteSession, PostgresSession):
        for name in ("query", "execute", "query_bulk"):
            monkeypatch.setattr(kind, name, noting(getattr(kind, name)))
    return sent


@pytest.mark.parametrize("rooms", [1, 40])
def test_the_inbox_is_one_statement_whatever_the_number_of_rooms(ledger, statements, rooms):
    given_rooms(ledger, [f"r{n}" for n in range(rooms)])
    statements.clear()

    inbox = ledger.get("/v1/inbox", "ana", limit=1000)

    assert (len(inbox["items"]), len(statements)) == (5 * rooms, 1)


class Explaining:
    """A session that keeps the plan of the statement that it runs."""

    def __init__(self, session):
        self.session = session

    def query(self, sql, params):
        explain = "EXPLAIN QUERY PLAN" if isinstance(self.session, SqliteSession) else "EXPLAIN (ANALYZE, FORMAT JSON)"
        self.sql, self.plan = sql, self.session.query(f"{explain} {sql}", params)
        return self.session.query(sql, params)


def explained(ledger):
    with ledger.service.log.database.reading() as session:
        explaining = Explaining(session)
        read_inbox(explaining, "ana", time.time(), GetInbox())
    return explaining


def nodes(plan):
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes(child)


def postgres_scans(ledger):
    return [node for node in nodes(explained(ledger).plan[0][0][0]["Plan"]) if "Relation Name" in node]


def test_its_plan_reaches_every_table_by_a_key(ledger):
    given_rooms(ledger, ["a", "b"])

    if ledger.service.log.database.shared:
        steps = [scan for scan in postgres_scans(ledger) if scan["Relation Name"] != "stored_events"]
        unkeyed = [scan for scan in steps if "Index Cond" not in scan]
    else:
        found = explained(ledger)
        # The plan calls a table by its alias, and the statement uses no table's alias for anything else.
        names = TABLES | set(re.findall(rf"(?:FROM|JOIN) (?:{'|'.join(TABLES)}) ([a-z]{{1,3}})\b", found.sql))
        steps = [row[3] for row in found.plan if re.match(r"SCAN|SEARCH", row[3]) and row[3].split()[1] in names]
        unkeyed = [step for step in steps if not re.match(r"SEARCH (stored_events$|\w+ USING (?!AUTO).*\(\w+=)", step)]

    assert len(steps) > 20
    assert unkeyed == []


def work_done(ledger):
    """Rows visited on PostgreSQL, and steps of the virtual machine on SQLite."""
    if ledger.service.log.database.shared:
        scans = postgres_scans(ledger)
        return sum(
            (scan["Actual Rows"] + scan.get("Rows Removed by Filter", 0)) * scan["Actual Loops"] for scan in scans
        )
    steps = []
    with ledger.service.log.database.reading() as session:
        read_inbox(session, "ana", time.time(), GetInbox())
        connection = session._cursor.connection
        connection.set_progress_handler(lambda: steps.append(1), 1)
        read_inbox(session, "ana", time.time(), GetInbox())
        connection.set_progress_handler(None, 1)
    return len(steps)


def given_history(ledger, numbers):
    """Settled work of every kind, unread messages, and a day since."""
    nova, ben = {"actor": "nova"}, {"actor": "ben", "room": "ops"}
    ledger.batch(
        [
            command
            for id in numbers
            for command in (
                {"command": "post_message", **ben, "id": id, "text": "hi", "mentions": ["ana"]},
                {"command": "claim_wakes", **nova, "id": id, "room": "ops", "window": "w", "epoch": 1},
                {"command": "finish_turn", **nova, "delivery": id, "outcome": "done"},
                {"command": "create_card", **ben, "id": id, "title": "work", "assignee": "nova"},
                {"command": "cancel_card", "card": id},
                {"command": "request_permission", **nova, **DEPLOY, "id": id},
                {"command": "withdraw_permission", **nova, "permission": id},
            )
        ]
    )
    ledger.advance(86_401)


def test_history_adds_nothing_to_its_work(ledger):
    given_rooms(ledger, ["a", "b"])
    given_history(ledger, range(2))
    little = work_done(ledger)

    given_history(ledger, range(2, 140))

    assert 0 < work_done(ledger) <= little + 10
