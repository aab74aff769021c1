"""Rebuild, verify, export and restore, as a user runs them."""

import json
import os
import pty
import sqlite3
import stat
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from api.cli.app import program
from ledger.store import archive
from ledger.store.setup import open_log, open_to_read
from projections.catalog import VIEWS
from tests.api.audit.scenes import ask, in_flight, report
from tests.benchmarks.workload import fill
from tests.support.process import ATTENTION, ServerProcess, environment


def attention(*arguments):
    return CliRunner().invoke(program(), [str(each) for each in arguments], env={"LC_ALL": "C"}, catch_exceptions=False)


def succeeds(*arguments):
    result = attention(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def fails(*arguments):
    result = attention(*arguments)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1), result.output
    return result.stderr


def query(database, sql="SELECT * FROM log ORDER BY position"):
    with closing(open_to_read(str(database))) as log, log.database.reading() as session:
        return session.query(sql)


def before_the_pause(database):
    *rows, last = query(database)
    assert last[3] == "switch.set"
    return rows


def tamper(database, sql, **params):
    with closing(open_log(database, VIEWS, refolding=False)) as log, log.database.writing() as session:
        session.execute(sql, params)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A ledger that is longer than one part of any of the commands, and has a snapshot."""
    path = str(tmp_path_factory.mktemp("original") / "ledger.db")
    fill(path, 1000, after=[{"command": "set_agent_policy", "agent": "a0", "debounce": n} for n in range(1, 71)])
    return path


@pytest.fixture(scope="module")
def exported(original):
    path = Path(original).with_name("export.jsonl")
    succeeds("export", path, "--database", original)
    return path


@pytest.fixture
def filled(database, exported):
    succeeds("restore", exported, "--database", database)
    return database


def test_a_ledger_that_was_folded_commit_by_commit_verifies(original):
    assert "every stream is unbroken" in succeeds("verify", "--database", original)


def test_a_restored_ledger_has_the_same_log_and_exports_the_same_lines(filled, original, exported, tmp_path):
    assert before_the_pause(filled) == query(original)
    assert f"Verified {len(query(original)) + 1:,} events" in succeeds("verify", "--database", filled)
    succeeds("export", tmp_path / "again.jsonl", "--database", filled)
    assert (tmp_path / "again.jsonl").read_bytes().splitlines()[1:-1] == exported.read_bytes().splitlines()[1:]
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600


def test_a_running_ledger_moves_to_postgresql_through_a_pipe_and_carries_on(local_server, postgres_database, tmp_path):
    in_flight(local_server)
    report(local_server, "uncertain", detail="换行\u2028and\r\nmore")
    ask(local_server)
    awkward = {"_type_": "x", "big": 10**30, "small": 1e-7, "z": [{"b": None, "a": 2.0}]}
    local_server.do("request_permission", "nova", id="p2", room="ops", tool="Write", input=awkward)
    token = local_server.token_for("ana")
    script = '"$0" export - --database "$1" | "$0" restore - --database "$2"'
    subprocess.run(
        ["sh", "-c", script, ATTENTION, local_server.database, postgres_database], env=environment(tmp_path), check=True
    )
    assert before_the_pause(postgres_database) == query(local_server.database)
    with ServerProcess(postgres_database, tmp_path) as moved:
        moved.do("pause_all", paused=False)
        inbox = local_server.get("/v1/inbox", token=token)
        assert moved.get("/v1/inbox", token=token) == inbox | {"position": inbox["position"] + 2}
        assert moved.get("/v1/wakes/w1/why", at=18) == local_server.get("/v1/wakes/w1/why", at=18)
        head = len(query(postgres_database))
        assert moved.do("set_room", room="new")["position"] == head + 1


def test_beside_a_running_server_verify_and_export_work_and_the_others_are_refused(server, exported, tmp_path):
    in_flight(server)
    succeeds("verify", "--database", server.database)
    succeeds("export", tmp_path / "live.jsonl", "--database", server.database)
    assert "server" in fails("rebuild", "--database", server.database)
    assert "server" in fails("restore", exported, "--database", server.database)
    report(server, "accepted")


def test_an_export_is_of_one_moment_whatever_happens_meanwhile(server):
    server.do("post_message", "nova", id="m1", room="ops", text="swordfish")
    written = []

    def write(data):
        if not written:
            server.do("retract_message", "nova", message="m1")
        written.append(data)

    archive.export(server.database, write, lambda *_: None)
    assert (b"swordfish" in written[-1], b"message.retracted" in written[-1]) == (True, False)
    archive.export(server.database, write, lambda *_: None)
    assert (b"swordfish" in written[-1], b"message.retracted" in written[-1]) == (False, True)


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        (
            "UPDATE rooms SET name = 'Else' WHERE id = 'r7'",
            "rooms differs from the log in column name of the row with id = 'r7'",
        ),
        (
            "DELETE FROM members WHERE account = 'reader' AND room = 'r99'",
            "members lacks the row with account = 'reader', room = 'r99'",
        ),
        ("INSERT INTO lookup VALUES ('zzz', 1, 'wake/w')", "lookup has a row that the log does not explain"),
        ("UPDATE snapshots SET topic = 'x' WHERE originator_id = 'policy/a0'", "snapshots differs"),
        ("DROP TABLE related_events", "related_events is missing"),
    ],
)
def test_verify_names_a_view_that_differs_and_rebuild_mends_it(filled, original, sql, named):
    tamper(filled, sql)
    assert named in fails("verify", "--database", filled)
    succeeds("rebuild", "--database", filled)
    succeeds("verify", "--database", filled)
    assert before_the_pause(filled) == query(original)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("DELETE FROM stored_events", "position {} is missing"),
        ("UPDATE stored_events SET topic = 'window.invented'", "position {} (window.invented) cannot be read"),
        ("UPDATE stored_events SET state = substr(state, 1, 9)", "position {} (policy.set) cannot be read"),
        ("UPDATE stored_events SET originator_id = 'room/w0'", "position {} (policy.set) cannot be read"),
        ("UPDATE stored_events SET originator_version = 999", "policy/a0 is broken at position {}"),
    ],
)
def test_a_damaged_log_is_named_by_position_and_nothing_is_written(filled, exported, tmp_path, change, named):
    ((position,),) = query(filled, "SELECT position FROM log WHERE stream = 'policy/a0' AND version = 60")
    tamper(filled, f"{change} WHERE originator_id = 'policy/a0' AND originator_version = 60")
    backup = tmp_path / "backups" / "nightly.jsonl"
    backup.parent.mkdir()
    backup.write_bytes(exported.read_bytes())
    for command in (["verify"], ["rebuild"], ["export", backup]):
        assert named.format(position) in fails(*command, "--database", filled)
    assert [(file, file.read_bytes()) for file in backup.parent.iterdir()] == [(backup, exported.read_bytes())]
    assert query(filled, "SELECT count(*) FROM rooms") == [(200,)]


LINE = 2500
DAMAGE = {
    "cut within a line": (lambda lines: [*lines[: LINE - 1], lines[LINE - 1][:40]], "is cut or damaged"),
    "cut at a line's end": (lambda lines: lines[: LINE - 1], "is missing: the file was cut"),
    "a line lost": (lambda lines: lines[: LINE - 1] + lines[LINE:], f"holds position {LINE} instead"),
    "a line repeated": (lambda lines: lines[: LINE - 1] + lines[LINE - 2 :], f"holds position {LINE - 2} instead"),
    "still valid JSON": (lambda lines: changed(lines, b'"at":1', b'"at":2'), "was changed after the export"),
    "not UTF-8": (lambda lines: changed(lines, b'"stream":"', b'"stream":"\xff'), "was changed after the export"),
}


def changed(lines, old, new):
    return [*lines[: LINE - 1], lines[LINE - 1].replace(old, new), *lines[LINE:]]


@pytest.mark.parametrize("name", DAMAGE)
def test_restore_names_the_damaged_line_and_leaves_the_ledger_empty(database, exported, tmp_path, name):
    damage, named = DAMAGE[name]
    file = tmp_path / "damaged.jsonl"
    file.write_bytes(b"".join(damage(exported.read_bytes().splitlines(keepends=True))))
    assert f"line {LINE} {named}" in fails("restore", file, "--database", database)
    assert query(database) == []
    succeeds("restore", exported, "--database", database)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "line 1 is not the heading"),
        (b"SQLite format 3\0\xff", "line 1 is not the heading"),
        (b'{"export":"attention-ledger","format":99,"events":0}\n', "Upgrade first"),
    ],
)
def test_what_is_not_an_export_is_refused_before_any_ledger_is_made(tmp_path, content, named):
    (tmp_path / "file").write_bytes(content)
    assert named in fails("restore", tmp_path / "file", "--database", tmp_path / "new.db")
    assert not (tmp_path / "new.db").exists()


def test_two_exports_in_one_file_are_refused(exported, tmp_path, sqlite_database):
    (tmp_path / "twice").write_bytes(exported.read_bytes() * 2)
    lines = len(exported.read_bytes().splitlines())
    assert f"line {lines + 1} " in fails("restore", tmp_path / "twice", "--database", sqlite_database)


def test_an_export_that_windows_or_a_json_tool_saved_again_restores_the_same(
    original, exported, tmp_path, sqlite_database
):
    lines = [json.dumps(dict(reversed(json.loads(line).items()))) for line in exported.read_bytes().splitlines()]
    (tmp_path / "saved").write_bytes("\r\n".join([*lines[:9], "", *lines[9:]]).encode("utf-8-sig"))
    succeeds("restore", tmp_path / "saved", "--database", sqlite_database)
    assert before_the_pause(sqlite_database) == query(original)


def test_restore_refuses_a_ledger_that_is_not_empty(filled, exported):
    assert "is not empty" in fails("restore", exported, "--database", filled)


def test_export_replaces_only_an_export(original, tmp_path):
    assert "is not an export" in fails("export", original, "--database", original)
    assert "is not an export" in fails("export", tmp_path, "--database", original)
    assert "No such file or directory" in fails("export", tmp_path / "no" / "folder", "--database", original)
    for _ in range(2):
        succeeds("export", tmp_path / "nightly.jsonl", "--database", original)


@pytest.mark.parametrize("command", [["rebuild"], ["verify"], ["export", "-"]])
def test_a_mistyped_path_does_not_become_a_ledger_and_another_programs_file_is_left_alone(tmp_path, command):
    assert "There is no ledger" in fails(*command, "--database", tmp_path / "typo.db")
    assert list(tmp_path.iterdir()) == []
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE recipes (name TEXT)")
    assert "not an attention ledger" in fails(*command, "--database", tmp_path / "other.db")


def test_at_a_terminal_there_is_a_progress_bar(original, tmp_path):
    terminal, screen = pty.openpty()
    command, env = [ATTENTION, "verify", "--database", original], environment(tmp_path, TERM="xterm")
    with (
        subprocess.Popen(command, env=env, stderr=screen, stdout=subprocess.DEVNULL),
        os.fdopen(terminal, "rb", 0) as shown,
    ):
        os.close(screen)
        seen = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while data := shown.read(4096):
                seen += data
    assert b"Folding views" in seen
    assert b"100%" in seen
