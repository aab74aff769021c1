"""Pushes from real server processes."""

import json
from collections import Counter
from contextlib import ExitStack

from standardwebhooks import Webhook

from tests.support.process import ServerProcess, eventually
from tests.support.receivers import HttpReceiver

AT_ONCE = {"ATTENTION_PUSH_MERGE": "0", "ATTENTION_PUSH_GAP": "0"}


def ask(server, id):
    server.do("request_permission", "nova", id=id, room="ops", tool="Bash", input={})


def last_push(server, person):
    return server.get("/v1/channels", person)["items"][0]["last_push"] or {"state": None}


def test_three_servers_push_each_item_and_each_reminder_once(postgres_database, tmp_path, receiver, webhook_secret):
    variables = {
        "ATTENTION_WEBHOOK_URL": f"http://{receiver.address}/",
        "ATTENTION_WEBHOOK_SECRET": webhook_secret,
        "ATTENTION_PUSH_REMIND_AFTER": "1",
        **AT_ONCE,
    }

    def told():
        pushes = [Webhook(webhook_secret).verify(each.body, each.headers)["data"] for each in receiver.received]
        return Counter((push["account"], item["ref"]) for push in pushes for item in push["items"])

    with ExitStack() as stack:
        servers = [stack.enter_context(ServerProcess(postgres_database, tmp_path, **variables)) for _ in range(3)]
        servers[0].given_a_team()
        for n in range(30):
            ask(servers[n % 3], f"p{n}")
        eventually(lambda: told().total() >= 120)
        # A duplicate of any of those would come before this one's reminder.
        ask(servers[0], "last")
        eventually(lambda: told()["ana", "last"] >= 2 and told()["cho", "last"] >= 2)
        for server in servers:
            server.stop()
    assert told() == {(person, ref): 2 for person in ("ana", "cho") for ref in ["last", *(f"p{n}" for n in range(30))]}


def test_a_channel_that_hangs_holds_up_no_command_and_no_other_channel(sqlite_database, tmp_path, receiver):
    with HttpReceiver() as stuck:
        allowed = f"{receiver.address},{stuck.address}"
        with ServerProcess(sqlite_database, tmp_path, ATTENTION_PUSH_ALLOW=allowed, **AT_ONCE) as server:
            server.given_a_team()
            stuck.answering.clear()
            server.do("add_channel", "ana", id="stuck", url=f"ntfy://{stuck.address}/a")
            server.do("add_channel", "cho", id="well", url=f"bark://{receiver.address}/b")
            for n in range(1, 4):
                ask(server, f"p{n}")
                eventually(lambda n=n: len(receiver.received) == n)
            assert eventually(lambda: stuck.received)
            stuck.answering.set()
            eventually(lambda: last_push(server, "ana")["state"] == "sent")


def test_the_command_line_adds_tries_lists_and_removes_a_channel(sqlite_database, tmp_path, receiver):
    with ServerProcess(sqlite_database, tmp_path, ATTENTION_PUSH_ALLOW=receiver.address) as server:
        token = server.given_a_team().token_for("ana")

        def push(*arguments, **options):
            done = server.attention("push", *arguments, token=token, **options)
            assert "secret-topic" not in done.stdout + done.stderr
            return done

        url = f"\ufeffntfy://{receiver.address}/secret-topic\r\n"
        added = push("add", "--label", "phone", input=url, LANG="zh_CN.UTF-8")
        assert (added.returncode, receiver.received[0].json["title"]) == (0, "推送正常")
        assert push("list").stdout.split()[-1] == "Sent"

        receiver.statuses = [401]
        failed = push("add", f"bark://{receiver.address}/secret-topic", "--label", "watch")
        assert (failed.returncode, "status 401" in failed.stderr) == (1, True)
        refused = push("add", "ntfys://push.example/secret-topic")
        assert (refused.returncode, "ATTENTION_PUSH_ALLOW" in refused.stderr) == (1, True)

        assert "Name one of your channels" in push("remove").stderr
        assert push("remove", "watch").returncode == 0
        assert push("test").returncode == 0
        assert [each["label"] for each in json.loads(push("list", "--json").stdout)["items"]] == ["phone"]
    assert "secret-topic" not in server.log.read_text()
