"""The workers that a gatekeeper started: each has a file, which its hook reads, and which lasts until it is stopped."""

import logging
import shlex
import sys
import uuid
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel

from ledger.hosts.claude.hooks.options import BadHook
from ledger.hosts.claude.settings import as_bytes, parse, replace_file
from ledger.hosts.codebuddy.gateway import Gateway, GatewayError
from ledger.hosts.codebuddy.usage import config_folder
from ledger.hosts.drivers import CannotWatch
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.set_up.places import file_name

log = logging.getLogger(__name__)

_LONGEST_HOOK = 600
"""CodeBuddy ends a hook after this many seconds whatever its settings say, and then goes on as if it had no hook."""
_TIME_TO_ANSWER = _LONGEST_HOOK - 30
_NEED_NO_APPROVAL = "TodoWrite|Task(Create|Get|List|Update)|ToolSearch|WaitForMcpServers|mcp__attention__.+"
_READING = "Read|Glob"
"""Left to CodeBuddy only in `default` mode, where it confines them to the project. Grep would print secrets."""


class Gate(BaseModel):
    room: str
    cwd: str
    passed: str
    keeps_approvals: bool = False
    arguments: list[str] = []


class Workers:
    def __init__(self, context: GatekeeperContext, gateway: Gateway) -> None:
        self._context, self._gateway = context, gateway
        self._folder = context.folder / "codebuddy"
        self._folder.mkdir(exist_ok=True)
        self._token, self._keeper, self._me = self._folder / "token", self._folder / "keeper", uuid.uuid4().hex
        self._projects = {gate.cwd for gate in self.all().values()}

    def take_charge(self) -> None:
        replace_file(self._keeper, self._me.encode())
        replace_file(self._token, self._context.token.encode())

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
        self._write(job, Gate(room=room, cwd=cwd, passed=passed, keeps_approvals=keeps_approvals))

    def renew(self) -> None:
        for job, gate in self.all().items():
            self._write(job, gate)

    def _write(self, job: str, gate: Gate) -> None:
        context = self._context
        named = {"room": gate.room, "url": context.ledger.url, "window": context.window, "epoch": context.epoch}
        named |= {"token-file": self._token, "timeout": _TIME_TO_ANSWER}
        gate.arguments = ["--gate", "--notes", *(f"--{name}={value}" for name, value in named.items())]
        replace_file(self._file(job), gate.model_dump_json().encode())

    def _command(self) -> str:
        """A project's hooks run for all its conversations, so this acts only in a job that has a file.

        A job with approvals off is also named here, so that it is denied everything if its file is lost. CodeBuddy runs
        the tool after any exit status but 2.
        """
        named = " ".join(job for job, gate in self.all().items() if not gate.keeps_approvals)
        # -E and -P, or a module in the project could stand in for the hook.
        gate = shlex.join([sys.executable, "-E", "-P", "-m", "ledger.hosts.codebuddy.gate"])
        return (
            f'job="${{CODEBUDDY_JOB_DIR##*[!A-Za-z0-9_-]}}"; [ -n "$job" ] || exit 0; '
            f'file={shlex.quote(self._folder.as_posix())}/"$job".json; '
            f'case {shlex.quote(f" {named} ")} in *" $job "*) ;; *) [ -e "$file" ] || exit 0;; esac; '
            f'{gate} "$file" || {{ echo "The permission hook failed, so nobody could be asked."; exit 2; }}'
        )

    def install_hook(self, cwd: str) -> None:
        """Before a worker starts, since it reads its hooks only then."""
        self._set_hook(cwd, {"type": "command", "command": self._command(), "timeout": _LONGEST_HOOK})
        self._projects.add(cwd)

    def _set_hook(self, cwd: str, hook: dict[str, Any] | None) -> None:
        """Replaces this window's entries in the project's settings. The file is written only if they change."""
        path = (Path(cwd) / ".codebuddy" / "settings.local.json").resolve()
        try:
            for each in (path, Path(cwd) / ".codebuddy" / "settings.json", config_folder() / "settings.json"):
                if hook and each.exists() and parse(each.read_bytes(), each).get("disableAllHooks"):
                    raise CannotWatch(f"disableAllHooks in {each} would switch off the permission hook. Remove it.")
            with filelock.FileLock(self._context.folder.parent / f"{file_name(str(path))}.lock"):
                before = parse(path.read_bytes() if path.exists() else None, path)
                settings = deepcopy(before)
                hooks = settings.setdefault("hooks", {})
                mine = shlex.quote(self._folder.as_posix())
                for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
                    hooks[event] = [
                        entry
                        for entry in hooks.get(event, [])
                        if not any(mine in each.get("command", "") for each in entry.get("hooks", []))
                    ]
                    if hook:
                        hooks[event].append({"matcher": "*", "hooks": [hook]})
                    if not hooks[event]:
                        del hooks[event]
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
        gate = self.all().get(job)
        self._file(job).unlink(missing_ok=True)
        if gate and not gate.keeps_approvals:
            with suppress(CannotWatch):
                self.install_hook(gate.cwd)  # which then no longer names this job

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
                with suppress(CannotWatch):
                    self._set_hook(cwd, None)
            self._token.unlink(missing_ok=True)
