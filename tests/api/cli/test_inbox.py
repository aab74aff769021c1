import json
import shlex
from typing import get_args

from rich.cells import cell_len

from api.locale.kinds import KINDS
from api.locale.verdicts import LABELS
from ledger.contract.agents import Hold
from ledger.contract.cards import Stall
from ledger.contract.wakes import BlockReason
from tests.support.driver import SERVICE_TOKEN
from tests.support.process import ServerProcess, eventually
from tests.support.terminal import at_a_terminal, background, failure


def ask(server, id, command="make deploy", room="ops"):
    server.do("request_permission", "nova", id=id, room=room, tool="Bash", input={"command": command})


def offered(output):
    return [shlex.split(line.partition("attention ")[2]) for line in output.splitlines() if "attention " in line]


def test_json_is_the_ledgers_own_inbox(local_server):
    ask(local_server, "p1", "echo 你好 \x1b[2J \u202e")
    printed = local_server.attention("inbox", "--as", "ana", "--json").stdout
    assert json.loads(printed) == local_server.get("/v1/inbox", "ana")
    assert r"echo 你好 \u001b[2J \u202e" in printed


def test_columns_line_up_with_chinese_names_and_the_locale_sets_the_language(local_server):
    local_server.do("set_room", room="设计", name="产品设计")
    local_server.do("set_member", room="设计", account="nova")
    ask(local_server, "p1")
    ask(local_server, "p2", room="设计")
    printed = local_server.attention("inbox", "--as", "ana", LANG="zh_CN.UTF-8").stdout
    first, second = [cell_len(line.partition("Bash")[0]) for line in printed.splitlines() if "Bash" in line]
    assert first == second
    assert "等你答复 (2)" in printed


def test_a_narrow_encoding_loses_nothing(local_server):
    ask(local_server, "p1", "echo 你好")
    assert r"\u4f60\u597d" in local_server.attention("inbox", "--as", "ana", PYTHONIOENCODING="latin-1").stdout
    assert "你好" in local_server.attention("inbox", "--as", "ana", "--json", PYTHONIOENCODING="latin-1").stdout
    assert "not valid UTF-8" in failure(local_server.attention("inbox", "--as", b"\xff"))


def test_users_text_cannot_drive_the_terminal(local_server):
    local_server.do("set_room", room="ops", name="\x1b]0;title\x07")
    ask(local_server, "p1", "[red]ls\x1b[2J\r\u202e")
    _, shown = at_a_terminal(local_server.env(NO_COLOR="1", TERM="dumb", COLUMNS="200"), "inbox", "--as", "ana")
    assert "[red]ls<U+001B>[2J<U+000D><U+202E>" in shown
    assert "\x1b" not in shown


def test_the_commands_that_it_offers_empty_the_inbox_whatever_the_ids(local_server):
    ask(local_server, "-it's $(odd)")
    local_server.do("post_message", "ben", id="消息 1", room="ops", text="hello")
    for command in offered(local_server.attention("inbox", "--as", "ana").stdout):
        assert local_server.attention(*command).returncode == 0
    assert "Nothing needs you" in local_server.attention("inbox", "--as", "ana").stdout


def test_every_reason_has_words():
    assert set(get_args(Stall)) == KINDS["stalled_card"].reasons.keys()
    assert {*get_args(Hold), *get_args(BlockReason), "due"} <= LABELS.keys()


def test_the_next_page_keeps_the_filters(local_server):
    ask(local_server, "p1")
    ask(local_server, "p2")
    local_server.do("post_message", "ben", id="m1", room="ops", text="hello")
    first = local_server.attention("inbox", "--as", "ana", "--kind", "pending_permission", "--limit", "1")
    approve, more = offered(first.stdout)
    assert approve[-1] == "p1"
    assert [command[-1] for command in offered(local_server.attention(*more).stdout)] == ["p2"]


def test_follow_prints_each_change_and_outlasts_a_restart(local_server, tmp_path):
    settings = {"ATTENTION_URL": local_server.url, "ATTENTION_TOKEN": SERVICE_TOKEN}
    with background(tmp_path, "inbox", "-f", "--json", "--as", "ana", until='"badge": 0', **settings) as following:
        ask(local_server, "p1")
        eventually(lambda: '"badge": 1' in following.printed())
        local_server.kill()
        eventually(lambda: "out of date" in following.printed())
        ask(local_server.start(), "p2")
        eventually(lambda: '"badge": 2' in following.printed())


def test_with_several_plausible_people_it_lists_them(local_server):
    assert "--as ACCOUNT or ATTENTION_ACTOR, such as: ana, ben" in failure(local_server.attention("inbox"))


def test_an_account_token_needs_no_name(local_server):
    ask(local_server, "p1")
    assert "make deploy" in local_server.attention("inbox", token=local_server.token_for("cho")).stdout


def test_it_chooses_the_only_person_and_then_the_only_owner(sqlite_database, tmp_path):
    with ServerProcess(sqlite_database, tmp_path) as server:
        assert "attention init" in failure(server.attention("inbox"))
        server.do("set_room", room="ops")
        for person in ("ana", "ben"):
            server.do("set_account", account=person, kind="person")
        server.do("set_member", room="ops", account="ana")
        assert "(ana)" in server.attention("inbox").stdout
        server.do("set_member", room="ops", account="ben")
        assert "ana, ben" in failure(server.attention("inbox"))
        server.do("set_account", account="orbit", kind="agent", owner="ben")
        assert "(ben)" in server.attention("inbox").stdout


def test_a_wrong_token_or_a_ledger_that_is_away_is_one_line(local_server):
    assert "(unauthenticated)" in failure(local_server.attention("inbox", token="wrong"))
    assert "ATTENTION_TOKEN" in failure(local_server.attention("inbox", token="令牌"))
    local_server.kill()
    assert "Cannot reach the ledger" in failure(local_server.attention("inbox", "--follow", "--as", "ana"))
