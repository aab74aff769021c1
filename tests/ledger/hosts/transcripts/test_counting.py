"""Each counting rule, on a small transcript in `samples` that was written for it."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from ledger.hosts.transcripts import files
from ledger.hosts.transcripts.bookmarks import Bookmarks, Mark
from ledger.hosts.transcripts.reading import Reader
from tests.support.usage import assistant, lines

SAMPLES = Path(__file__).with_name("samples")


class Heard:
    def __init__(self):
        self.calls, self.bad_lines = {}, []
        self.bad, self.title, self.remark = self.bad_lines.append, print, print

    def add(self, call):
        self.calls.setdefault(call.id, call).absorb(call)


def read(*paths):
    """The calls by id, and the bad lines."""
    with closing(Bookmarks(Path(":memory:"), "")) as memory:
        reader = Reader(memory, heard := Heard())
        for path in files.oldest_first(file for each in paths for file in files.search(SAMPLES / each).files):
            list(reader.read_new(path, Mark()))
    return heard.calls, [(each.line, each.cause) for each in heard.bad_lines]


def calls_in(*paths):
    calls, bad = read(*paths)
    assert bad == []
    return calls


def outputs(*paths):
    return {id: call.output for id, call in calls_in(*paths).items()}


def test_files_are_found_at_every_depth():
    assert outputs("depths") == {"main": 1, "beside": 2, "below": 3}


def test_one_message_id_is_one_call_whatever_its_request_id_or_file():
    assert outputs("one_id") == {"m1": 1, "m2": 2}


def test_a_streamed_call_keeps_its_largest_counts_and_earliest_time():
    (call,) = calls_in("streaming.jsonl").values()

    assert (call.input, call.output, call.at.second) == (9, 80, 1)


def test_messages_nested_in_progress_rows_count_under_the_same_id():
    assert outputs("progress.jsonl") == {"nested": 1, "both": 20}


def test_made_up_messages_and_tool_results_totals_are_not_calls():
    assert outputs("not_calls.jsonl") == {"m1": 1}


def test_cache_writes_are_for_five_minutes_unless_split():
    found = {id: (c.cache_write_5m, c.cache_write_1h, c.cache_read) for id, c in calls_in("cache_writes.jsonl").items()}

    assert found == {"split": (10, 20, 0), "plain": (30, 0, 7), "late": (0, 30, 0)}


def test_an_advisor_is_a_call_of_its_own_on_its_own_model():
    found = [(call.model, call.output) for call in calls_in("advisor.jsonl").values()]

    assert found == [("claude-sonnet-4-5", 1), ("claude-opus-4-7", 60)]


def test_a_call_with_no_stop_reason_on_any_row_is_partial():
    assert {id: call.partial for id, call in calls_in("partial.jsonl").items()} == {"cut": True, "whole": False}


def test_a_bad_line_is_named_and_the_rest_is_read():
    calls, bad = read("rough")

    assert set(calls) == {"m1", "m2", "empty", "emoji"}
    assert [line for line, _ in bad] == [4, 5]
    assert "not JSON" in bad[0][1]
    assert "input_tokens" in bad[1][1]


def test_bad_lines_keep_their_numbers_far_into_a_file(tmp_path):
    good = lines(*(assistant(f"m{n}") for n in range(2000)))
    (tmp_path / "s.jsonl").write_bytes(good + b"{\n" + good + b"[" * 100_000 + b"\n" + lines(assistant(at=None)))

    assert [line for line, _ in read(tmp_path / "s.jsonl")[1]] == [2001, 4002, 4003]


def test_an_id_that_the_ledger_could_not_hold_is_digested(tmp_path):
    (tmp_path / "s.jsonl").write_bytes(lines(assistant("proxy/1"), assistant("proxy/1"), assistant("x" * 300)))

    assert [len(id) for id in calls_in(tmp_path / "s.jsonl")] == [32, 32]


def test_codex_counts_a_row_only_when_its_totals_change_under_the_latest_model():
    found = [(call.model, call.output, call.at.hour) for call in calls_in("codex_totals.jsonl").values()]

    assert found == [("gpt-5", 10, 1), ("gpt-5-mini", 20, 3)]


def test_codex_input_includes_cached_tokens_and_output_includes_reasoning():
    (call,) = calls_in("codex_cached.jsonl").values()

    assert (call.input, call.cache_read, call.output) == (20, 80, 10)


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        ("parent child sibling grandchild", [10, 20, 40, 80, 160]),
        ("child sibling", [10, 20, 40, 80]),
        ("parent grandchild", [10, 20, 40, 160]),
        ("parent stranger", [10, 10, 20]),
    ],
)
def test_what_codex_forks_share_counts_once_whichever_files_are_there(sessions, expected):
    assert sorted(outputs(*(f"codex_forks/{name}.jsonl" for name in sessions.split())).values()) == expected


@pytest.mark.parametrize("name", ["streaming.jsonl", "codex_totals.jsonl"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: re.sub(r'(_tokens":\d+)', r"\1.0", text),
        lambda text: text.replace('":', '" : ').replace("\n", " \n\n\t"),
    ],
    ids=["crlf", "cr", "bom", "no final newline", "5.0", "spaced"],
)
def test_a_transcript_saved_another_way_gives_the_same_calls(tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved((SAMPLES / name).read_text("utf-8")).encode())

    assert calls_in(tmp_path / name) == calls_in(name)
