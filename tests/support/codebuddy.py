"""The real CodeBuddy, installed by the tests, with its gateway on a scripted model."""

import json
import subprocess
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psutil

from tests.support import npm
from tests.support.chat_model import ChatModel
from tests.support.isolation import agent_environment
from tests.support.postgres import free_port
from tests.support.process import eventually

VERSION = "2.192.0"
PASSWORD = "a-password-for-tests-0123456789"
FOLDER = npm.CACHE / f"codebuddy-{VERSION}"
PROGRAM = FOLDER / "node_modules" / ".bin" / "codebuddy"


def install():
    npm.install(FOLDER, f"@tencent-ai/codebuddy-code@{VERSION}")


class CodeBuddy(ExitStack):
    def __init__(self, home):
        super().__init__()
        self.home, self.port = Path(home), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.model = self.enter_context(ChatModel())
        model = {"id": "scripted", "name": "scripted", "vendor": "tests", "apiKey": "fake", "url": self.model.url}
        self.config = self.home / "codebuddy-home" / ".codebuddy"
        self.config.mkdir(parents=True)
        models = {"models": [model | {"supportsToolCall": True}], "availableModels": ["scripted"]}
        (self.config / "models.json").write_text(json.dumps(models))
        self.env = agent_environment(
            self.config.parent,
            CODEBUDDY_MODEL="scripted",
            CODEBUDDY_SKIP_BUILTIN_MARKETPLACE="1",
            CODEBUDDY_GATEWAY_PASSWORD=PASSWORD,
        )
        self.for_gatekeeper = {"CODEBUDDY_GATEWAY_PASSWORD": PASSWORD, "CODEBUDDY_CONFIG_DIR": str(self.config)}
        headers = {"X-CodeBuddy-Request": "1", "Authorization": f"Bearer {PASSWORD}"}
        self.http = self.enter_context(httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60))

    def serve(self):
        with (self.home / "gateway.log").open("w") as log:
            command = [PROGRAM, "--serve", "--port", str(self.port)]
            self.process = subprocess.Popen(
                command, env=self.env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.callback(self._end)
        eventually(self._is_ready, 120)
        return self

    def _is_ready(self):
        assert self.process.poll() is None, (self.home / "gateway.log").read_text()
        try:
            return self.http.get("/status").status_code == 200
        except httpx2.TransportError:
            return False

    def _end(self):
        for process in [*psutil.Process(self.process.pid).children(recursive=True), self.process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def get(self, path, **params):
        return self.http.get(path, params=params).raise_for_status().json()["data"]

    def jobs(self):
        return self.get("/jobs", all=1)["jobs"]

    def workers(self):
        """The processes of the jobs, without the gateway's own and its spare."""
        return [worker["pid"] for worker in self.get("/workers") if worker.get("meta", {}).get("jobId")]

    def times_said(self, conversation, text):
        updates = [event["update"] for event in self.get(f"/sessions/{conversation}/replay")["events"]]
        said = [each["content"].get("text", "") for each in updates if each["sessionUpdate"] == "user_message_chunk"]
        return "".join(said).count(text)

    def converse(self, text):
        """A conversation such as a person leaves behind."""
        id = str(uuid.uuid4())
        command = [PROGRAM, "-p", text, "--session-id", id]
        subprocess.run(command, env=self.env, cwd=self.home, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return id
