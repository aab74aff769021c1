"""Whatever the rules allow, a real shell runs as just the commands that they name."""

import random
import shutil
import subprocess

import pytest

from ledger.domain.matching.calls import call_of
from ledger.domain.matching.rules import Matcher, ruling
from ledger.domain.state.permissions import PermissionRequested
from ledger.domain.state.standing_rules import RuleAdded

PATTERNS = ["good", "git diff", "make test"]
STARTS = [*PATTERNS * 6, "'good'", 'g"it" diff', "git difftool", "evil", "X=1 good", "good=1", "git", "make"]
ORDINARY = [
    " ",
    " ",
    " a",
    " -b",
    " 'c d'",
    ' "e f"',
    " HEAD~1",
    " x=y",
    " 中文",
    " 12",
    " a^b",
    " ''",
    " evil",
    " 'evil;'",
    " '\n'",
]
JOINS = [" && ", " || ", "; ", " | ", "\n", "&&\n", "|", ";"]
TRICKS = [
    *" \t\n\r\v;&|<>()[]{}$`\\'\"#!*?~=-%@:,^\u00a0\u2028",
    "$(evil)", "`evil`", "${X}", "$'\\x3b'", "<(evil)", " >made", "\\\n", " #",
    "<<E\nE\n", "$((1))", "evil", ";;", "&>made", "\\'", '\\"', " ~",
    "=~", " == ", "{a,b}", "\n\n", " in ", "'\"'", '"\'"',
]  # fmt: skip
# Each call is one file, since the commands of a pipe run together.
STUB = '#!/bin/sh\nprintf "%s\\0" "${0##*/}" "$@" > "$CALLS/$$"\nexit "$STATUS"\n'


def a_line(chance):
    pieces = []
    for n in range(chance.randint(1, 3)):
        pieces += [
            *[chance.choice(JOINS)] * bool(n),
            chance.choice(STARTS),
            *chance.choices(ORDINARY, k=chance.randint(0, 3)),
        ]
    line = "".join(pieces)
    for _ in range(chance.choice([0, 1, 1, 2, 2, 3])):
        at = chance.randint(0, len(line))
        line = line[:at] + chance.choice(TRICKS) + line[at:]
    return line


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_nothing_runs_but_what_the_rules_name(shell, tmp_path):
    programs, calls, folder = (tmp_path / name for name in ("bin", "calls", "work"))
    for each in (programs, calls, folder):
        each.mkdir()
    for name in ("good", "git", "make", "evil"):
        (programs / name).write_text(STUB)
        (programs / name).chmod(0o700)
    (folder / "a file").touch()
    rules = [Matcher(RuleAdded("nova", "Bash", pattern, anyone=True)) for pattern in PATTERNS]
    chance, allowed = random.Random(shell), 0
    for _ in range(3000):
        call = call_of(PermissionRequested("nova", "ops", "tool", "Bash", {"command": (line := a_line(chance))}))
        if not ruling(rules, call, "ops", None, False):
            continue
        allowed, ran = allowed + 1, set()
        for status in "01":
            env = {"PATH": str(programs), "CALLS": str(calls), "STATUS": status, "HOME": "/home", "X": "x"}
            said = subprocess.run([shutil.which(shell), "-c", line], cwd=folder, env=env, capture_output=True).stderr
            assert said == b"", line
        for file in calls.iterdir():
            ran.add(tuple(file.read_bytes().decode().split("\0")[:-1]))
            file.unlink()
        assert ran == {words for words, _ in call.commands}, line
        assert all(any(words[: len(each.split())] == tuple(each.split()) for each in PATTERNS) for words in ran), line
        assert [each.name for each in folder.iterdir()] == ["a file"], line
    assert 300 < allowed < 1500
