"""The workers that a gatekeeper started: each has a file, which its hook reads, and which lasts until it is stopped."""

import logging
import shlex
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel

from ledger.hosts.drivers import CannotWatch
from ledger.hosts.drivers.codebuddy.gateway import Gateway, GatewayError
from ledger.hosts.gatekeeper.post import Post, file_name
from ledger.hosts.hooks.options import BadHook
from ledger.hosts.hooks.settings import as_bytes, parse, replace_file

log = logging.getLogger(__name__)

_TIME_TO_ANSWER = 3600
_NEED_NO_APPROVAL = "TodoWrite|Task(Create|Get|List|Update)|ToolSearch|WaitForMcpServers|mcp__attention__.+"
_READING = "Read|Grep|Glob"
"""Left to CodeBuddy only in `default` mode, where it confines them to the project."""


class Gate(BaseModel):
    room: str
    cwd: str
    passed: str
    arguments: list[str] = []


class Workers:
    def __init__(self, post: Post, gateway: Gateway) -> None:
        self._post, self._gateway = post, gateway
        self._folder = post.folder / "codebuddy"
        self._folder.mkdir(exist_ok=True)
        self._token, self._keeper, self._me = self._folder / "token", self._folder / "keeper", uuid.uuid4().hex
        # -P, or a module in the project could stand in for the hook.
        words = [sys.executable, "-P", "-m", "ledger.hosts.drivers.codebuddy.gate", str(self._folder)]
        self._hook = {"type": "command", "command": shlex.join(words), "timeout": _TIME_TO_ANSWER}
        self._projects = {gate.cwd for gate in self.all().values()}

    def take_charge(self) -> None:
        replace_file(self._keeper, self._me.encode())
        replace_file(self._token, self._post.token.encode())

    @property
    def in_charge(self) -> bool:
        """False once a newer process of this window has taken the workers over."""
        return self._keeper.exists() and self._keeper.read_text() == self._me

    def _file(self, job: str) -> Path:
        return self._folder / f"{Path(job).name}.json"

    def all(self) -> dict[str, Gate]:
        return {file.stem: Gate.model_validate_json(file.read_bytes()) for file in self._folder.glob("*.json")}

    def adopt(self, job: str, room: str, cwd: str, *, keeps_approvals: bool) -> None:
        passed = f"{_NEED_NO_APPROVAL}|{_READING}" if keeps_approvals else _NEED_NO_APPROVAL
        self._write(job, Gate(room=room, cwd=cwd, passed=passed))

    def renew(self) -> None:
        for job, gate in self.all().items():
            self._write(job, gate)

    def _write(self, job: str, gate: Gate) -> None:
        post = self._post
        named = {"room": gate.room, "url": post.ledger.url, "window": post.window, "epoch": post.epoch}
        named |= {"token-file": self._token, "timeout": _TIME_TO_ANSWER}
        gate.arguments = ["--gate", *(f"--{name}={value}" for name, value in named.items())]
        replace_file(self._file(job), gate.model_dump_json().encode())

    def install_hook(self, cwd: str) -> None:
        """Before a worker starts, since it reads its hooks only then."""
        with self._entries(cwd) as entries:
            entries.append({"matcher": "*", "hooks": [self._hook]})
        self._projects.add(cwd)

    @contextmanager
    def _entries(self, cwd: str) -> Iterator[list[Any]]:
        """The project's PreToolUse entries, less any of this window's. The file is written only if they change."""
        path = (Path(cwd) / ".codebuddy" / "settings.local.json").resolve()
        try:
            with filelock.FileLock(self._post.folder.parent / f"{file_name(str(path))}.lock"):
                before = parse(path.read_bytes() if path.exists() else None, path)
                settings = deepcopy(before)
                hooks = settings.setdefault("hooks", {})
                mine = shlex.quote(str(self._folder))
                entries = hooks["PreToolUse"] = [
                    entry
                    for entry in hooks.get("PreToolUse", [])
                    if not any(each.get("command", "").endswith(mine) for each in entry.get("hooks", []))
                ]
                yield entries
                if not entries:
                    del hooks["PreToolUse"]
                if not hooks:
                    del settings["hooks"]
                if not settings:
                    path.unlink(missing_ok=True)
                elif settings != before:
                    path.parent.mkdir(exist_ok=True)
                    replace_file(path, as_bytes(settings))
        except BadHook as error:
            raise CannotWatch(str(error)) from None
        except (OSError, AttributeError, TypeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "its hooks are not laid out as CodeBuddy's are"
            raise CannotWatch(f"Cannot put the permission hook in {path}: {cause}. Mend that file.") from None

    async def stop(self, job: str) -> None:
        await self._gateway.stop(job)
        self._file(job).unlink(missing_ok=True)

    async def stop_all(self) -> None:
        if not self.in_charge:
            return
        for job in self.all():
            try:
                await self.stop(job)
            except GatewayError as error:
                log.warning("Job %s may still run; the next start of this window takes it over. %s", job, error)
        # A worker that could not be stopped keeps its gate.
        if not self.all():
            for cwd in self._projects:
                with suppress(CannotWatch), self._entries(cwd):
                    pass
            self._token.unlink(missing_ok=True)
