"""For tests against a real server process: requests that overlap, and streams."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import httpx2

from tests.support.driver import SERVICE_TOKEN


def at_once(*calls):
    """Each call's result. They start together, each on a thread of its own."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def answer_after(poll, change):
    """The answer to a long poll that was still waiting when `change` was made."""
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(poll)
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
