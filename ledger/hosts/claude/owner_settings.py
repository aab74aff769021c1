"""Reading the settings that the owner gave Claude Code."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ledger.hosts.claude.settings import Settings, at, parse


class SettingsFile(NamedTuple):
    """`source` is Claude Code's name for it. Its relative paths start from `root`."""

    source: str
    root: Path
    settings: Settings

    def strings(self, *keys: str) -> list[str]:
        found = at(self.settings, *keys)
        return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def _project_roots(cwd: Path) -> list[Path]:
    """Settings also come from the top of a repository, and in a worktree from the main checkout."""
    roots = [cwd]
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "rev-parse", "--show-toplevel", "--git-common-dir"]
        top, git = os.fsdecode(subprocess.run(command, cwd=cwd, capture_output=True, check=True).stdout).splitlines()
        roots = [(cwd / git).resolve().parent, Path(top), cwd]
    return list(dict.fromkeys(roots))


def owner_settings(cwd: Path) -> list[SettingsFile]:
    """The weakest first. Raises `BadHook` or `OSError` for a file that cannot be read."""
    places = [("user", config_folder(), config_folder() / "settings.json")]
    for source, name in (("project", "settings.json"), ("local", "settings.local.json")):
        places += [(source, root, root / ".claude" / name) for root in _project_roots(cwd)]
    return [
        SettingsFile(source, root, parse(path.read_bytes(), path)) for source, root, path in places if path.is_file()
    ]
