"""The key to channel URLs: missing, wrong, shared and restored."""

import stat

import pytest

from tests.api.cli.test_operate import fails, succeeds
from tests.support.process import ServerProcess, eventually

OTHER_KEY = "another-servers-key-0123456789abcdef"


@pytest.mark.parametrize("key", ["missing", "wrong"])
def test_without_its_key_a_channel_says_so_and_loses_nothing(team, phone, receiver, data_folder, caplog, key):
    file = data_folder / "channel-key"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    backup = file.read_text()
    file.unlink() if key == "missing" else file.write_text(OTHER_KEY)
    team.restart()
    assert "lacks the key to 1 channel(s), such as 'phone'" in caplog.text

    team.ask()
    team.wait(5)
    (channel,) = team.get("/v1/channels", "ana")["items"]
    assert (phone(), channel["key_missing"], channel["last_push"]["cause"]) == ([], True, "key_missing")
    again = {"id": "phone", "url": f"ntfy://{receiver.address}/secret-topic"}
    for fields in (again, again | {"id": "twin"}):
        assert "lacks the key to your channel 'phone'" in team.post("add_channel", "ana", **fields).json()["detail"]
    team.do("add_channel", "ben", id="meanwhile", url=f"ntfy://{receiver.address}/ben")

    file.write_text(f"\ufeff{file.read_text()}\r\n{backup}", "utf-8")
    team.wait(15)
    assert phone() == ["Nova needs your approval"]
    assert not team.get("/v1/channels", "ben")["items"][0]["key_missing"]
    team.repeat("add_channel", "ana", **again)
    assert "already your channel" in team.post("add_channel", "ana", **again | {"id": "twin"}).text


def test_when_the_key_is_lost_for_good_a_channel_is_removed_and_added_again(team, phone, receiver, data_folder):
    (data_folder / "channel-key").unlink()
    team.do("remove_channel", "ana", channel="phone")
    team.do("add_channel", "ana", id="new", url=f"ntfy://{receiver.address}/secret-topic")
    team.do("test_channel", "ana", channel="new")
    team.flush()
    assert phone() == ["Pushes work"]


@pytest.mark.parametrize("content", [b"", b"cut short", OTHER_KEY.encode("utf-16")])
def test_a_file_that_holds_no_key_is_named_and_left_alone(data_folder, sqlite_database, content):
    (data_folder / "channel-key").write_bytes(content)
    assert "channel-key must hold keys" in fails("serve", "--port", 0, "--database", sqlite_database)
    assert (data_folder / "channel-key").read_bytes() == content


def test_of_two_servers_that_each_made_a_key_the_one_that_can_push_does(postgres_database, tmp_path, receiver):
    def server(name):
        variables = {"ATTENTION_HOME": str(tmp_path / name), "ATTENTION_PUSH_ALLOW": receiver.address}
        return ServerProcess(postgres_database, tmp_path, **variables)

    with server("one") as one, server("two") as two:
        one.given_a_team().do("add_channel", "ana", id="a", url=f"ntfy://{receiver.address}/a")
        two.do("add_channel", "ben", id="b", url=f"ntfy://{receiver.address}/b")
        two.do("test_channel", "ana", channel="a")
        one.do("test_channel", "ben", channel="b")
        eventually(lambda: len(receiver.received) == 2)
        assert "lacks the key" in two.attention("push", "list", "--as", "ana", COLUMNS="200").stdout

        with (tmp_path / "two" / "channel-key").open("a") as file:
            file.write((tmp_path / "one" / "channel-key").read_text())
        two.do("add_channel", "ana", id="a", url=f"ntfy://{receiver.address}/a")


def test_a_restore_revives_no_wake_session_link_or_push_and_says_what_to_look_at(
    team, phone, receiver, data_folder, clock, tmp_path, caplog
):
    def link():
        return team.do("issue_sign_in_link", account="ana")["path"].partition("#")[2]

    unused, session = link(), team.do("redeem_sign_in_link", secret=link())["session"]
    token = team.token_for("nova")
    team.token_for("ben")
    team.do("revoke_token", id="token-ben")
    team.do("open_window", "nova", id="w", lease=3600)
    team.do("request_wake", "ana", id="k1", room="ops", agent="nova", text="go")
    receiver.statuses = [500]
    team.ask()
    team.wait(5)
    succeeds("export", tmp_path / "export.jsonl", "--database", team.database)
    assert b"secret-topic" not in (tmp_path / "export.jsonl").read_bytes()
    (data_folder / "channel-key").unlink()

    said = succeeds("restore", tmp_path / "export.jsonl", "--database", tmp_path / "restored.db")

    for part in ("token-nova (nova)", "phone (ana)", "lacks the key to 1", "attention send pause_all paused=false"):
        assert part in said
    assert ("token-ben" in said, session in said) == (False, False)
    team.database = str(tmp_path / "restored.db")
    team.restart()
    assert "The ledger is paused" in caplog.text
    assert team.do("claim_wakes", token=token, id="d1", window="w", epoch=1)["delivery"] is None
    assert team.refused("redeem_sign_in_link", secret=unused) == "not_found"
    assert "token.revoked" in [each.event.TYPE for each in team.events() if each.stream == f"token/{session}"]
    last = team.get("/v1/channels", "ana")["items"][0]["last_push"]
    assert (last["state"], last["cause"]) == ("failed", "interrupted")
    team.do("pause_all", paused=False)
    assert team.do("claim_wakes", token=token, id="d1", window="w", epoch=1)["delivery"]["wakes"][0]["id"] == "k1"
    succeeds("verify", "--database", team.database)
