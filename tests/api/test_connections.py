"""Clients that stall or hang up."""

import asyncio
import json
import socket
from contextlib import ExitStack
from functools import partial

import psutil
import uvicorn
from uvicorn.server import ServerState

from api.http.connections import PATIENCE, Connection, Watchdog
from tests.support.process import eventually
from tests.support.served import start_request, status_of

HALF_A_BODY = b"POST /panel/sign-in HTTP/1.1\r\nX-Attention-Panel: top\r\nContent-Length: 9999999\r\n\r\n{"


def connect(server, sent):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(sent)
    return connection


def open_waits(server):
    return float(server.fetch("/metrics").text.partition("\nattention_open_waits ")[2].split()[0])


def test_stalled_connections_give_way_when_descriptors_run_short(local_server):
    token = local_server.token_for("ana")
    psutil.Process(local_server.process.pid).rlimit(psutil.RLIMIT_NOFILE, (256, 256))
    with ExitStack() as stack:
        stream = stack.enter_context(start_request(local_server, "GET /v1/inbox/stream", token))
        assert status_of(stream) == 200
        for sent in [b"", b"GET /v1/me HTTP/1.1\r\nHo", HALF_A_BODY] * 150:
            stack.enter_context(connect(local_server, sent))

        assert status_of(stack.enter_context(start_request(local_server, "GET /v1/inbox", token))) == 200
        eventually(lambda: "sending no more of a body when descriptors ran short" in local_server.log.read_text())
        local_server.http.get("/healthz", headers={"Connection": "close"})
        assert open_waits(local_server) == 1


def test_an_endless_header_and_an_endless_pipeline_are_cut_off(local_server):
    with connect(local_server, b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 70_000):
        eventually(lambda: "1 sending too long a header" in local_server.log.read_text())
    with connect(local_server, b"GET /healthz HTTP/1.1\r\n\r\n" * 200) as connection:
        assert status_of(connection) == 400


def test_waits_that_were_hung_up_give_back_their_slots(local_server):
    server, token = local_server, local_server.token_for("nova")
    server.do("open_window", "nova", id="w")
    server.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={})
    link = server.do("issue_sign_in_link", account="ana")["path"]
    signed = server.http.post("/panel/sign-in", json={"secret": link.split("#")[1]}, headers={"X-Attention-Panel": "1"})
    cookie = signed.headers["set-cookie"].split(";")[0].replace(f"-{server.port}=", "=")
    session = [f"Cookie: {cookie}", f"X-Attention-Key: {signed.json()['key']}"]
    wanted = {"name": "get_permission", "arguments": {"permission": "p1", "wait": 60}}
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": wanted}).encode()
    headers = ["Accept: application/json", "Content-Type: application/json", f"Content-Length: {len(call)}"]

    with ExitStack() as stack:
        for _ in range(20):  # more than work at once, so a wait must not count as work
            stack.enter_context(start_request(server, "GET /v1/permissions/p1?wait=60", token))
            stack.enter_context(start_request(server, "GET /v1/windows/w/due?epoch=1&wait=60", token))
            stack.enter_context(start_request(server, "GET /panel/stream", "", *session))
            stack.enter_context(start_request(server, "POST /mcp", token, *headers)).sendall(call)
        eventually(lambda: open_waits(server) == 80)

    eventually(lambda: open_waits(server) == 0)
    assert '"level": "error"' not in server.log.read_text()


async def app(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    if scope["path"] == "/wait":
        await receive()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"x" * (30_000_000 if scope["path"] == "/large" else 1)})


def test_only_a_client_that_makes_no_progress_is_closed_in_the_end(caplog):
    clients = {
        "silent": b"",
        "half a header": b"GET / HTTP/1.1\r\nHo",
        "half a body": HALF_A_BODY,
        "not reading": b"GET /large HTTP/1.1\r\n\r\n",
        "slow upload": HALF_A_BODY,
        "long poll": b"GET /wait HTTP/1.1\r\n\r\n",
        "idle": b"GET / HTTP/1.1\r\n\r\n",
    }

    async def survivors():
        watchdog, state, loop = Watchdog(), ServerState(), asyncio.get_running_loop()
        config = uvicorn.Config(app, log_config=None, timeout_keep_alive=75)
        protocol = partial(Connection, watchdog, config=config, server_state=state, app_state={})
        with ExitStack() as stack:
            ends = {}
            for name, sent in clients.items():
                ours, theirs = map(stack.enter_context, socket.socketpair())
                theirs.sendall(sent)
                ends[name] = (await loop.connect_accepted_socket(protocol, ours))[0], theirs
            for _ in range(PATIENCE + 5):
                ends["slow upload"][1].sendall(b" " * 5000)
                for _ in range(5):
                    await asyncio.sleep(0)
                watchdog.look()
            left = [name for name, (transport, _) in ends.items() if not transport.is_closing()]
            for transport, _ in ends.values():
                transport.abort()
            await asyncio.gather(*state.tasks)
        return left

    assert asyncio.run(survivors()) == ["slow upload", "long poll", "idle"]
    for logged in ("2 sending no request", "1 sending no more of a body", "1 not reading an answer"):
        assert logged in caplog.text
