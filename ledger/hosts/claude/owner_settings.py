"""Reading the settings that the owner gave Claude Code."""

from pathlib import Path
from typing import NamedTuple

from ledger.hosts.claude.settings import Settings, at, parse
from ledger.hosts.set_up.places import roots_of, user_settings


class SettingsFile(NamedTuple):
    """`source` is Claude Code's name for it. Its relative paths start from `root`."""

    source: str
    root: Path
    settings: Settings

    def strings(self, *keys: str) -> list[str]:
        found = at(self.settings, *keys)
        return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def config_folder() -> Path:
    return user_settings("claude").parent


def owner_settings(cwd: Path) -> list[SettingsFile]:
    """The weakest first. Raises `BadHook` or `OSError` for a file that cannot be read."""
    places = [("user", config_folder(), config_folder() / "settings.json")]
    for source, name in (("project", "settings.json"), ("local", "settings.local.json")):
        places += [(source, root, root / ".claude" / name) for root in reversed(dict.fromkeys(roots_of(cwd)))]
    return [
        SettingsFile(source, root, parse(path.read_bytes(), path)) for source, root, path in places if path.is_file()
    ]
