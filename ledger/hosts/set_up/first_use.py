"""Giving a project its agent and room when a hook of `init --global` first runs there."""

from pathlib import Path

from filelock import FileLock

from ledger.client import Client, local
from ledger.hosts.set_up import members, records
from ledger.hosts.set_up.places import TOKEN, HostName, home_of

_WAIT_FOR_ANOTHER_HOOK = 20.0


def enrol(folder: Path, host: HostName, person: str | None) -> None:
    """Several hooks begin together, and two projects may want one name."""
    home, location = home_of(folder, host), local.own_ledger()
    with FileLock(local.data_folder() / "projects.lock", _WAIT_FOR_ANOTHER_HOOK):
        if not (home / TOKEN).exists():
            with Client(location.url, location.token, patience=2) as service:
                record = records.read(home) or members.plan(service, folder, host, None, None, person)
                record.folder, record.by_first_use = str(folder), True
                members.enrol(service, location.token, home, record)
