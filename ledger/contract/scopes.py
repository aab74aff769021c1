"""What `approved_for_session` allows. Whatever shows a scope, and whatever enforces one, gets it from here."""

import re
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any, Literal

FILE_TOOLS = {
    "Read": "file_path",
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
_HOLD_HOMES = {"home", "users"}
# Only the plainest form, which no two URL parsers read differently.
_plain_url = re.compile(r"https?://([a-z0-9.-]+(?::[0-9]+)?)(?:[/?#]|\Z)", re.IGNORECASE | re.ASCII).match
_has_drive = re.compile(r"[A-Za-z]:[/\\]").match


@dataclass(frozen=True)
class SessionScope:
    """The further uses of the same tool that need no request.

    `folder`: any file under `target`, except hidden files and folders. `file`: the file `target`.
    `domain`: any address on the host `target`. `call`: the same input in the same folder; `target` is null.
    """

    kind: Literal["folder", "file", "domain", "call"]
    target: str | None = None


def session_scope(
    tool: str, input: dict[str, Any], cwd: str | None, updated_input: dict[str, Any] | None = None
) -> SessionScope:
    """An approval that changes the input covers only the changed call, since no wider scope was shown for it."""
    if updated_input not in (None, input):
        return SessionScope("call")
    if file := file_of(tool, input, cwd):
        folder = absolute(cwd)
        if folder and is_in_project(file, folder):
            return SessionScope("folder", str(folder))
        return SessionScope("file", str(file))
    if tool == "WebFetch" and isinstance(url := input.get("url"), str) and (address := _plain_url(url)):
        return SessionScope("domain", address[1].lower())
    return SessionScope("call")


def file_of(tool: str, input: dict[str, Any], cwd: str | None) -> PurePath | None:
    """The file that a file tool names, if its text alone says which."""
    name = input.get(FILE_TOOLS[tool]) if tool in FILE_TOOLS else None
    # A host expands `~` and trims spaces.
    if not isinstance(name, str) or not name or name.startswith("~") or name != name.strip():
        return None
    folder = absolute(cwd)
    return absolute(str(folder / name) if folder else name)


def is_in_project(file: PurePath, folder: PurePath) -> bool:
    """Hidden names are left out: they hold hosts' settings and hooks, git's hooks, and secrets."""
    is_too_wide = len(folder.parts) < 3 or not _HOLD_HOMES.isdisjoint(name.lower() for name in folder.parts[-2:])
    if is_too_wide or folder not in file.parents or folder.name.startswith("."):
        return False
    return not any(name.startswith(".") for name in file.relative_to(folder).parts)


def absolute(text: str | None) -> PurePath | None:
    """None for a path with `..`, since where that leads depends on links."""
    path = PureWindowsPath(text) if text and _has_drive(text) else PurePosixPath(text or "")
    return path if path.is_absolute() and ".." not in path.parts else None
