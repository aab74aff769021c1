"""Bringing up this user's own ledger, where no service does."""

import os
import subprocess
import sys
import time
from pathlib import Path

from ledger.client import local

IN_THE_BACKGROUND = "--in-background"
_TIME_TO_START = 20.0
_NOT_FOR_A_SERVER = ("ATTENTION_TOKEN", "ATTENTION_TOKEN_FILE", "ATTENTION_URL", "ATTENTION_DATABASE", "ATTENTION_HOST")


def variables_file(name: str = "attention") -> Path:
    """A service's, which exists for as long as the service is installed."""
    return local.data_folder() / "services" / f"{name}.json"


def start_if_missing() -> None:
    """On the default database and on loopback. It outlives this process. Raises NoLedger."""
    if local.own_servers() or variables_file().exists():
        return
    from filelock import FileLock

    local.data_folder().mkdir(0o700, parents=True, exist_ok=True)
    log, give_up = local.data_folder() / "server.log", time.monotonic() + _TIME_TO_START
    with FileLock(local.data_folder() / "starting.lock"):
        if local.own_servers():
            return
        with log.open("wb") as output:
            server = subprocess.Popen(
                [Path(sys.argv[0]).absolute(), "serve", IN_THE_BACKGROUND],
                env={name: value for name, value in os.environ.items() if name not in _NOT_FOR_A_SERVER},
                cwd=local.data_folder(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        while not local.own_servers():
            if server.poll() is not None or time.monotonic() > give_up:
                said = log.read_text("utf-8", "replace").strip().rpartition("\n")[2].removeprefix("attention: ")
                raise local.NoLedger(f"The ledger has not started. {said}")
            time.sleep(0.05)
