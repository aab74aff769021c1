"""The narrowest patterns that allow a call and are still of use for the next one."""

import re
import shlex

from ledger.contract.scopes import FILE_TOOLS, absolute
from ledger.domain.matching import programs
from ledger.domain.matching.calls import FETCH, Call
from ledger.domain.matching.shell import Words

_ONLY_LOOK_OR_CHECK = {"ls", "pwd", "wc", "echo", "which", "date", "pytest", "jest", "vitest", "mypy", "tsc", "eslint"}
_TAKE_A_TARGET = {"make", "just", "ruff", "gradle", "gradlew", "mvn", "rake"}
_HAVE_SUB_SUBCOMMANDS = {"run", "stash", "remote", "branch", "tag", "worktree", "pip", "mod", "pr", "issue", "repo"}
# With any further words, these can lose data or send it away.
_NEVER_OFFERED = {
    "rm", "rmdir", "mv", "cp", "dd", "ln", "tee", "chmod", "chown", "truncate", "shred", "kill", "pkill",
    "killall", "curl", "wget", "scp", "rsync",
}  # fmt: skip
_is_a_name = re.compile(r"[a-z][\w:-]*").fullmatch


def _useful_start(words: Words) -> int:
    name = programs.name_of(words[0])
    if rest := programs.launched_by(words):
        return len(words) - len(rest) + _useful_start(rest)
    if name in _ONLY_LOOK_OR_CHECK:
        return 1
    if name in {*programs.SUBCOMMANDS_THAT_RUN_ANYTHING, *_TAKE_A_TARGET} and _is_a_name("".join(words[1:2])):
        return 3 if words[1] in _HAVE_SUB_SUBCOMMANDS else 2
    return len(words)


def patterns_for(tool: str, call: Call) -> list[str | None]:
    """Empty if there are none. Whether each may be made, and does allow the call, is for the rules to say."""
    if call.in_doubt or any(programs.name_of(words[0]) in _NEVER_OFFERED for words, _ in call.commands):
        return []
    if call.commands:
        return list(
            dict.fromkeys(shlex.join(words[: max(_useful_start(words), least)]) for words, least in call.commands)
        )
    if tool in FILE_TOOLS:
        return [str(file.parent)] if (file := absolute(call.targets[-1])) else []
    if tool == FETCH:
        return [*call.targets]
    return [None] if tool.startswith("mcp__") or tool == "WebSearch" else []
