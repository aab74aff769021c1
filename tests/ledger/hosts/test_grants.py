"""What an approval for the session says that it covers, and what it then covers."""

import pytest

from ledger.contract.answers import answer_keys
from ledger.contract.scopes import SessionScope, session_scope
from ledger.hosts.asking import Answer
from ledger.hosts.claude.decisions import approved_input
from ledger.hosts.grants import SessionGrants

FOR_SESSION = Answer("approved_for_session", "")


@pytest.mark.parametrize(
    ("path", "cwd", "kind", "target"),
    [
        ("/home/ana/shop/src/a.py", "/home/ana/shop", "folder", "/home/ana/shop"),
        ("src/a.py", "/home/ana/shop/", "folder", "/home/ana/shop"),
        ("/srv/[a]*/x", "/srv/[a]*", "folder", "/srv/[a]*"),
        (r"C:\Users\ana\shop\a.py", r"C:\Users\ana\shop", "folder", r"C:\Users\ana\shop"),
        ("/home/ana/shop-2/a.py", "/home/ana/shop", "file", "/home/ana/shop-2/a.py"),
        (".claude/settings.json", "/home/ana/shop", "file", "/home/ana/shop/.claude/settings.json"),
        ("lib/.git/hooks/pre-commit", "/srv/shop", "file", "/srv/shop/lib/.git/hooks/pre-commit"),
        ("settings.json", "/srv/shop/.claude", "file", "/srv/shop/.claude/settings.json"),
        ("a", "/home/ana", "file", "/home/ana/a"),
        ("a", "/Users/ana", "file", "/Users/ana/a"),
        ("a", r"C:\Users\ana", "file", r"C:\Users\ana\a"),
        ("a", "/root", "file", "/root/a"),
        ("a", "/", "file", "/a"),
        ("/srv/shop/a", None, "file", "/srv/shop/a"),
        ("/srv/shop/../a", "/srv/shop", "call", None),
        ("~/a", "/srv/shop", "call", None),
        ("a", None, "call", None),
        (7, "/srv/shop", "call", None),
    ],
)
def test_a_file_tool_is_scoped_to_the_project_or_else_to_the_file(path, cwd, kind, target):
    assert session_scope("Write", {"file_path": path}, cwd) == SessionScope(kind, target)


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://Docs.example.com/a?b", "docs.example.com"),
        ("http://example.com:8080", "example.com:8080"),
        ("https://example.com@other.example/", None),
        ("https://example.com\\.other.example/", None),
        ("https://*.example.com/", None),
        ("file:///etc/hosts", None),
    ],
)
def test_a_fetch_is_scoped_to_its_domain_if_that_is_plain(url, domain):
    assert session_scope("WebFetch", {"url": url}, None) == SessionScope("domain" if domain else "call", domain)


def granted(tool, input, cwd, answer=FOR_SESSION):
    grants = SessionGrants()
    grants.remember(tool, input, cwd and str(cwd), answer)
    return grants


def test_a_grant_for_the_project_follows_no_link_out_of_it_and_leaves_out_hidden_names(tmp_path):
    (shop := tmp_path / "shop [1]*").mkdir()
    (shop / "out").symlink_to(tmp_path)
    (shop / "config").symlink_to(shop / ".claude")
    (shop / "dangling").symlink_to(tmp_path / "new")
    grants = granted("Write", {"file_path": "a"}, shop)

    def covers(path, tool="Write", cwd=shop):
        return grants.cover(tool, {"file_path": str(path)}, str(cwd))

    assert covers(shop / "src/b")
    assert covers(shop / "b", cwd=shop / "src")
    refused = ["out/b", "config/settings.json", "dangling", ".mcp.json", "../b", "out/../b", tmp_path / "shop 1x/b"]
    assert [path for path in refused if covers(path)] == []
    assert not covers("b", cwd=tmp_path)
    assert not covers("b", tool="Read")


def test_a_home_folder_with_an_unusual_name_is_never_granted(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert not granted("Write", {"file_path": "a"}, tmp_path).cover("Write", {"file_path": "b"}, str(tmp_path))


def test_a_grant_for_a_file_ends_when_it_becomes_a_link(tmp_path):
    read = {"file_path": str(tmp_path / "notes*")}
    grants = granted("Read", read, None)
    assert grants.cover("Read", read | {"offset": 9}, None)
    assert not grants.cover("Read", {"file_path": str(tmp_path / "notes2")}, None)
    (tmp_path / "notes*").symlink_to(tmp_path / "secret")
    assert not grants.cover("Read", read, None)


def test_a_grant_for_a_domain_leaves_out_its_subdomains():
    grants = granted("WebFetch", {"url": "https://example.com/a"}, None)
    assert grants.cover("WebFetch", {"url": "https://example.com/b"}, None)
    assert not grants.cover("WebFetch", {"url": "https://a.example.com/"}, None)


def test_any_other_grant_is_for_that_input_in_that_folder():
    clean = {"command": "rm *.tmp", "description": "Clean"}
    grants = granted("Bash", clean, "/srv/shop")
    assert grants.cover("Bash", clean | {"description": "Tidy"}, "/srv/shop")
    assert not grants.cover("Bash", clean, "/srv")
    assert not grants.cover("Bash", {"command": "rm -r / a.tmp"}, "/srv/shop")
    assert not grants.cover("Bash", clean | {"dangerouslyDisableSandbox": True}, "/srv/shop")
    assert not granted("mcp__issue", {"description": "a"}, None).cover("mcp__issue", {"description": "b"}, None)
    assert not granted("Bash", clean, None, Answer("approved", "")).cover("Bash", clean, None)


def test_an_approval_that_changes_the_input_grants_only_the_changed_call():
    asked, changed = {"file_path": "/etc/a"}, {"file_path": "/srv/shop/a"}
    grants = granted("Write", asked, "/srv/shop", Answer("approved_for_session", "", changed))
    covered = [grants.cover("Write", each, "/srv/shop") for each in (changed, asked, {"file_path": "b"})]
    assert covered == [True, False, False]


def test_repeated_questions_reach_the_host_each_with_its_own_answer():
    texts = ["Which?", "Which?", "Which? (2)", "Which?"]
    keys = answer_keys(texts)
    assert keys == ["Which?", "Which? (3)", "Which? (2)", "Which? (4)"]
    answer = Answer("approved", "", answers=dict(zip(keys, "abcd", strict=True)))
    given = approved_input("AskUserQuestion", {"questions": [{"question": text} for text in texts]}, answer)
    assert [given["answers"][each["question"]] for each in given["questions"]] == list("abcd")
