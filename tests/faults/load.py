"""Clients that repeat each command until it is answered, and the audit of what they were told against the log."""

import http.client
import itertools
import json
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ledger.store.setup import open_to_read
from tests.support.driver import SERVICE_TOKEN
from tests.support.process import eventually

CLIENTS = 6
_A_DAY = 86400
_GIVE_UP_AFTER = 120


def call(port, path, body=None, timeout=60):
    """The status and the answer, or (None, None) where none came."""
    headers = {"Authorization": f"Bearer {SERVICE_TOKEN}", "Content-Type": "application/json"}
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
    except (OSError, http.client.HTTPException):
        return None, None


def history(database):
    """The whole log. Its positions have no gap."""
    with closing(open_to_read(database)) as log, log.database.reading():
        records = log.read(0, 10**7)
    assert [record.position for record in records] == list(range(1, len(records) + 1))
    return records


class Load:
    """Each client has a room and an agent of its own, and takes the servers in turn, a request to each."""

    def __init__(self, ports, timeout=60):
        self.ports, self.timeout = ports, timeout
        self.acknowledged = {}
        """From the event that a command must have left, as (stream, type), to the position that it was told."""
        self.failures = Counter()
        """Tries that had to be repeated: under 503, or under None where no answer came."""
        self.expiring = []
        self._turns = itertools.count()
        self._stopping, self._abandoned = threading.Event(), threading.Event()

    def __enter__(self):
        self.send("set_account", account="boss", kind="person")
        for n in range(CLIENTS):
            self.send("set_account", account=f"a{n}", kind="agent", owner="boss")
            self.send("set_agent_policy", agent=f"a{n}", daily_deliveries=10**6)
            self.send("set_room", room=f"r{n}")
            for account in ("boss", f"a{n}"):
                self.send("set_member", room=f"r{n}", account=account)
        opened = [
            self.send("open_window", actor=f"a{n}", id=f"w{n}", lease=_A_DAY, consume_within=_A_DAY)
            for n in range(CLIENTS)
        ]
        self._pool = ThreadPoolExecutor(CLIENTS)
        self._clients = [self._pool.submit(self._work, n, each["epoch"]) for n, each in enumerate(opened)]
        self.goes_on()
        return self

    def __exit__(self, kind, *_):
        self._stopping.set()
        if kind:
            self._abandoned.set()
        self._pool.shutdown()
        if not kind:
            for client in self._clients:
                client.result()

    def until(self, happened):
        def look():
            for client in self._clients:
                if client.done():
                    client.result()
            return happened()

        return eventually(look, _GIVE_UP_AFTER)

    def goes_on(self, commands=100):
        goal = len(self.acknowledged) + commands
        self.until(lambda: len(self.acknowledged) >= goal)

    def meets(self, status):
        before = self.failures[status]
        self.until(lambda: self.failures[status] > before)

    def send(self, command, **fields):
        end = time.monotonic() + _GIVE_UP_AFTER
        while time.monotonic() < end and not self._abandoned.is_set():
            port = self.ports[next(self._turns) % len(self.ports)]
            status, answer = call(port, f"/v1/commands/{command}", fields, self.timeout)
            if status == 200:
                return answer
            assert status in (503, None), (command, fields, answer)
            self.failures[status] += 1
            time.sleep(0.05)
        raise AssertionError(f"{command} was never answered")

    def _do(self, stream, event, command, **fields):
        answer = self.send(command, **fields)
        self.acknowledged[stream, event] = answer["position"]
        return answer

    def _work(self, n, epoch):
        for round in itertools.count():
            if self._stopping.is_set():
                return
            self._a_turn(f"{n}-{round}", f"a{n}", f"r{n}", {"window": f"w{n}", "epoch": epoch})

    def _a_turn(self, id, agent, room, window):
        text, delivery, permission = "请看一下 " * 40, f"delivery/{id}", f"permission/{id}"
        posted = self._do(f"message/{id}", "message.posted", "post_message", actor="boss", id=id, room=room, text=text)
        claimed = self._do(delivery, "delivery.claimed", "claim_wakes", actor=agent, id=id, **window)
        assert [wake["id"] for wake in claimed["delivery"]["wakes"]] == [wake["id"] for wake in posted["wakes"]]
        self._do(delivery, "delivery.reported", "report_delivery", actor=agent, delivery=id, outcome="accepted")
        ask = {"actor": agent, "room": room, "tool": "Bash", "input": {"command": "make"}}
        self._do(permission, "permission.requested", "request_permission", id=id, **ask)
        self._do(permission, "permission.decided", "decide_permission", actor="boss", permission=id, decision="denied")
        self._do(f"{permission}-x", "permission.requested", "request_permission", id=f"{id}-x", expires_in=0.5, **ask)
        self.expiring.append(f"{id}-x")
        self._do(delivery, "delivery.consumed", "check_consumption", actor=agent, delivery=id, consumed=True)

    def audit(self, server, database=None):
        """Each acknowledged command left its event once, each deadline fired once, and the inbox agrees."""
        eventually(lambda: server.fetch("/healthz").status_code == 200, _GIVE_UP_AFTER)
        eventually(lambda: server.fetch("/v1/permissions", state="pending").json().get("items") == [], _GIVE_UP_AFTER)
        found = defaultdict(list)
        for record in history(database or server.database):
            found[record.stream, record.event.TYPE].append(record.position)
        wrong = {
            key: found[key] for key, told in self.acknowledged.items() if len(found[key]) != 1 or found[key][0] > told
        }
        assert wrong == {}
        kinds = {kind for _, kind in self.acknowledged}
        assert {key for key in found if key[1] in kinds} == self.acknowledged.keys()
        assert [id for id in self.expiring if len(found[f"permission/{id}", "permission.expired"]) != 1] == []
        for kind in ("wake.queued", "wake.claimed", "wake.consumed"):
            assert sum(len(each) for key, each in found.items() if key[1] == kind) == len(self.expiring)
        assert server.items("boss") == []
        unread = [item["count"] for n in range(CLIENTS) for item in server.items(f"a{n}")]
        assert sum(unread) == len(self.expiring)
        print(
            f"\n{len(self.acknowledged)} commands and {len(self.expiring)} deadlines, each once; "
            f"repeated after 503: {self.failures[503]}, after no answer: {self.failures[None]}"
        )
