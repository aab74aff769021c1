"""Three servers on one PostgreSQL behave as one ledger."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ledger.client import Client, reads
from tests.faults.fleet import query, servers
from tests.faults.load import Load, history
from tests.support.driver import SERVICE_TOKEN
from tests.support.process import eventually

ROUNDS = 25
_WRITER = """
    SELECT a.pid, a.client_port FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.mode = 'ExclusiveLock' AND l.granted
      AND a.datname = current_database() AND a.state = 'idle in transaction'
      AND a.state_change < clock_timestamp() - interval '0.2 s'
"""


@pytest.fixture(scope="module")
def trio(postgres, tmp_path_factory):
    """They make their first start, on an empty database, at the same moment."""
    with postgres.scratch_database() as url, servers(url, tmp_path_factory.mktemp("trio"), 3) as fleet:
        fleet[0].given_a_team()
        yield fleet


def at_once(work, *arguments):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(work, *arguments))


def test_a_write_on_one_is_read_at_once_on_the_others(trio):
    for n in range(ROUNDS):
        trio[n % 3].do("set_room", room="lobby", name=f"Name {n}")
        assert [server.get("/v1/rooms/lobby")["name"] for server in trio] == [f"Name {n}"] * 3


def test_of_three_claims_one_wins(trio):
    epoch = trio[0].do("open_window", "nova", id="race")["epoch"]
    for n in range(ROUNDS):
        trio[n % 3].do("request_wake", "ana", id=f"k{n}", room="ops", agent="nova", text="go")
        claims = at_once(
            lambda server, id: server.do("claim_wakes", "nova", id=id, window="race", epoch=epoch)["delivery"],
            trio,
            [f"d{n}-{side}" for side in range(3)],
        )
        (won,) = filter(None, claims)
        assert [wake["id"] for wake in won["wakes"]] == [f"k{n}"]
        trio[0].do("finish_turn", "nova", delivery=won["id"], outcome="done")
    trio[0].do("close_window", "nova", window="race", epoch=epoch)


def test_of_three_answers_the_first_wins_and_the_others_are_told_whose_it_was(trio):
    answers = [("ana", "approved"), ("cho", "denied"), ("ana", "abort")]
    for id in map("race{}".format, range(ROUNDS)):
        trio[0].do("request_permission", "nova", id=id, room="ops", tool="Bash", input={})
        responses = at_once(
            lambda server, answer, id=id: server.post(
                "decide_permission", answer[0], permission=id, decision=answer[1]
            ),
            trio,
            answers,
        )
        (won,) = [answer for answer, response in zip(answers, responses, strict=True) if response.status_code == 200]
        assert [each.json()["decided_by"] for each in responses if each.status_code == 409] == [won[0]] * 2
        assert {server.get(f"/v1/permissions/{id}")["decision"] for server in trio} == {won[1]}


def test_waiters_on_one_are_woken_by_writes_on_another(trio):
    first, second, third = trio
    first.do("set_room", room="quiet")
    for account in ("orbit", "eve"):
        first.do("set_member", room="quiet", account=account)
    epoch = first.do("open_window", "orbit", id="waits")["epoch"]
    first.do("request_permission", "orbit", id="awaited", room="quiet", tool="Bash", input={})
    with ThreadPoolExecutor(2) as pool, Client(third.url, SERVICE_TOKEN, actor="ben") as client:
        due = pool.submit(second.get, "/v1/windows/waits/due", "orbit", epoch=epoch, wait=60)
        answer = pool.submit(second.get, "/v1/permissions/awaited", "orbit", wait=60)
        inbox = client.stream(reads.inbox_stream(room="quiet"))
        assert [item.kind for item in next(inbox).items] == ["pending_permission"]
        eventually(lambda: waits_on(second) == 2)
        first.do("decide_permission", "ben", permission="awaited", decision="approved")
        assert (answer.result()["decision"], next(inbox).items) == ("approved", [])
        first.do("post_message", "eve", id="ring", room="quiet", text="hello")
        assert due.result() == {"rooms": ["quiet"]}
        inbox.close()


def waits_on(server):
    (line,) = [each for each in server.fetch("/metrics").text.splitlines() if each.startswith("attention_open_waits")]
    return float(line.split()[-1])


def test_a_token_revoked_on_one_ends_on_all(trio):
    token = trio[0].token_for("vic")
    assert [server.fetch("/v1/me", token=token).status_code for server in trio] == [200] * 3
    trio[1].do("revoke_token", id="token-vic")
    assert [server.fetch("/v1/me", token=token).status_code for server in trio] == [401] * 3


def test_each_deadline_fires_once_with_nobody_calling(trio):
    ids = [f"expiring{n}" for n in range(60)]
    for n, id in enumerate(ids):
        trio[n % 3].do("request_permission", "nova", id=id, room="ops", tool="Bash", input={}, expires_in=0.5)

    def expired():
        return [each.stream for each in history(trio[0].database) if each.event.TYPE == "permission.expired"]

    eventually(lambda: len(expired()) >= len(ids))
    assert sorted(expired()) == sorted(f"permission/{id}" for id in ids)


def test_under_load_one_server_is_frozen_with_the_write_lock_and_another_is_killed(postgres_database, tmp_path):
    with servers(postgres_database, tmp_path, 3) as (frozen, killed, steady):
        with Load([frozen.port, killed.port, steady.port], timeout=2) as load:

            def freeze_holding_the_lock():
                frozen.process.send_signal(signal.SIGCONT)
                load.goes_on(5)
                frozen.process.send_signal(signal.SIGSTOP)
                time.sleep(0.25)
                return holds_the_lock(frozen, postgres_database)

            load.until(freeze_holding_the_lock)
            load.ports = [killed.port, steady.port]
            load.goes_on()
            frozen.process.send_signal(signal.SIGCONT)
            killed.kill()
            load.ports = [frozen.port, killed.port, steady.port]
            load.goes_on()
        load.audit(frozen)


def holds_the_lock(server, database):
    its_ports = {each.laddr.port for each in psutil.Process(server.process.pid).net_connections()}
    return any(port in its_ports for _, port in query(database, _WRITER))
