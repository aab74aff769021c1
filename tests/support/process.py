"""The real `attention` program, in processes of its own."""

import os
import time
from pathlib import Path

import httpx2

from tests.support.driver import SERVICE_TOKEN, Driver
from tests.support.forked import ATTENTION as ATTENTION
from tests.support.forked import Forked, run_attention
from tests.support.postgres import free_port


def environment(home, **variables):
    """Nothing of the developer's own: neither their settings nor their local ledger."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **variables}


def eventually(look, seconds=30):
    """The first true value of `look`. The limit only ends a test that would hang; it measures nothing."""
    end = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return value


class ServerProcess(Driver):
    def __init__(self, database, home, **variables):
        self.database, self.home, self.port = database, Path(home), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = {"ATTENTION_SERVICE_TOKEN": SERVICE_TOKEN, **variables}
        self.log = self.home / f"server-{self.port}.log"
        super().__init__(httpx2.Client(base_url=self.url, timeout=90, trust_env=False, verify=False))

    def start(self):
        arguments = ["serve", "--database", self.database, "--port", str(self.port)]
        self.process = self._launch(arguments, environment(self.home, **self.variables))
        eventually(self._is_ready, 90)
        return self

    def _launch(self, arguments, env):
        return Forked(arguments, env, self.log, self.log)

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/healthz").status_code == 200
        except httpx2.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def env(self, token=SERVICE_TOKEN, **variables):
        """The environment of a program that uses this server."""
        return environment(self.home, ATTENTION_URL=self.url, ATTENTION_TOKEN=token, **variables)

    def attention(self, *arguments, token=SERVICE_TOKEN, input=None, **variables):
        return run_attention(arguments, self.env(token, **variables), input)

    __enter__ = start

    def __exit__(self, *_):
        self.http.close()
        self.kill()
