import json

from tests.support.forked import run_attention
from tests.support.rollouts import Thread
from tests.support.terminal import at_a_terminal, failure
from tests.support.usage import assistant, card_of, lines, mirror, use


def given_a_transcript(folder, content=None):
    path = folder / "projects" / "项目" / "s1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(content or lines(assistant("m1"), assistant("m2")))
    return path


def test_an_import_is_safe_to_repeat_and_can_name_a_card_afterwards(local_server, tmp_path):
    folder, token = str(given_a_transcript(tmp_path).parents[1]), local_server.token_for("nova")
    mirror(local_server, "c1")

    def imported(*options, **who):
        return local_server.attention("import", folder, *options, **who).stdout

    assert imported(token=token) == "1 transcript: 2 new calls.\n"
    assert imported("--agent", "nova") == "1 transcript: nothing new.\n"
    assert imported("--card", "c1", token=token) == "1 transcript: 0 new calls, 2 updated.\n"
    assert "2 left with the agent that had recorded them" in imported("--agent", "orbit")
    assert card_of(local_server, "m1") == "c1"


def test_an_import_shows_progress_and_names_a_bad_line_without_its_text(local_server, tmp_path):
    path = given_a_transcript(tmp_path, lines(assistant("m1")) + b'{"text": "hush\n' + lines(assistant("m2")))

    status, shown = at_a_terminal(local_server.env(), "import", str(path), "--agent", "nova")

    assert status == 0
    assert "Reading transcripts: 100%" in shown
    assert f"{path}:2: passed over: it is not JSON" in shown
    assert "2 new calls, 1 bad line passed over" in shown
    assert "hush" not in shown


def test_an_import_says_what_is_wrong_with_its_arguments(local_server, tmp_path):
    good, other = str(given_a_transcript(tmp_path)), tmp_path / "other"
    other.mkdir()

    def refused(*arguments):
        return failure(local_server.attention("import", *arguments))

    assert "no Claude Code or Codex transcript" in refused(str(other), "--agent", "nova")
    (other / "log.jsonl").write_text('{"type": "click"}\nplain text\n')
    said = local_server.attention("import", good, str(other), "--agent", "nova").stderr
    assert "log.jsonl: passed over: it is not a Claude Code or Codex transcript" in said
    assert f"{other} holds no" in said
    assert "No such file" in refused(str(other / "absent"), "--agent", "nova")
    assert "is a person" in refused(good, "--agent", "ana")
    assert "no card 'c9'" in refused(good, "--agent", "nova", "--card", "c9")


def test_the_report_is_a_tree_in_the_local_zone_against_the_week_before(local_server):
    mirror(local_server, "top", title="迁移\x1b[2J")
    mirror(local_server, "sub", parent="top")
    use(local_server, "u1", card="sub", at="2026-09-27T17:00:00Z", input=500_000, cache_read=1_500_000, partial=True)
    use(local_server, "u2", session="s9", at="2026-09-29T00:00:00Z", output=70_000)
    use(local_server, "u3", at="2026-09-27T15:00:00Z", output=100_000)

    shown = local_server.attention("report", "--week", "2026-W40", TZ="Asia/Shanghai").stdout

    rows = [line.split() for line in shown.splitlines()]
    assert shown.startswith("Usage in 2026-W40: 2026-09-28 to 2026-10-04, Asia/Shanghai\n$3.00 in all.")
    assert "Change: +100% from $1.50" in shown
    assert ["迁移<U+001B>[2J", "working", "1", "2.0M", "75%", "$1.95", "$0.00"] in rows
    assert ["└", "sub", "working", "1", "2.0M", "75%", "$1.95"] in rows
    assert ["s9", "nova", "1", "70.0k", "-", "$1.05"] in rows
    assert "Partial calls: 1 of 2" in shown


def test_the_report_comes_as_json_or_as_a_file(local_server, tmp_path):
    use(local_server, at="2026-09-29T00:00:00Z", output=1000)
    report = ("report", "--week", "2026-W40", "--tz", "UTC")

    printed = json.loads(local_server.attention(*report, "--json").stdout)
    local_server.attention(*report, "--output", str(tmp_path / "week.csv"))

    assert printed["days"][1]["total"]["cost_usd"] == "0.015"
    assert (tmp_path / "week.csv").read_bytes().startswith(b"\xef\xbb\xbfweek,card,")
    assert "no such time zone" in failure(local_server.attention("report", "--tz", "Beijing"))


def test_with_no_arguments_it_finds_both_hosts_and_books_each_session_to_its_project(local_server, tmp_path):
    home, shop = tmp_path / "me", tmp_path / "shop"
    (home / ".claude/projects/p").mkdir(parents=True)
    shop.mkdir()
    env = local_server.env() | {"HOME": str(home), "CLAUDE_CONFIG_DIR": "", "CODEX_HOME": "", "XDG_CONFIG_HOME": ""}
    assert run_attention(["init", "--no-sandbox", "--agent=clerk", "--person=ana"], env, cwd=shop).returncode == 0
    for id, folder in (("m1", shop / "src"), ("m2", "/srv/blog")):
        (home / f".claude/projects/p/{id}.jsonl").write_bytes(lines(assistant(id, row={"cwd": str(folder)})))
    Thread("t1", cwd=str(shop)).asks(5, 5).save(home / ".codex/archived_sessions", compressed=True)
    for name in ("old.jsonl.gz", "notes.txt"):
        (home / ".claude/projects/p" / name).touch()

    ran = run_attention(["import"], env)

    assert sorted(ran.stdout.splitlines()) == [
        "claude-blog: 1 transcript: 1 new call.",
        "clerk: 2 transcripts: 2 new calls.",
    ]
    assert "old.jsonl.gz: passed over: only .jsonl and .jsonl.zst" in ran.stderr
    assert "Passed over 1 file of other kinds." in ran.stderr


def test_a_report_covers_any_period(local_server):
    for month in (7, 8, 9):
        use(local_server, f"u{month}", at=f"2026-0{month}-15T00:00:00Z", input=100_000 * month // 7, project="shop")

    def rows(*options):
        printed = local_server.attention("report", "--tz=UTC", "--json", *options).stdout
        return [(row["key"], row["total"]["calls"]) for row in json.loads(printed)["rows"]]

    assert rows("--by=month") == [("2026-07", 1), ("2026-08", 1), ("2026-09", 1)]
    assert rows("--month=2026-08") == [("2026-08-15", 1)]
    assert rows("--since=2026-07-15", "--until=2026-09-15", "--by=project") == [("shop", 2)]
    assert rows("--week=2026-W29", "--by=agent") == [("nova", 1)]
    assert "2026-W38, 2026-W33, 2026-W29" in local_server.attention("report", "--month=2026-01").stdout
    assert "not both" in failure(local_server.attention("report", "--month=last", "--since=2026-01-01"))


def test_the_monday_report_is_turned_on_once_and_off(local_server):
    for option, expected in (("--monday", 1), ("--monday", 1), ("--no-monday", 0)):
        assert local_server.attention("report", option, "--as=ana", "--tz=UTC").returncode == 0
        assert len(local_server.get("/v1/reports/schedules", "ana")["items"]) == expected
