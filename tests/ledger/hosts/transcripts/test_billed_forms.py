"""Forms of transcript that a bill counts differently from their rows, through to the ledger's totals."""

from decimal import Decimal

import pytest

from ledger.hosts.transcripts import files
from ledger.hosts.transcripts.calls import digest
from ledger.hosts.transcripts.sending import Naming, send_files
from tests.support.rollouts import Thread
from tests.support.usage import SONNET, assistant, lines, mirror, use

BEGAN = 1790758740000
"""2026-09-30T08:59:00Z."""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def imported(nova, local_server, folder):
    """Imports twice, the second time from the start, and gives these fields of the total."""

    def run(*fields):
        totals = []
        for again in (False, True):
            run.sent = send_files(nova, "nova", files.search(folder).files, Naming(), again=again)
            run.report = local_server.get("/v1/reports/usage", by="session")
            totals.append(run.report["total"] | {"cost": Decimal(run.report["total"]["cost_usd"])})
        assert totals[0] == totals[1]
        return tuple(totals[0][field] for field in fields)

    return run


def at(second):
    return f"2026-09-30T09:00:{second:02}Z"


def typed(text, second, session="s1", **more):
    return {"type": "user", "sessionId": session, "timestamp": at(second), "message": {"content": text}} | more


def stated(input, session="s1", model=SONNET, **more):
    return {
        "type": "cost-state",
        "sessionId": session,
        "startTime": BEGAN,
        "modelUsage": {model: {"inputTokens": input} | more},
    }


def call(id, second, input, **more):
    return assistant(id, at(second), input_tokens=input, **more)


def test_a_rollout_counts_once_before_and_after_it_is_compressed(imported, folder):
    thread = Thread("a").asks(700, 7).asks(900, 9)
    plain = thread.save(folder)
    assert imported("calls", "input") == (2, 1600)
    plain.unlink()
    thread.asks(50, 1).save(folder, compressed=True)
    assert imported("calls", "input") == (3, 1650)


def test_a_cut_compressed_file_is_named(imported, folder):
    path = Thread("a").asks(700, 7).save(folder, compressed=True)
    path.write_bytes(path.read_bytes()[:-9])
    imported()
    assert [(bad.path, bad.cause) for bad in imported.sent.bad_lines] == [(path, "its compression is damaged")]


@pytest.mark.parametrize("recorded", [False, True])
def test_what_spawned_threads_copy_counts_once_and_replaces_what_format_1_counted(
    imported, folder, local_server, recorded
):
    lead = Thread("lead", recorded=recorded).asks(4000, 40)
    lead.save(folder)
    for n in range(1, 7):
        lead.spawns(f"kid{n}", n, copies=True).asks(n, 1).save(folder)
    mirror(local_server, "c1")
    for family in ("lead", *(f"kid{n}" for n in range(1, 7))):
        id = "codex_" + digest(f"{family} 4000,0,40 4000,0,40")
        use(local_server, id, model="gpt-5", at="2026-09-30T08:00:05Z", input=4000, output=40, card="c1")

    assert imported("calls", "input") == (7, 4021)
    assert local_server.get("/v1/reports/weekly", week="2026-W40")["cards"][0]["own"]["input"] == 4000


@pytest.mark.parametrize("recorded", [False, True])
def test_siblings_with_equal_counters_made_different_requests(imported, folder, recorded):
    lead = Thread("lead", recorded=recorded).asks(4000, 40)
    for thread in (lead, *(lead.spawns(id, 5, forked_from_id="lead").asks(300, 3) for id in "ab")):
        thread.save(folder)
    assert imported("calls", "input") == (3, 4600)


def test_a_codex_compaction_is_a_call_also_when_an_import_falls_between_a_record_and_its_count(imported, folder):
    thread = Thread("a", recorded=True).asks(5000, 50).records(6000, 600).asks(70, 7)
    count = thread.rows.pop()
    thread.save(folder)
    assert imported("calls", "input") == (3, 11070)
    thread.rows.append(count)
    thread.save(folder)
    assert imported("calls", "input") == (3, 11070)


def test_codex_cache_writes_leave_its_input_in_a_ledger_of_format_1_too(imported, folder, local_server):
    Thread("a").asks(1000, 5, 300, 600).save(folder)
    use(local_server, "codex_" + digest("a 1000,300,5 1000,300,5"), model="gpt-5", input=700, cache_read=300, output=5)
    assert imported("calls", "input", "cache_read", "cache_write_5m") == (1, 100, 300, 600)


def test_a_gateway_that_gives_every_reply_one_id(imported, folder, local_server):
    rows = [row for n in (1, 2, 3) for row in (typed("go", n * 10), *[call("same", n * 10 + 1, n * 100)] * 2)]
    (folder / "s1.jsonl").write_bytes(lines(*rows[:3]))
    assert imported("calls", "input") == (1, 100)
    for copy in ("s1", "resumed"):
        (folder / f"{copy}.jsonl").write_bytes(lines(*rows))
    assert imported("calls", "input") == (3, 600)


def test_an_import_between_two_rows_that_split_cache_writes_differently(imported, folder):
    rows = [assistant(cache_creation_input_tokens=30)]
    (folder / "s1.jsonl").write_bytes(lines(*rows))
    imported()
    split = assistant(cache_creation_input_tokens=30, cache_creation={"ephemeral_1h_input_tokens": 30})
    (folder / "s1.jsonl").write_bytes(lines(*rows, split))
    assert imported("cache_write_5m", "cache_write_1h") == (0, 30)


def test_fast_mode_is_dearer_for_a_call_that_was_known_without_it(imported, folder, local_server):
    use(local_server, "m1", model="claude-opus-4-8", at=at(1), input=10_000)
    (folder / "s1.jsonl").write_bytes(lines(call("m1", 1, 10_000, model="claude-opus-4-8", speed="fast")))
    assert imported("calls", "cost") == (1, Decimal("0.1"))


def test_web_searches_cost_a_cent_each(imported, folder):
    (folder / "s1.jsonl").write_bytes(lines(call("m1", 1, 0, server_tool_use={"web_search_requests": 3})))
    assert imported("web_searches", "cost") == (3, Decimal("0.03"))


@pytest.mark.parametrize(("declined_after", "expected"), [(20, (2, 900)), (0, (1, 500))])
def test_an_attempt_before_a_fallback_is_billed_if_it_had_output(imported, folder, declined_after, expected):
    first = {"type": "message", "model": "claude-opus-4-7", "input_tokens": 400, "output_tokens": declined_after}
    steps = [first, {"type": "fallback_message", "model": SONNET, "input_tokens": 500, "output_tokens": 9}]
    (folder / "s1.jsonl").write_bytes(lines(call("m1", 1, 500, iterations=steps)))
    assert imported("calls", "input") == expected


def test_links_are_followed_but_not_round_a_loop(imported, folder, tmp_path):
    Thread("a").asks(700, 7).save(tmp_path / "elsewhere")
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(folder)
    assert imported("calls") == (1,)
    assert len(imported.sent.transcripts) == 1


def test_what_only_the_hosts_total_holds_is_a_line_of_its_own_for_each_run(imported, folder):
    (folder / "s1/subagents").mkdir(parents=True)
    (folder / "s1/subagents/agent-1.jsonl").write_bytes(lines(call("sub", 5, 30)))
    rows = [typed("go", 0), call("m1", 1, 100), stated(1130, model=f"{SONNET}[1m]")]
    (folder / "s1.jsonl").write_bytes(lines(*rows))
    assert (imported("input"), imported.report["unitemized"]["input"]) == ((1130,), 1000)

    rows += [typed("more", 10), call("m2", 11, 200), stated(1337, model=f"{SONNET}[1m]")]
    (folder / "s1.jsonl").write_bytes(lines(*rows))
    assert (imported("input"), imported.report["unitemized"]["input"]) == ((1337,), 1007)


def test_a_total_under_another_name_than_the_gateway_answers_with_adds_nothing(imported, folder):
    (folder / "s1.jsonl").write_bytes(lines(call("m1", 1, 100, model="glm-4.6"), stated(100)))
    assert imported("calls", "input") == (1, 100)


@pytest.mark.parametrize(("has_parent", "expected"), [(True, 1205), (False, 200)])
def test_a_fork_counts_on_from_its_parents_total(imported, folder, has_parent, expected):
    if has_parent:
        (folder / "s1.jsonl").write_bytes(lines(call("m1", 1, 100), stated(1000)))
    boundary = {"type": "system", "subtype": "compact_boundary", "sessionId": "s2", "timestamp": at(2)}
    (folder / "s2.jsonl").write_bytes(lines(boundary, call("m2", 9, 200, session="s2"), stated(1205, "s2")))
    assert imported("input") == (expected,)
    assert len(imported.sent.remarks) == (not has_parent)


def test_a_session_is_titled_by_its_host_or_its_first_words_but_never_by_a_wake(imported, folder):
    wake = f"Ben wrote this [attention-delivery:{'0' * 36}]"
    opening = [typed("<command-name>/model</command-name>", 0), typed(wake, 1), typed("Mend\nthe 登录 page", 2)]
    (folder / "s1.jsonl").write_bytes(lines(*opening, typed("later", 3), call("m1", 4, 1)))
    named = {"type": "custom-title", "sessionId": "s2", "customTitle": "Checkout"}
    (folder / "s2.jsonl").write_bytes(lines(typed("go", 0, "s2"), call("m2", 1, 1, session="s2"), named))
    Thread("s3").row("response_item", role="user", content=[{"text": "Tidy up"}]).asks(5, 5).save(folder)
    imported()
    titles = {row["key"]: row["title"] for row in imported.report["rows"]}
    assert titles == {"s1": "Mend the 登录 page", "s2": "Checkout", "s3": "Tidy up"}


def test_no_title_goes_to_another_machine_unasked(imported, folder, monkeypatch):
    monkeypatch.setattr("ledger.hosts.transcripts.sending.local.is_local", lambda url: False)
    (folder / "s1.jsonl").write_bytes(lines(typed("hush", 0), call("m1", 1, 1)))
    imported()
    assert [row["title"] for row in imported.report["rows"]] == [None]
