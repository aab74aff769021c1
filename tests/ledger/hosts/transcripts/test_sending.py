from datetime import UTC, datetime

import pytest

from ledger.client import Refusal
from ledger.hosts.transcripts.sending import send_transcript
from tests.support.usage import REPORT, assistant, card_of, lines


def total(server):
    return server.get(REPORT, week="2026-W40")["total"]


def append(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content)


def test_a_conversation_is_sent_with_its_subagents_and_no_other(nova, local_server, tmp_path):
    assert send_transcript(nova, tmp_path / "s1.jsonl").calls == 0
    append(tmp_path / "s1.jsonl", lines(assistant("main")))
    append(tmp_path / "s1/subagents/deep/agent-a.jsonl", lines(assistant("below")))
    append(tmp_path / "agent-b.jsonl", lines(assistant("beside")))
    append(tmp_path / "agent-c.jsonl", lines(assistant("stranger", session="s2")))
    append(tmp_path / "s2.jsonl", lines(assistant("neighbour", session="s2")))

    assert send_transcript(nova, tmp_path / "s1.jsonl").added == 3
    assert local_server.get("/v1/usage/below")["session"] == "s1"
    assert b"secret" not in b"".join(path.read_bytes() for path in tmp_path.glob("**/*.db*"))


def test_only_what_is_new_is_sent_and_an_unfinished_line_waits(nova, local_server, tmp_path):
    path, second = tmp_path / "s1.jsonl", lines(assistant("m2"))
    append(path, lines(assistant("m1")) + second[:50])
    first = send_transcript(nova, path)
    append(path, second[50:])

    assert (first.calls, first.bad) == (1, 0)
    assert [send_transcript(nova, path).calls for _ in range(2)] == [1, 0]
    assert total(local_server)["calls"] == 2


@pytest.mark.parametrize("ids", [["n1"], ["n1", "n2"], ["n1", "n2", "n3"]])
def test_a_rewritten_file_is_read_from_its_start(nova, tmp_path, ids):
    path = tmp_path / "s1.jsonl"
    path.write_bytes(lines(assistant("m1"), assistant("m2")))
    send_transcript(nova, path)
    path.write_bytes(lines(*map(assistant, ids)))

    assert send_transcript(nova, path).added == len(ids)


def test_only_the_turns_own_calls_name_its_card(nova, local_server, tmp_path):
    local_server.do("create_card", "ana", id="c1", room="ops", title="c1")
    append(tmp_path / "s1.jsonl", lines(assistant("old", "2026-09-29T09:00:00Z"), assistant("new")))

    send_transcript(nova, tmp_path / "s1.jsonl", card="c1", since=datetime(2026, 9, 30, tzinfo=UTC))

    assert (card_of(local_server, "old"), card_of(local_server, "new")) == (None, "c1")


def test_calls_that_were_refused_are_sent_next_time(nova, tmp_path):
    append(tmp_path / "s1.jsonl", lines(*(assistant(f"m{n}") for n in range(2500))))
    with pytest.raises(Refusal, match="no card 'gone'"):
        send_transcript(nova, tmp_path / "s1.jsonl", card="gone")

    assert send_transcript(nova, tmp_path / "s1.jsonl").added == 2500


def test_a_new_ledger_at_the_same_address_is_sent_everything(nova, local_server, tmp_path):
    append(tmp_path / "s1.jsonl", lines(assistant("m1"), assistant("m2")))
    send_transcript(nova, tmp_path / "s1.jsonl")
    local_server.stop()
    local_server.database = str(tmp_path / "new.db")
    local_server.start().given_a_team()
    nova.patience = 30

    assert send_transcript(nova, tmp_path / "s1.jsonl").added == 2


def test_damaged_bookmarks_stop_nothing(nova, tmp_path):
    append(tmp_path / "data/transcripts.db", b"not a database" * 100)
    append(tmp_path / "s1.jsonl", lines(assistant()))

    assert [send_transcript(nova, tmp_path / "s1.jsonl").added for _ in range(2)] == [1, 0]
