"""A program that is kept running, as systemd and launchd are told of it."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from api.cli.failures import Failure
from api.cli.watch import FENCED_OUT
from ledger.client import local

ManagerName = Literal["systemd", "launchd"]


class Job(NamedTuple):
    """`variables` hold no secret, since an agent can read the file that they go into."""

    name: str
    command: list[str]
    folder: Path
    variables: dict[str, str]


class Manager(Protocol):
    folder: Path
    suffix: str

    def text(self, job: Job) -> str: ...

    def start(self, name: str) -> None:
        """Or starts it again, and at each login from now on."""

    def stop(self, name: str) -> None: ...

    def is_running(self, name: str) -> bool: ...

    def log(self, name: str) -> str:
        """The file, or the command that shows it."""


def _run(*command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        ran = subprocess.CompletedProcess(command, 1, "", str(error.strerror))
    if check and ran.returncode:
        raise Failure(
            "{program} failed: {said}. Without a service, a session's start brings the ledger up.",
            program=command[0],
            said=" ".join(ran.stderr.split())[:300].rstrip("."),
        )
    return ran


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
    return f'"{escaped}"'


class Systemd:
    suffix = ".service"

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"

    def text(self, job: Job) -> str:
        if not str(job.folder).isprintable():
            raise Failure("systemd cannot name a folder that has a control character. Rename it.")
        lines = [
            "[Unit]",
            f"Description={job.name}, of the attention ledger",
            "",
            "[Service]",
            # The colon keeps a `$` as it is.
            f"ExecStart=:{' '.join(map(_quoted, job.command))}",
            f"WorkingDirectory={str(job.folder).replace('%', '%%')}/",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.variables.items()),
            "Restart=on-failure",
            "RestartSec=5",
            f"RestartPreventExitStatus={FENCED_OUT}",
            # A gatekeeper gives its agent's turn time to end.
            "KillMode=mixed",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def start(self, name: str) -> None:
        for action in (["daemon-reload"], ["enable", name], ["restart", name]):
            _run("systemctl", "--user", *action)

    def stop(self, name: str) -> None:
        _run("systemctl", "--user", "disable", "--now", name, check=False)

    def is_running(self, name: str) -> bool:
        return not _run("systemctl", "--user", "is-active", name, check=False).returncode

    def log(self, name: str) -> str:
        return f"journalctl --user -u {name}"


class Launchd:
    suffix = ".plist"

    def __init__(self) -> None:
        self.folder = Path.home() / "Library/LaunchAgents"
        self._domain = "gui"
        if sys.platform != "win32":
            self._domain += f"/{os.getuid()}"

    def text(self, job: Job) -> str:
        settings = {
            "Label": job.name,
            "ProgramArguments": job.command,
            "WorkingDirectory": str(job.folder),
            "EnvironmentVariables": job.variables,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardOutPath": self.log(job.name),
            "StandardErrorPath": self.log(job.name),
        }
        return plistlib.dumps(settings).decode()

    def start(self, name: str) -> None:
        self.stop(name)
        _run("launchctl", "bootstrap", self._domain, str(self.folder / f"{name}{self.suffix}"))

    def stop(self, name: str) -> None:
        _run("launchctl", "bootout", f"{self._domain}/{name}", check=False)

    def is_running(self, name: str) -> bool:
        return "state = running" in _run("launchctl", "print", f"{self._domain}/{name}", check=False).stdout

    def log(self, name: str) -> str:
        return str(local.data_folder() / "services" / f"{name}.log")


def manager(name: ManagerName | None = None) -> Manager:
    return Launchd() if name == "launchd" or (name is None and sys.platform == "darwin") else Systemd()
