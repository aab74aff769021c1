import asyncio

import pytest

from ledger.client import AsyncClient
from ledger.hosts.asking import ask
from tests.support.process import eventually

QUESTION = {"id": "p1", "room": "ops", "tool": "Bash", "input": {"command": "make deploy"}}


def asked(server, meanwhile=None, **fields):
    """The answer to nova's question. `meanwhile` runs once it is pending, and is given a way to stop waiting."""

    async def run():
        async with AsyncClient(server.url, server.token_for("nova"), patience=0.1) as client:
            asking, loop = asyncio.create_task(ask(client, **QUESTION | fields)), asyncio.get_running_loop()
            if meanwhile:
                await asyncio.to_thread(eventually, lambda: server.items("ana", "pending_permission"))
                await asyncio.to_thread(meanwhile, lambda: loop.call_soon_threadsafe(asking.cancel))
            return await asking

    return asyncio.run(run())


def decide(server, decision, **fields):
    server.do("decide_permission", "ana", permission="p1", decision=decision, **fields)


@pytest.mark.parametrize(
    ("decision", "allows"), [("approved", True), ("approved_for_session", True), ("denied", False), ("abort", False)]
)
def test_only_an_approval_allows(local_server, decision, allows):
    answer = asked(local_server, lambda _: decide(local_server, decision, message="知道了"))
    assert (answer.outcome, answer.allows) == (decision, allows)
    assert answer.message.endswith("by ana: 知道了")


def test_a_request_that_expires_is_unanswered(local_server):
    answer = asked(local_server, expires_in=0.2)
    assert (answer.outcome, answer.allows) == ("unanswered", False)


@pytest.mark.parametrize(
    ("fields", "cause"), [({"room": "elsewhere"}, "no room"), ({"input": {"text": "x" * 2**21}}, "over the limit")]
)
def test_what_cannot_be_asked_is_not_allowed_and_the_cause_is_named(local_server, fields, cause):
    answer = asked(local_server, **fields)
    assert not answer.allows
    assert cause in answer.message


def test_a_request_is_withdrawn_when_nobody_waits_any_more(local_server):
    with pytest.raises(asyncio.CancelledError):
        asked(local_server, lambda stop_waiting: stop_waiting())
    assert local_server.get("/v1/permissions/p1")["state"] == "withdrawn"


def test_the_wait_outlasts_a_restart_of_the_ledger(local_server):
    def restart_and_approve(_):
        local_server.kill()
        local_server.start()
        decide(local_server, "approved")

    assert asked(local_server, restart_and_approve).allows
