"""The greedy side of the bystander benchmark: the agent nova, or its owner ana, with their own tokens."""

import asyncio
import json
import time
from collections import Counter
from contextlib import suppress
from itertools import islice

from tests.benchmarks.workload import command

ROW_SECONDS = 150
PILING_SECONDS = 45


class OutOfTime(Exception):
    pass


def parts(things, size):
    things = iter(things)
    while part := list(islice(things, size)):
        yield part


class Greedy:
    """A refusal never stops it. `answers` counts what it was told, to show how much of a row was allowed."""

    def __init__(self, server):
        self.server, self.answers = server, Counter()
        self.tokens = {account: server.token_for(account) for account in ("nova", "ana")}
        self._end = time.monotonic() + ROW_SECONDS

    def prepare(self, commands):
        """Runs the service's commands."""
        for part in parts(commands, 1000):
            self.server.batch(part)

    def _request(self, account, method, path, **options):
        if time.monotonic() > self._end:
            raise OutOfTime
        return self.server.request(method, path, self.tokens[account], **options)

    def batch(self, account, commands):
        """The results of those that succeeded."""
        body = json.dumps({"commands": commands}, separators=(",", ":"))
        answer = self._request(account, "POST", "/v1/batch", content=body).json()
        results = answer.get("results", [answer])
        self.answers.update(result.get("code", "ok") for result in results)
        return [result for result in results if result["status"] == 200]

    def do(self, account, name, /, **fields):
        return next(iter(self.batch(account, [command(name, **fields)])), None)

    def pile(self, account, commands, at_once=1000):
        """Piles up as much as the limits and the time allow, and says how many commands that took."""
        end, done = time.monotonic() + PILING_SECONDS, 0
        for part in parts(commands, at_once):
            done += (allowed := len(self.batch(account, part)))
            if not allowed or time.monotonic() > end:
                break
        return done

    def bearer(self, account):
        return f"Authorization: Bearer {self.tokens[account]}"

    def cookie(self, person):
        """The headers of a new panel session."""
        secret = self.server.do("issue_sign_in_link", account=person)["path"].partition("#")[2]
        answer = self.server.http.post("/panel/sign-in", json={"secret": secret}, headers={"X-Attention-Panel": "top"})
        self.server.http.cookies.clear()
        cookie = answer.headers["set-cookie"].partition(";")[0]
        return f"Cookie: {cookie}\r\nX-Attention-Panel: top\r\nX-Attention-Key: {answer.json()['key']}"

    def raw(self, path, header, body=None):
        """A request's bytes: a POST if it has a body."""
        content = b"" if body is None else json.dumps(body, separators=(",", ":")).encode()
        head = [
            f"{'GET' if body is None else 'POST'} {path} HTTP/1.1",
            f"Host: 127.0.0.1:{self.server.port}",
            "Accept: application/json, text/event-stream",
            "Content-Type: application/json",
            "Connection: close",
            f"Content-Length: {len(content)}",
            header,
        ]
        return "\r\n".join([*head, "", ""]).encode() + content

    def tool(self, name, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        return self.raw("/mcp", self.bearer("nova"), call)

    def flood(self, requests, seconds=8, *, reading=True, meanwhile=None):
        """Sends each on a connection of its own, all at once, and hangs up on those still open after `seconds`."""

        async def send(request):
            with suppress(OSError):
                reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
                try:
                    writer.write(request)
                    if not reading:
                        writer.transport.pause_reading()
                        self.answers["left open"] += 1
                        await asyncio.Future()
                    status = (await reader.readline())[9:12].decode()
                    self.answers[f"HTTP {status}" if status else "closed"] += 1
                    while await reader.read(1 << 20):
                        pass
                finally:
                    writer.transport.abort()

        async def send_all():
            tasks = [asyncio.create_task(send(request)) for request in requests]
            await asyncio.gather(asyncio.wait(tasks, timeout=seconds), asyncio.to_thread(meanwhile or time.time))

        asyncio.run(send_all())
