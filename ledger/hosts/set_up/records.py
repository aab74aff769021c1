"""What `init` has done, kept in the data folder."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ConfigDict

from ledger.client import local
from ledger.contract.base import Model
from ledger.contract.values import Id
from ledger.hosts.claude import settings
from ledger.hosts.set_up.places import RECORD, HostName, home_of, key_installed_in, projects_folder, roots_of


class Changes(Model):
    """What was done to a settings file. `original` is the file as it was."""

    model_config = ConfigDict(frozen=False, ser_json_bytes="base64", val_json_bytes="base64")

    added: settings.Added = settings.Added()
    original: bytes | None = None
    made_folder: bool = False


class Record(Changes):
    """`joined` are the members that were added to those `found`. `url` is that of a ledger that is not found by itself.

    With `by_first_use`, the hooks are those of `init --global`, and the folder has none of its own.
    """

    room: Id
    agent: Id
    person: Id
    host: HostName = "claude"
    folder: str | None = None
    url: str | None = None
    by_first_use: bool = False
    token_id: str | None = None
    joined: set[str] = set()  # noqa: RUF012
    found: set[str] = set()  # noqa: RUF012


def keep(file: Path, data: bytes) -> None:
    for folder in (local.data_folder(), file.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    settings.replace_file(file, data)


def read(home: Path) -> Record | None:
    return Record.model_validate_json((home / RECORD).read_bytes()) if (home / RECORD).exists() else None


def every_record() -> Iterator[tuple[Path, Record]]:
    return (
        (file.parent, record) for file in sorted(projects_folder().glob(f"*/{RECORD}")) if (record := read(file.parent))
    )


def home_for(folder: Path, *hosts: HostName) -> Path | None:
    """That of the project that the folder is in."""
    for each in (*roots_of(folder), *folder.parents):
        for host in hosts or ("claude", "codex"):
            key = key_installed_in(each, host)
            if ((home := projects_folder() / key if key else home_of(each, host)) / RECORD).exists():
                return home
    return None


def record_for(folder: Path, *hosts: HostName) -> Record | None:
    return read(home) if (home := home_for(folder, *hosts)) else None


def follow_move(folder: Path, host: HostName) -> Record | None:
    """Brings a project's record to where the project is now. For a copy, gives the original's record instead."""
    home, key = home_of(folder, host), key_installed_in(folder, host)
    if key is None or key == home.name or (record := read(earlier := projects_folder() / key)) is None:
        return None
    if (home / RECORD).exists() or (record.folder and key_installed_in(Path(record.folder), host) == key):
        return record
    shutil.copytree(earlier, home, dirs_exist_ok=True)
    # A record of the last release does not name its folder, which may therefore still be in use.
    if record.folder:
        with suppress(OSError):
            shutil.rmtree(earlier)
    return None
