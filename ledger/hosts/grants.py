"""Remembering approvals for the session, the same way for every host.

No host is given a rule of its own, since each reaches further than the scope that was shown. In Claude Code a rule
for a file also lets commands write there, a rule for a domain opens the sandbox to it, and `*` matches anything.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.client import local
from ledger.contract.scopes import file_of, is_in_project, session_scope
from ledger.hosts.secret_files import is_secret
from ledger.hosts.set_up.places import user_settings

if TYPE_CHECKING:
    from ledger.hosts.asking import Answer

_SHELLS = ("Bash", "PowerShell")


class SessionGrants:
    """One conversation's grants, in memory. For requests of the kind `tool` only."""

    def __init__(self) -> None:
        self._keys: set[str] = set()

    def remember(self, tool: str, input: dict[str, Any], cwd: str | None, answer: "Answer") -> None:
        if key := granted_key(tool, input, cwd, answer):
            self._keys.add(key)

    def cover(self, tool: str, input: dict[str, Any], cwd: str | None) -> bool:
        return not self._keys.isdisjoint(covering_keys(tool, input, cwd))


def granted_key(tool: str, input: dict[str, Any], cwd: str | None, answer: "Answer") -> str | None:
    """What to remember of an answer, if anything."""
    if answer.outcome != "approved_for_session":
        return None
    scope = session_scope(tool, input, cwd, answer.updated_input)
    if scope.target is None:
        return _call_key(tool, input if answer.updated_input is None else answer.updated_input, cwd)
    if scope.kind == "domain":
        return _key(tool, scope.kind, scope.target)
    return _path_key(tool, scope.kind, scope.target)


def covering_keys(tool: str, input: dict[str, Any], cwd: str | None, *, only_exact: bool = False) -> Iterator[str]:
    """The key of every grant that would allow this call. `only_exact` leaves out those for a folder or a domain."""
    yield _call_key(tool, input, cwd)
    if file := file_of(tool, input, cwd):
        yield _path_key(tool, "file", str(file))
    if only_exact:
        return
    if (scope := session_scope(tool, input, cwd)).kind == "domain":
        yield _key(tool, scope.kind, scope.target)
    if file:
        real_file, home = _real(file), _real(Path.home())
        for folder in file.parents:
            # Both as it is written and where its links lead. Only this machine knows its links, and its home.
            real = _real(folder)
            if is_in_project(file, folder) and is_in_project(real_file, real) and not home.is_relative_to(real):
                yield _path_key(tool, "folder", str(folder))


def real_path(tool: str, input: dict[str, Any], cwd: str | None) -> str | None:
    """For standing rules. It is empty for a file that holds settings or secrets, whatever folder that is in."""
    if (file := file_of(tool, input, cwd)) is None:
        return None
    guarded = (local.data_folder(), user_settings("claude").parent, user_settings("codex").parent)
    with suppress(OSError, ValueError, RuntimeError):
        real = _real(file)
        if not (
            any(real.is_relative_to(_real(each)) for each in guarded) or is_secret(str(file), Path(cwd or file.anchor))
        ):
            return str(real)
    return ""


def _real(path: os.PathLike[str] | str) -> Path:
    return Path(os.path.realpath(path))


def _path_key(tool: str, kind: str, path: str) -> str:
    """A link that is later pointed elsewhere has another key."""
    return _key(tool, kind, path, str(_real(path)))


def _call_key(tool: str, input: dict[str, Any], cwd: str | None) -> str:
    # A model words a command's description anew each time, and nothing runs it.
    return _key(tool, "call", cwd, input | {"description": None} if tool in _SHELLS else input)


def _key(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
