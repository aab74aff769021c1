import json
import subprocess
from urllib.parse import urlsplit

import pytest

from ledger.hosts.claude import settings
from ledger.hosts.claude.sandbox import deny_rules
from ledger.hosts.set_up.hook_lists import Choices, hooks_for
from ledger.hosts.words import split_command
from tests.support.forked import run_attention
from tests.support.isolation import need_sandbox
from tests.support.process import ATTENTION, ServerProcess, environment

OWN_HOOK = {"matcher": "Edit", "hooks": [{"type": "command", "command": "make format"}]}
OWN = {
    "model": "opus",
    "env": {"备注": "é"},
    "hooks": {"Stop": [OWN_HOOK]},
    "permissions": {"deny": ["Bash(*attention link*)"]},
}


class Folder:
    def __init__(self, home, name="我的 app", **variables):
        need_sandbox()
        self.home, self.path, self.variables = home, home / name, variables
        self.path.mkdir(parents=True)
        self.file = self.path / ".claude/settings.local.json"

    def write(self, data):
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_bytes(data)

    def run(self, *arguments, status=0, **variables):
        env = environment(self.home, LOGNAME="ana", **self.variables | variables)
        ran = run_attention(arguments, env, cwd=self.path)
        assert ran.returncode == status, ran.stderr
        return ran.stderr if status else ran.stdout

    @property
    def settings(self):
        return json.loads(self.file.read_bytes())

    @property
    def token(self):
        return (self.home / self.settings["env"]["ATTENTION_TOKEN_FILE"]).read_text().strip()


@pytest.fixture
def folder(local_server, tmp_path):
    return Folder(tmp_path, **local_server.variables)


def members(server, room):
    return sorted(each["account"] for each in server.get(f"/v1/rooms/{room}")["members"])


def test_a_newcomer_with_no_server_is_set_up_and_what_is_printed_works(tmp_path):
    folder = Folder(tmp_path)
    server = ServerProcess(str(tmp_path / ".local/share/attention/ledger.db"), tmp_path, ATTENTION_SERVICE_TOKEN="")
    printed = folder.run("init", ATTENTION_PORT=str(server.port))
    assert "also starts the ledger" in printed
    assert list(tmp_path.glob("**/servers/*")) == []
    assert folder.token not in printed + folder.file.read_text()

    with server:
        link = next(word for word in printed.split() if word.startswith(server.url))
        assert server.http.get(urlsplit(link).path).status_code == 200
        assert (
            json.loads(folder.run("send", "redeem_sign_in_link", f"secret={urlsplit(link).fragment}"))["account"]
            == "ana"
        )
        wake = printed.splitlines()[-1].partition(" say ")[2]
        subprocess.run(["sh", "-c", f'"$0" say {wake}', ATTENTION], env=environment(tmp_path), check=True)
        (item,) = json.loads(folder.run("inbox", "--json"))["items"]
        assert (item["kind"], item["agent"], item["room"]) == ("queued_input", "claude-我的 app", "我的 app")
    folder.run("init", "--undo")
    assert list(folder.path.iterdir()) == []


def test_running_it_twice_changes_nothing_and_undo_restores_the_file_byte_for_byte(local_server, folder):
    folder.write(original := json.dumps(OWN, indent="\t").replace("\n", "\r\n").encode("utf-8-sig"))
    folder.run("init")
    once, token = folder.file.read_bytes(), folder.token
    assert (folder.settings["model"], folder.settings["hooks"]["Stop"][0]) == ("opus", OWN_HOOK)
    folder.run("init")
    assert (folder.file.read_bytes(), folder.token) == (once, token)

    folder.run("init", "--undo")
    assert folder.file.read_bytes() == original
    assert local_server.fetch("/v1/me", token=token).status_code == 401
    assert members(local_server, "我的 app") == []
    assert "nothing to undo" in folder.run("init", "--undo")


def test_undo_keeps_what_was_there_before_and_what_was_added_since(local_server, folder):
    folder.write(json.dumps(OWN).encode())
    before = members(local_server, "ops")
    folder.run("init", "--room=ops", "--person=ana")
    changed = folder.settings
    changed["permissions"]["allow"].append("Bash(make)")
    changed["hooks"]["SessionEnd"][0]["hooks"] += OWN_HOOK["hooks"]
    folder.write(json.dumps(changed).encode())

    folder.run("init", "--undo")
    assert folder.settings == OWN | {
        "hooks": OWN["hooks"] | {"SessionEnd": [{"hooks": OWN_HOOK["hooks"]}]},
        "permissions": OWN["permissions"] | {"allow": ["Bash(make)"]},
    }
    assert members(local_server, "ops") == before


def test_it_drops_the_command_patterns_of_the_last_release_and_undo_turns_the_sandbox_off_again(folder):
    commands = ["approve", "deny", "resolve", "link", "init", "send decide", "send resolve", "send issue", "send set"]
    denied = [f"Bash(*attention {command}*)" for command in (*commands, "send batch")]
    folder.write(json.dumps({"permissions": {"deny": [*denied, "Bash(rm *)"]}, "sandbox": {"enabled": False}}).encode())
    folder.run("init")
    assert [rule for rule in folder.settings["permissions"]["deny"] if "Bash" in rule] == ["Bash(rm *)"]
    assert folder.settings["sandbox"]["enabled"] is True
    folder.run("init", "--undo")
    assert folder.settings == {"permissions": {"deny": ["Bash(rm *)"]}, "sandbox": {"enabled": False}}


def test_a_sandbox_of_the_owners_is_opened_only_for_the_agent_to_reply(folder):
    (folder.home / ".claude").mkdir()
    (folder.home / ".claude/settings.json").write_text('{"sandbox": {"enabled": true}}')
    folder.run("init")
    sandbox = folder.settings["sandbox"]
    assert (set(sandbox), set(sandbox["filesystem"])) == ({"filesystem", "network"}, {"denyRead", "allowRead"})
    assert sandbox["network"] == {"allowedDomains": ["127.0.0.1"]}
    assert "brackets" in folder.run("init", status=1, ATTENTION_HOME=str(folder.home / "data [1]"))


def test_a_copy_of_a_project_gets_a_room_an_agent_and_hooks_of_its_own(local_server, folder):
    folder.run("init")
    copy = Folder(folder.home, f"copy/{folder.path.name}", **folder.variables)
    copy.write(folder.file.read_bytes())
    copy.run("init")
    assert len(copy.settings["hooks"]["PermissionRequest"]) == 1
    assert len({local_server.get("/v1/me", token=each.token)["id"] for each in (folder, copy)}) == 2
    copy.run("init", "--undo")
    assert not copy.file.exists()
    assert local_server.fetch("/v1/me", token=folder.token).status_code == 200


@pytest.mark.parametrize("init_again", [True, False])
@pytest.mark.parametrize("by_the_last_release", [True, False])
def test_a_project_that_is_moved_keeps_its_agent_and_can_be_undone(
    local_server, folder, init_again, by_the_last_release
):
    folder.write(original := json.dumps(OWN).encode())
    folder.run("init")
    if by_the_last_release:
        (record,) = folder.home.glob("**/setup.json")
        record.write_text(json.dumps({**json.loads(record.read_text()), "folder": None}))
    token, moved = folder.token, Folder(folder.home, "elsewhere/renamed", **folder.variables)
    folder.path.replace(moved.path)

    if init_again:
        assert "claude-我的 app" in moved.run("init")
        assert moved.token == token
    moved.run("init", "--undo")

    assert moved.file.read_bytes() == original
    assert local_server.fetch("/v1/me", token=token).status_code == 401


def test_codex_gets_a_room_of_its_own_beside_claude_codes(local_server, folder):
    for arguments in ([], ["--codex"], ["--codex"]):
        folder.run("init", *arguments)

    assert members(local_server, "我的 app-codex") == ["ana", "codex-我的 app"]
    assert json.loads((folder.path / ".codex/hooks.json").read_text()).keys() == {"hooks"}
    folder.run("init", "--codex", "--undo")
    assert [each.name for each in folder.path.iterdir()] == [".claude"]


def test_watch_finds_the_projects_token_and_a_window_by_itself(local_server, folder):
    assert "attention init" in folder.run("watch", "--exec=true", status=1)
    folder.run("init")
    folder.run("say", "--as=ana", "hello")

    folder.run("watch", "--exec=true", "--once")

    assert [each["state"] for each in local_server.get("/v1/wakes")["items"]] == ["consumed"]


def test_on_windows_hooks_need_no_shell_and_powershell_has_deny_rules(monkeypatch):
    start = [r"C:\Program Files\attention.exe", "hook", r"--token-file=C:\A B\projects\shop-1\agent-token"]
    with monkeypatch.context() as windows:
        windows.setattr("sys.platform", "win32")
        hooks = {host: hooks_for(host, start, Choices(*[False] * 5))["Stop"][0] for host in ("claude", "codex")}

    assert settings.words_of_ours(hooks["claude"]) == start
    assert split_command(hooks["codex"]["command"], windows=True) == start
    assert "PowerShell(*service-token*)" in deny_rules(windows=True)


def test_an_agents_token_from_a_platform_is_used_as_it_is_and_never_revoked(local_server, folder):
    token = local_server.token_for("nova")
    folder.variables = {"ATTENTION_URL": local_server.url, "ATTENTION_TOKEN": token}
    assert "--room" in folder.run("init", status=1)
    folder.run("init", "--room=ops")
    assert (folder.token, folder.settings["env"]["ATTENTION_URL"]) == (token, local_server.url)
    folder.run("init", "--undo")
    assert local_server.get("/v1/me", token=token)["id"] == "nova"


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (b'{"a": 1,\n oops}', [], "line 2"),
        (b"[]", [], "JSON object"),
        (b'{"hooks": {"Stop": 1}}', [], "hooks.Stop is not a list"),
        (b"{}", ["--agent=orbit"], "someone else"),
        (b"{}", ["--room=a/b"], "an id is"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(local_server, folder, content, arguments, cause):
    folder.write(content)
    position = local_server.get("/v1/inbox", "ana")["position"]
    assert cause in folder.run("init", *arguments, status=1)
    assert (folder.file.read_bytes(), local_server.get("/v1/inbox", "ana")["position"]) == (content, position)


@pytest.mark.parametrize("data", [None, b"", b"\xef\xbb\xbf\r\n", "{}".encode("utf-16")])
def test_a_missing_or_empty_file_has_no_settings(data):
    assert settings.parse(data, "file") == {}
