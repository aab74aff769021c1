"""Where each host's settings and each project's record are. Hooks import this, so it stays light."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ledger.client import local

HostName = Literal["claude", "codex"]

RECORD, TOKEN = "setup.json", "agent-token"
KEY_IN_TOKEN_PATH = rf"projects[/\\]+([\w-]+)[/\\]+{TOKEN}"
_keys_in = re.compile(f'--token-file=[^"]*?{KEY_IN_TOKEN_PATH}').findall
_PROJECT_SETTINGS = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}


def file_name(*ids: str) -> str:
    """A name that shows the last id, and that no id can turn into a path or make collide with another's."""
    digest = hashlib.sha256("\n".join(ids).encode()).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', ids[-1])[:40]}-{digest}"


def projects_folder() -> Path:
    return local.data_folder() / "projects"


def home_of(folder: Path, host: HostName) -> Path:
    """It holds the files `RECORD` and `TOKEN`."""
    return projects_folder() / file_name(*[host] * (host != "claude"), str(folder), folder.name or "project")


def project_settings(folder: Path, host: HostName) -> Path:
    return folder / _PROJECT_SETTINGS[host]


def user_settings(host: HostName) -> Path:
    variable, name = ("CLAUDE_CONFIG_DIR", "settings.json") if host == "claude" else ("CODEX_HOME", "hooks.json")
    return Path(os.environ.get(variable) or Path.home() / f".{host}").absolute() / name


def key_installed_in(folder: Path, host: HostName) -> str | None:
    """The name of the home that the folder's own hooks take their token from."""
    with suppress(OSError):
        return next(iter(_keys_in(project_settings(folder, host).read_text("utf-8", "replace"))), None)
    return None


def roots_of(folder: Path) -> Iterator[Path]:
    """The folder, the top of its repository, and a worktree's main checkout. A host reads the settings of each."""
    yield folder
    if top := next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None):
        yield top
        with suppress(OSError):  # only a worktree has a file here, and a `commondir` beyond it
            own = top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()
            yield (own / (own / "commondir").read_text("utf-8").strip()).resolve().parent


def window_folder(url: str, window: str) -> Path:
    return local.data_folder() / "windows" / file_name(url.rstrip("/"), window)
