"""For tests against a real server process: requests that overlap, and streams."""

import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import httpx2

from tests.support.driver import SERVICE_TOKEN
from tests.support.process import eventually


def at_once(*calls):
    """Each call's result. They start together, each on a thread of its own."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def _open_waits(server):
    return float(re.search(r"^attention_open_waits (.+)", server.fetch("/metrics").text, re.M)[1])


def answer_after(server, poll, change):
    """The answer to a long poll that was still waiting when `change` was made."""
    with ThreadPoolExecutor(1) as thread:
        eventually(lambda: _open_waits(server) == 0)
        answer = thread.submit(poll)
        eventually(lambda: answer.done() or _open_waits(server) == 1)
        assert not wait([answer], 0.2).done, answer.result().text
        change()
        # A poll that missed its signal would still give the right answer, when its 60 seconds are over.
        return answer.result(45)


def start_request(server, line, token, *headers):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    head = [f"{line} HTTP/1.1", "Host: ledger", f"Authorization: Bearer {token}", *headers, "", ""]
    connection.sendall("\r\n".join(head).encode())
    return connection


def status_of(connection):
    return int(connection.recv(4096).split()[1])


@contextmanager
def stream(server, path, name, token=SERVICE_TOKEN, **params):
    """The data of each event, all of which must have this name. It ends when the stream does."""

    def events(response):
        for event in httpx2.EventSource(response):
            assert event.event == name
            yield json.loads(event.data)

    with server.http.stream("GET", path, params=params, headers={"Authorization": f"Bearer {token}"}) as response:
        assert response.status_code == 200, response.read()
        yield events(response)
