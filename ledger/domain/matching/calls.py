"""What a rule can know of a request. It is worked out once, and kept for trials."""

import ntpath
import posixpath
from pathlib import PurePath

from msgspec import Struct

from ledger.contract.scopes import FILE_TOOLS, absolute, file_of, session_scope
from ledger.domain.matching import shell
from ledger.domain.matching.programs import words_to_name
from ledger.domain.state.permissions import PermissionRequested

SHELL, FETCH = "Bash", "WebFetch"
_HARMLESS_FIELDS = {"command", "description", "title", "justification", "timeout", "run_in_background"}
_FIELDS_THAT_RUN = {"command", "commands", "cmd", "script", "code"}
_LONGEST_PATH = 4096


class Call(Struct, frozen=True, array_like=True, gc=False):
    """`targets` are its file as written and as resolved, or its host. No rule allows one that is `in_doubt`.

    Each of `commands` comes with the number of its words that a rule must name.
    """

    in_doubt: bool
    commands: tuple[tuple[shell.Words, int], ...] = ()
    targets: tuple[str, ...] = ()


def _of_shell(request: PermissionRequested) -> Call:
    if not isinstance(command := request.input.get("command"), str):
        return Call(True)
    line = shell.parse(command)
    # Such as leaving the sandbox, or another folder.
    says_more = any(
        value and value != request.cwd for name, value in request.input.items() if name not in _HARMLESS_FIELDS
    )
    return Call(says_more or not line.plain, tuple((words, words_to_name(words)) for words in line.commands))


def _of_file(request: PermissionRequested) -> Call:
    name = request.input.get(FILE_TOOLS[request.tool])
    if not isinstance(name, str) or len(name) + len(request.real_path or "") > _LONGEST_PATH:
        return Call(True)
    paths = ntpath if ntpath.splitdrive(request.cwd or name)[0] else posixpath
    written = paths.normpath(paths.join(request.cwd or "", name))
    is_clear = file_of(request.tool, request.input, request.cwd) and request.real_path != ""
    return Call(not is_clear, targets=(written, request.real_path or written))


def call_of(request: PermissionRequested) -> Call | None:
    """None for a request that no rule answers."""
    if request.kind != "tool" or (request.terminal_only and not request.follows_rules):
        return None
    if request.tool == SHELL:
        return _of_shell(request)
    if request.tool in FILE_TOOLS:
        return _of_file(request)
    if request.tool == FETCH:
        host = session_scope(request.tool, request.input, None).target
        return Call(host is None, targets=(host,) if host else ())
    return Call(not _FIELDS_THAT_RUN.isdisjoint(request.input))


def path_within(text: str | None, folder: PurePath) -> PurePath | None:
    """The rest of a path, if its text alone shows that it is the folder or lies in it."""
    path = absolute(text)
    return path.relative_to(folder) if path and path.is_relative_to(folder) else None
