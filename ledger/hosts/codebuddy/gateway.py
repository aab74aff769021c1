"""The part of the gateway's HTTP interface that the driver uses."""

import os
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from ledger.hosts.drivers import CannotWatch
from ledger.hosts.gatekeeper.marker import marked_deliveries

T = TypeVar("T")
PASSWORD = "CODEBUDDY_GATEWAY_PASSWORD"


class GatewayError(Exception):
    """`harmless` says that the request surely had no effect."""

    def __init__(self, message: str, *, harmless: bool, status: int | None = None) -> None:
        super().__init__(message)
        self.harmless, self.status = harmless, status


class _Answer(BaseModel):
    """Times are milliseconds since 1970."""

    model_config = ConfigDict(alias_generator=to_camel)


class Conversation(_Answer):
    id: str
    name: str | None = None
    cwd: str
    updated_at: float = 0


class Job(_Answer):
    id: str
    session_id: str | None = None
    cwd: str
    state: str
    status: str | None = None
    tempo: str | None = None
    alive: bool = False
    intent: str | None = None
    detail: str | None = None
    idle_since: float | None = None

    @property
    def keeps_approvals(self) -> bool:
        """The gateway does not tell a job's mode. A gatekeeper dispatches only in `default` mode, and the marker of its
        first prompt stays the job's intent until someone resumes it, which also switches approvals off."""
        return bool(marked_deliveries(self.intent or ""))

    @property
    def busy(self) -> bool:
        return self.alive and (self.status == "busy" or self.tempo == "active")


class Worker(_Answer):
    pid: int
    meta: dict[str, Any] | None = None


class Replied(_Answer):
    """`delivered` only means queued. `saved` means kept for the job's next start."""

    delivered: bool = False
    saved: bool = False


class Gateway:
    def __init__(self, url: str) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or address.host not in ("127.0.0.1", "localhost", "::1"):
            raise CannotWatch("Give a gateway on this machine, such as http://127.0.0.1:8080. Run this beside it.")
        if address.userinfo or address.query:
            raise CannotWatch(f"Give the gateway's URL with no password in it, and set {PASSWORD}.")
        password = os.environ.get(PASSWORD, "").strip()
        if not (password and password.isascii() and password.isprintable()):
            raise CannotWatch(f"Set {PASSWORD} to the gateway's password.")
        self.url = url.rstrip("/")
        self._http = httpx2.AsyncClient(
            base_url=f"{self.url}/api/v1",
            headers={"X-CodeBuddy-Request": "1", "Authorization": f"Bearer {password}"},
            timeout=30,
            trust_env=False,
            # A send on a connection that the gateway had just closed could not be told from one that arrived.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    async def _call(self, kind: type[T], method: str, path: str, *ids: object, key: str = "", **options: Any) -> T:
        try:
            answer = await self._http.request(method, path.format(*(quote(str(id), safe="") for id in ids)), **options)
        except httpx2.TransportError as error:
            unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            fault = "is not running" if unsent else "gave no answer"
            raise GatewayError(f"The gateway at {self.url} {fault}.", harmless=unsent) from None
        status = answer.status_code
        if status == 401:
            raise GatewayError(f"The gateway refused the password. Check {PASSWORD}.", harmless=True, status=status)
        if status != 200:
            message = f"The gateway answered {status}: {answer.text[:200]}"
            raise GatewayError(message, harmless=400 <= status < 500, status=status)
        try:
            data = answer.json()["data"]
            return TypeAdapter(kind).validate_python(data[key] if key else data)
        except (ValueError, LookupError, TypeError, ValidationError):
            raise GatewayError(f"{self.url} does not answer as a CodeBuddy gateway does.", harmless=False) from None

    async def conversations(self) -> list[Conversation]:
        return await self._call(list[Conversation], "GET", "/sessions", key="sessions", params={"cwd": "*"})

    async def on_screen(self) -> str | None:
        return (await self._call(dict[str, Any], "GET", "/sessions/live")).get("sessionId")

    async def desktop_is_busy(self) -> bool:
        return bool((await self._call(dict[str, Any], "GET", "/status")).get("busy"))

    async def updates(self, conversation: str) -> list[dict[str, Any]]:
        """All that has been said and done in a conversation. One that is only starting has nothing."""
        try:
            events = await self._call(list[dict[str, Any]], "GET", "/sessions/{}/replay", conversation, key="events")
        except GatewayError as error:
            if error.status == 404:
                return []
            raise
        return [event.get("update") or {} for event in events]

    async def reply_live(self, conversation: str, text: str) -> Replied:
        return await self._call(Replied, "POST", "/sessions/{}/reply", conversation, json={"text": text})

    async def jobs(self) -> list[Job]:
        return await self._call(list[Job], "GET", "/jobs", key="jobs", params={"all": 1})

    async def job_of(self, conversation: str) -> Job | None:
        jobs = [job for job in await self.jobs() if job.session_id == conversation]
        return max(jobs, key=lambda job: job.alive, default=None)

    async def dispatch(self, prompt: str, cwd: str, name: str) -> Job:
        job = {"prompt": prompt, "cwd": cwd, "name": name, "permissionMode": "default"}
        return await self._call(Job, "POST", "/jobs", json=job)

    async def resume(self, conversation: Conversation) -> Job:
        where = {"cwd": conversation.cwd}
        return await self._call(Job, "POST", "/jobs/resume", params=where, json={"sessionId": conversation.id})

    async def reply(self, job: str, text: str) -> Replied:
        return await self._call(Replied, "POST", "/jobs/{}/reply", job, json={"text": text})

    async def respawn(self, job: str) -> None:
        await self._call(object, "POST", "/jobs/{}/respawn", job, json={})

    async def stop(self, job: str) -> None:
        """The job and its conversation stay. The gateway's own `stop` can miss a worker."""
        try:
            await self._call(object, "POST", "/jobs/{}/stop", job, json={})
            for worker in await self._call(list[Worker], "GET", "/workers"):
                if (worker.meta or {}).get("jobId") == job:
                    await self._call(object, "DELETE", "/workers/{}", worker.pid)
        except GatewayError as error:
            if error.status != 404:
                raise

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
