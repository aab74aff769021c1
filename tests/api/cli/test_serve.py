import json
import signal
import socket
import sqlite3
from contextlib import closing

import httpx2
import psycopg
import pytest

from ledger.store.schema import write_meta
from ledger.store.setup import open_log
from projections.catalog import VIEWS
from tests.support.postgres import free_port
from tests.support.terminal import background, failure, run, url_in


def serving(home, *options, **variables):
    return background(home, "serve", "--port", "0", *options, until="Serving", **variables)


def refusal_to_serve(home, database):
    return failure(run(home, "serve", "--port", "0", "--database", str(database)))


def test_with_no_settings_it_serves_private_files_and_the_other_commands_find_it(tmp_path):
    folder = tmp_path / "data"
    with serving(tmp_path, ATTENTION_HOME=str(folder)) as server:
        assert json.loads(run(tmp_path, "get", "me", ATTENTION_HOME=str(folder)).stdout)["kind"] == "service"
        assert (folder / "service-token").read_text().strip() not in server.printed()
    modes = [(folder / name).stat().st_mode & 0o777 for name in (".", "service-token", "ledger.db")]
    assert modes == [0o700, 0o600, 0o600]


def test_a_token_from_the_environment_is_not_written_down(tmp_path):
    given = {"ATTENTION_SERVICE_TOKEN": "given-by-the-operator-0123456789"}
    with serving(tmp_path, **given):
        assert run(tmp_path, "get", "me", **given).returncode == 0
        assert "ATTENTION_SERVICE_TOKEN" in failure(run(tmp_path, "get", "me"))
        assert [path for path in tmp_path.rglob("*") if path.is_file() and b"given-by" in path.read_bytes()] == []


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_stops_it_cleanly(tmp_path, stop):
    # A suite that runs under nohup would pass on its own deafness to SIGHUP.
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with serving(tmp_path) as server:
        signal.signal(signal.SIGHUP, before)
        server.send_signal(stop)
        assert server.wait(30) == 0
    assert list(tmp_path.rglob("servers/*")) == []


def test_after_kill_9_nothing_is_sent_to_what_takes_the_port(tmp_path):
    with serving(tmp_path) as server:
        server.kill()
    url = url_in(server.printed())
    with socket.create_server(("127.0.0.1", httpx2.URL(url).port)) as newcomer:
        assert "No ledger is running" in failure(run(tmp_path, "inbox"))
        assert "ATTENTION_TOKEN" in failure(run(tmp_path, "inbox", ATTENTION_URL=url))
        newcomer.setblocking(False)
        with pytest.raises(BlockingIOError):
            newcomer.accept()


def test_it_serves_on_an_ipv6_address(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        assert "Cannot listen on ::1" in failure(run(tmp_path, "serve", "--port", "0", "--host", "::1"))
        return
    with serving(tmp_path, "--host", "[::1]") as server:
        assert "http://[::1]:" in server.printed()
        assert run(tmp_path, "get", "me").returncode == 0


def test_a_port_in_use_is_one_line_and_makes_no_database(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"Port {port} is in use" in failure(run(tmp_path, "serve", "--port", str(port)))
    assert list(tmp_path.rglob("*.db")) == []


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/ledger", "Cannot reach postgresql://127.0.0.1:"),
        ("postgresql://127.0.0.1:{port}/ledger?password=hunter2", "Cannot reach"),
        ("postgresql://me:hunter2%zz@127.0.0.1:{port}/ledger", "malformed"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/ledger?colour=red", "malformed"),
        ("postgresql://me:a@hunter2@127.0.0.1:{port}/ledger", "malformed"),
        ("postgresql://me:a/hunter2@127.0.0.1:{port}/ledger", "malformed"),
        ("mysql://me:hunter2@127.0.0.1:{port}/ledger", "must be a SQLite file's path or a postgresql:// URL"),
    ],
)
def test_a_database_that_cannot_be_reached_is_one_line_without_its_password(tmp_path, url, cause):
    line = refusal_to_serve(tmp_path, url.format(port=free_port()))
    assert cause in line
    assert "hunter2" not in line


@pytest.mark.parametrize("name", ["ATTENTION_TOKEN_RATE", "ATTENTION_PUBLIC_URL", "ATTENTION_PUSH_GAP"])
def test_a_wrong_setting_is_one_line_that_names_it(tmp_path, name):
    assert name in failure(run(tmp_path, "serve", "--port", "0", **{name: "soon"}))


def test_a_file_that_another_server_holds_is_one_line(local_server, tmp_path):
    assert "locked by another server" in refusal_to_serve(tmp_path, local_server.database)


def test_a_file_that_is_no_database_is_one_line_and_stays_as_it_is(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes\n" * 200)
    assert "not a database" in refusal_to_serve(tmp_path, notes)
    assert notes.read_text() == "my notes\n" * 200


def execute(database, sql):
    with closing((psycopg.connect if "://" in database else sqlite3.connect)(database)) as connection:
        connection.execute(sql)
        connection.commit()


def test_a_database_of_another_program_is_one_line(database, tmp_path):
    execute(database, "CREATE TABLE customers (id INTEGER)")
    assert "not an attention ledger" in refusal_to_serve(tmp_path, database)


def test_a_database_from_a_newer_release_is_one_line(database, tmp_path):
    with closing(open_log(database, VIEWS)) as log, log.database.writing() as session:
        write_meta(session, format="999")
    assert "newer release" in refusal_to_serve(tmp_path, database)
