"""Which rules may be made, and what a set of them says to a call."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from ledger.contract.errors import Refusal
from ledger.contract.scopes import FILE_TOOLS, absolute
from ledger.contract.standing_rules import LONGEST_ALLOWING, Effect
from ledger.domain.matching import programs, shell
from ledger.domain.matching.calls import FETCH, SHELL, Call, path_within
from ledger.domain.state.standing_rules import RuleAdded

_RUN_OR_WRITE_ANYTHING = {
    "bash", "powershell", "shell", "sh", "execute", "exec", "exec_command", "local_shell", "write_stdin",
    "monitor", "repl", "tool", "apply_patch", "delete", "move", "write", "edit",
}  # fmt: skip
_NEVER_ANSWERED = ("AskUserQuestion", "ExitPlanMode")
_HOSTS_OWN = {
    ".claude", ".claude.json", ".codex", ".codebuddy", ".workbuddy", ".opencode", "opencode", "opencode.json",
    "opencode.jsonc", ".mcp.json", ".git", ".husky", ".githooks", ".vscode", ".ssh", "claude-code", "claudecode",
}  # fmt: skip
_is_host = re.compile(r"[a-z0-9.-]+(:[0-9]+)?").fullmatch
# Windows drops a name's last dots and spaces, and has short names and streams.
_has_another_name = re.compile(r"[. ]$|~\d|:").search


def _invalid(detail: str, /, **values: object) -> Refusal:
    return Refusal("invalid", detail, **values)


def _pattern_words(terms: RuleAdded) -> shell.Words:
    line = shell.parse(terms.pattern or "")
    if terms.effect == "allow" and (
        not terms.pattern or (line.commands and programs.lets_anything_run(line.commands[0]))
    ):
        raise _invalid("pattern: it would let any program run. Name a program and what it is to do, as in `git diff`.")
    if terms.pattern and not (line.plain and len(line.commands) == 1):
        raise _invalid("pattern: give one command's leading words, with no wildcard, variable or operator.")
    return line.commands[0] if terms.pattern else ()


def _pattern_folder(terms: RuleAdded) -> PurePath | None:
    given = terms.pattern or terms.folder
    if given is None and terms.effect == "deny":
        return None
    if (folder := absolute(given)) is None or set(given or "") & set("*?"):
        raise _invalid("pattern: give a folder's whole path, with no wildcard, ~ or ..")
    names = [name.lower() for name in folder.parts[1:]]
    is_a_home = names in ([], ["root"]) or (len(names) <= 2 and names[0] in ("home", "users"))
    if terms.effect == "allow" and (is_a_home or not _HOSTS_OWN.isdisjoint(names)):
        raise _invalid("pattern: a home folder, or one with a host's settings, cannot be allowed. Name a project's.")
    return folder


class Matcher:
    """Making one refuses a rule that may not be made."""

    def __init__(self, terms: RuleAdded) -> None:
        self.terms, self.allows = terms, terms.effect == "allow"
        self.words = _pattern_words(terms) if terms.tool == SHELL else ()
        self._files = _pattern_folder(terms) if terms.tool in FILE_TOOLS else None
        self._folder = absolute(terms.folder)
        self._is_in_folder = lru_cache(1024)(lambda cwd: not self._folder or path_within(cwd, self._folder) is not None)
        if terms.folder is not None and self._folder is None:
            raise _invalid("folder: give its whole path, with no ~ or ..")
        if self.allows and terms.expires_in > LONGEST_ALLOWING:
            raise _invalid("expires_in: an allowing rule lasts 90 days at most.")
        if terms.tool in _NEVER_ANSWERED:
            raise _invalid("tool: no rule answers a question or a plan.")
        if terms.tool == FETCH and terms.pattern is not None and not _is_host(terms.pattern):
            raise _invalid("pattern: give a host in lower case, such as docs.python.org.")
        if terms.tool not in (SHELL, FETCH, *FILE_TOOLS):
            if terms.pattern is not None:
                raise _invalid("pattern: only Bash, WebFetch and the file tools take one. Leave it out.")
            if self.allows and terms.tool.lower() in _RUN_OR_WRITE_ANYTHING:
                raise _invalid("tool: allowing all of {tool} would let any program run.", tool=terms.tool)

    @property
    def runs_project_code(self) -> bool:
        return self.allows and bool(self.words) and programs.runs_project_code(self.words)

    def applies(self, room: str, cwd: str | None, by_owner: bool) -> bool:
        terms = self.terms
        return terms.room in (None, room) and (by_owner or terms.anyone or not self.allows) and self._is_in_folder(cwd)

    def allows_command(self, words: shell.Words, to_name: int) -> bool:
        return words[: len(self.words)] == self.words and len(self.words) >= to_name

    def allows_targets(self, call: Call) -> bool:
        if self._files is None:
            return self.terms.pattern in (None, *call.targets)
        written, real = call.targets
        rest = path_within(real, self._files)
        if (
            rest is None
            or not rest.parts
            or any(name.startswith(".") or _has_another_name(name) for name in rest.parts)
        ):
            return False
        return _HOSTS_OWN.isdisjoint(re.split(r"[/\\]", f"{written}/{real}".lower()))

    def denies(self, call: Call) -> bool:
        if self.words:
            wanted = (programs.name_of(self.words[0]), *self.words[1:])
            forms = (form for words, _ in call.commands for form in (words, programs.without_git_options(words)))
            return any((programs.name_of(form[0]), *form[1 : len(wanted)]) == wanted for form in forms)
        if self._files:
            return any(path_within(each, self._files) is not None for each in call.targets)
        return self.terms.pattern in (None, *call.targets)

    def may_deny(self, call: Call) -> bool:
        """Whether what it denies may be meant in some other way: with words in between, or in another case."""
        if self._files:
            return any(each.lower().startswith(str(self._files).lower()) for each in call.targets)
        for words, _ in call.commands if self.words else ():
            rest = iter(name.lower() for word in words for name in (word, programs.name_of(word)))
            if all(word.lower() in rest for word in self.words):
                return True
        return False


class Ruling(NamedTuple):
    """`by` are the places, among the rules asked, of those that decided."""

    effect: Effect
    by: tuple[int, ...]


def ruling(rules: Sequence[Matcher], call: Call, room: str, cwd: str | None, by_owner: bool) -> Ruling | None:
    """For rules of the call's agent and tool. With None a person is asked. Where several fit, the first counts."""
    allowing, in_doubt = [], call.in_doubt
    for n, rule in enumerate(rules):
        if rule.allows:
            allowing += [(n, rule)] if rule.applies(room, cwd, by_owner) else []
        elif rule.applies(room, cwd, by_owner):
            if rule.denies(call):
                return Ruling("deny", (n,))
            in_doubt = in_doubt or rule.may_deny(call)
    if in_doubt or not allowing:
        return None
    if not call.commands:
        return next((Ruling("allow", (n,)) for n, rule in allowing if rule.allows_targets(call)), None)
    used = []
    for words, to_name in call.commands:
        for n, rule in allowing:
            if rule.allows_command(words, to_name):
                used.append(n)
                break
        else:
            return None
    return Ruling("allow", tuple(dict.fromkeys(used)))
