"""Given some rules, when an agent asks, then it is allowed, denied, or a person is asked."""

import itertools

import pytest

from ledger.domain.state.permissions import Permission
from tests.support.steps import claim, make_card, open_window, say, start_turn

_ids = (f"id{n}" for n in itertools.count())


def add(story, pattern=None, tool="Bash", who="ana", **fields):
    return story.when(
        "add_rule", who, **{"id": next(_ids), "agent": "nova", "anyone": True} | fields, tool=tool, pattern=pattern
    )


def decision(story, command=None, tool="Bash", **fields):
    fields = {"room": "ops", "input": {"command": command}, "cwd": "/srv/shop"} | fields
    story.do("request_permission", "nova", id=(id := next(_ids)), tool=tool, **fields)
    request = story.world.get(Permission, id)
    assert request.decided_by is None
    return request.answer.decision if request.answer else "asked"


@pytest.mark.parametrize(
    "command",
    [
        "git diff",
        "git  diff --stat HEAD~1 -- 'a b' \"中文\"",
        "git diff | wc -l && make test; ls\nls || ls;",
        "'git' d\"iff\"",
    ],
)
def test_a_line_is_allowed_when_each_of_its_commands_is(story, command):
    for pattern in ("git diff", "make test", "ls", "wc"):
        add(story, pattern)
    assert decision(story, command) == "approved"


@pytest.mark.parametrize(
    "command",
    [
        "git difftool --extcmd evil", "git diff; evil", "git diff | sh",
        "git diff & evil", "git diff &", "git diff\nevil",
        "git diff $(evil)", "git diff `evil`", 'git diff "$(evil)"', "git diff <(evil)",
        "git diff $X", "git diff ~", "git diff *",
        "git diff {a,b}", "git diff > x", "git diff 2>&1",
        "git diff <<< x", "X=1 git diff", "(git diff)", "{ git diff; }",
        "git diff \\\n x", "git diff # x", "git diff 'x",
        "git diff &&", "git\u00a0diff", "git diff\revil", "./git diff",
        "git diff --output=.bashrc", "git diff --outp=x", "git diff --ext-diff", "git -c core.pager=evil diff",
        "make test SHELL=evil", "make test --eval=x", "make test -f /tmp/x", "find . -exec evil ';'", "rg --pre evil x",
        "cd / && git diff", "! git diff", "git diff |& ls", "", "git diff " + "x" * 20_000,
    ],
    ids=lambda command: command[:30],
)  # fmt: skip
def test_whatever_is_in_doubt_is_asked(story, command):
    assert [add(story, pattern) for pattern in ("git diff", "make test", "ls", "find", "rg")] == [["rule.added"]] * 5
    assert decision(story, command) == "asked"


@pytest.mark.parametrize(
    ("command", "then"),
    [
        ("git push", "denied"),
        ("git -C dir push origin", "denied"),
        ("ls && X=1 /usr/bin/git 'push' > x", "denied"),
        ("echo $(git push)", "denied"),
        ("git stash push", "asked"),
        ("git stash list", "approved"),
    ],
)
def test_deny_beats_allow(story, command, then):
    for pattern in ("git push", "git stash", "git -C dir push"):
        add(story, pattern)
    add(story, "git push", effect="deny", anyone=False)
    assert decision(story, command) == then


@pytest.mark.parametrize(
    "pattern",
    [
        None, "", "bash", "/bin/sh -c", "python", "python3.12 -c",
        "python -m", "python -m timeit", "node", "env", "sudo ls",
        "xargs", "git", "git -C dir", "git -c a=b diff", "git config",
        "npm", "npm exec", "npx", "uv run", "uv run python",
        "docker run", "awk", "cd", "eval", ".", "Bash.exe", "attention approve", "git diff*", "ls; ls", "X=1 ls",
    ],
)  # fmt: skip
def test_a_pattern_that_would_let_any_program_run_is_refused(story, pattern):
    assert add(story, pattern) == "invalid"


@pytest.mark.parametrize(
    "pattern", ["python -m pytest", "uv run pytest -q", "npm test", "./run.sh", "git -C dir status"]
)
def test_a_pattern_that_names_its_program_is_taken(story, pattern):
    add(story, pattern)
    assert decision(story, f"{pattern} more") == "approved"


@pytest.mark.parametrize(
    "fields",
    [
        {"tool": "PowerShell"},
        {"tool": "AskUserQuestion"},
        {"tool": "Write"},
        {"tool": "Write", "pattern": "/"},
        {"tool": "Write", "pattern": "/home/ana"},
        {"tool": "Write", "pattern": "/srv/shop/.claude"},
        {"tool": "Write", "pattern": "src"},
        {"tool": "mcp__x__y", "pattern": "z"},
        {"pattern": "ls", "expires_in": 91 * 86400},
        {"pattern": "ls", "folder": "~/shop"},
    ],
)
def test_other_rules_that_are_too_wide_or_unclear_are_refused(story, fields):
    assert add(story, **fields) == "invalid"


@pytest.mark.parametrize(
    ("path", "real", "then"),
    [
        ("/srv/shop/src/a.py", None, "approved"),
        ("src/a.py", "/srv/shop/src/a.py", "approved"),
        ("/srv/shop/link/a", "/etc/a", "asked"),
        ("/srv/shop/a", "", "asked"),
        ("/srv/shop/../other/a", None, "asked"),
        ("/srv/shopping/a", None, "asked"),
        ("/srv/shop/.claude/settings.json", None, "asked"),
        ("/srv/shop/.claude/hook", "/srv/shop/hook", "asked"),
        ("/srv/shop/.git/hooks/pre-commit", None, "asked"),
        ("/srv/shop/OpenCode.json", None, "asked"),
        ("/srv/shop/Prod/a", None, "asked"),
        ("/srv/shop/src/../prod/a", None, "denied"),
        ("/srv/shop/link/a", "/srv/shop/prod/a", "denied"),
    ],
)
def test_a_file_rule_judges_the_real_path_and_never_covers_a_hosts_settings(story, path, real, then):
    add(story, "/srv/shop", "Write")
    add(story, "/srv/shop/prod", "Write", effect="deny")
    assert decision(story, tool="Write", input={"file_path": path}, real_path=real) == then


@pytest.mark.parametrize(
    ("fields", "then"),
    [
        ({"cwd": "/srv/shop/src"}, "approved"),
        ({"cwd": "/srv/shop/../x"}, "asked"),
        ({"cwd": None}, "asked"),
        ({"kind": "question"}, "asked"),
        ({"terminal_only": True}, "asked"),
        ({"terminal_only": True, "follows_rules": True}, "approved"),
        ({"input": {"command": "ls", "dangerouslyDisableSandbox": True}}, "asked"),
        ({"input": {"command": "ls", "workdir": "/etc"}}, "asked"),
    ],
)
def test_a_rule_holds_only_within_its_terms(story, fields, then):
    add(story, "ls", room="ops", folder="/srv/shop")
    assert decision(story, "ls", **fields) == then


@pytest.mark.parametrize(("speakers", "then"), [([], "approved"), (["ana"], "approved"), (["ana", "ben"], "asked")])
def test_without_anyone_it_holds_only_in_a_turn_that_the_owner_alone_began(story, speakers, then):
    add(story, "ls", anyone=False)
    open_window(story)
    for who in speakers:
        say(story, f"from-{who}", who, mentions=["nova"])
    start_turn(story, delivery=claim(story) and "d1")

    assert decision(story, "ls", turn="t1") == then
    assert decision(story, "ls", turn="t1", mixed_turn=True) == decision(story, "ls") == "asked"


@pytest.mark.parametrize(("maker", "then"), [("ana", "approved"), ("ben", "asked")])
def test_a_card_counts_as_the_owners_only_if_they_wrote_it(story, maker, then):
    add(story, "ls", anyone=False)
    open_window(story)
    make_card(story, creator=maker, assignee=None)
    story.do("assign_card", "ana", card="c1", assignee="nova")
    start_turn(story, delivery=claim(story)["id"])
    assert decision(story, "ls", turn="t1") == then


@pytest.mark.parametrize("ending", ["removed", "expired", "new owner"])
def test_a_rule_ends(story, ending):
    add(story, "ls", id="r", expires_in=60)
    assert add(story, "ls", id="r", expires_in=60) == []
    if ending == "expired":
        assert story.after(60) == ["rule.ended"]
    elif ending == "removed":
        assert [story.when("remove_rule", who, rule="r") for who in ("nova", "ana", "ana")] == [
            "not_found",
            ["rule.ended"],
            [],
        ]
    else:
        story.do("set_account", account="nova", kind="agent", owner="ben")
    assert decision(story, "ls") == "asked"


@pytest.mark.parametrize("who", ["ben", "nova"])
def test_only_the_owner_makes_one(story, who):
    assert add(story, "ls", who=who) == "forbidden"
