"""`attention why`, `health` and `log`, as a user runs them."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from api.audit.spans import span
from api.cli.shared import Failure
from api.cli.times import parse_time
from tests.api.audit.scenes import claim, consume, in_flight, open_window, report, wake
from tests.support.process import eventually
from tests.support.terminal import background, failure, run

SHANGHAI = "Asia/Shanghai"


def printed(server, *arguments, **variables):
    result = server.attention(*arguments, **{"COLUMNS": "200", **variables})
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_demos_unconsumed_delivery_is_explained_from_the_agent_and_a_rough_time(tmp_path):
    with background(tmp_path, "demo", until="Serving at"):
        roughly = datetime.now(ZoneInfo(SHANGHAI)) - timedelta(minutes=10)
        asked = ("why", "--agent", "nova", "--around", f"{roughly:%H:%M}")
        english = run(tmp_path, *asked, TZ=SHANGHAI, COLUMNS="400").stdout
        chinese = run(tmp_path, *asked, TZ=SHANGHAI, COLUMNS="400", LANG="zh_CN.UTF-8").stdout
    story = "release notes", "accepted it", "Route: live_reply", "delivered", "Evidence:", r"\+[\d.]+ s", "not_consumed"
    advice = "switch the window away", "Do not send it again", "Other wakes", "Behind a blocked delivery"
    assert re.search(".*".join((*story, *advice)), english, re.DOTALL), english
    assert re.search("已接收，未消费.*切回来.*不要重发", chinese, re.DOTALL), chinese


def test_why_takes_a_wake_a_delivery_or_a_message_and_a_moment(local_server):
    open_window(local_server)
    posted = local_server.do("post_message", "ben", id="m1", room="ops", text="hello", mentions=["nova", "orbit"])
    (id,) = [each["id"] for each in posted["wakes"]]
    claim(local_server)
    report(local_server, "uncertain")
    assert printed(local_server, "why", id) == printed(local_server, "why", "d1")
    assert "attention resolve d1" in printed(local_server, "why", id)
    assert json.loads(printed(local_server, "why", id, "--at", str(posted["position"]), "--json"))["verdict"] == "due"
    about_message = printed(local_server, "why", "--message", "m1")
    assert re.search(r"nova: .*\(uncertain\).*orbit: .*\(not_a_member\).*claimed delivery d1", about_message, re.DOTALL)
    assert "There is no wake" in failure(local_server.attention("why", id, "--as", "eve"))
    assert "No wake of nova" in printed(local_server, "why", "--agent", "nova", "--around", "2020-01-02 13:55")


def test_what_users_wrote_cannot_act_on_the_terminal(local_server):
    hostile = "[bold red]x[/]\x1b[2J\u202e{agent}"
    open_window(local_server)
    wake(local_server, text=hostile)
    claim(local_server)
    report(local_server, "uncertain", detail=hostile, route=hostile)
    for arguments in (["why", "w1"], ["log"], ["log", "--json"]):
        shown = printed(local_server, *arguments)
        assert shown.count("[bold red]x[/]") == 3
        assert not {"\x1b", "\u202e"} & set(shown)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("why", "Name one thing"),
        ("why w1 --message m1", "Name one thing"),
        ("why w1 --around 13:55", "Name one thing"),
        ("why --agent nova --at 5", "--at goes with"),
        ("why --agent nova --around 25:00", "--around: '25:00' is not a time"),
        ("why --agent nova --within soon", "--within: 'soon'"),
        ("log --follow --until 13:55", "--follow has no end"),
    ],
)
def test_bad_arguments_get_one_line(tmp_path, arguments, named):
    assert named in failure(run(tmp_path, *arguments.split()))


def test_health_has_a_row_for_each_agent_and_its_failures(local_server):
    in_flight(local_server)
    consume(local_server)
    wake(local_server, "w2")
    claim(local_server, "d2")
    report(local_server, "uncertain", "d2")
    shown = printed(local_server, "health", "--since", "2h")
    assert re.search(r"nova +2 +2 +50% .*\n +orbit +0 +0 +- ", shown), shown
    assert re.search(r"nova +1 +May not have arrived", shown)
    assert json.loads(printed(local_server, "health", "--agent", "nova", "--json"))["agents"][0]["consumed"] == 1


def test_log_prints_the_last_events_or_all_from_a_start_across_pages(local_server):
    in_flight(local_server)
    for part in range(3):
        posts = [
            {"command": "post_message", "actor": "nova", "id": f"m{part}-{n}", "room": "ops", "text": ""}
            for n in range(800)
        ]
        head = local_server.batch(posts)[-1]["position"]

    def positions(*arguments):
        return [int(line.split()[0]) for line in printed(local_server, "log", *arguments).splitlines()]

    assert positions() == list(range(head - 49, head + 1))
    assert positions("--after", "0") == list(range(1, head + 1))
    assert positions("--since", "1h", "-n", "3") == [1, 2, 3]
    assert "delivery=d1 agent=nova" in printed(local_server, "log", "--type", "delivery", "--agent", "nova")
    assert "service token" in failure(local_server.attention("log", token=local_server.token_for("ana")))


def test_log_follows_across_a_restart_and_repeats_nothing(local_server, tmp_path):
    wake(local_server, "first")
    variables = {name: value for name, value in local_server.env().items() if name.startswith("ATTENTION_")}
    with background(tmp_path, "log", "--type", "wake", "--follow", until="wake=first", **variables) as following:
        wake(local_server, "second")
        eventually(lambda: "wake=second" in following.printed())
        local_server.stop()
        local_server.start()
        wake(local_server, "third")
        eventually(lambda: "wake=third" in following.printed())
        assert re.findall(r"wake=(\w+)", following.printed()) == ["first", "second", "third"]


@pytest.fixture
def just_after_midnight_in_new_york(monkeypatch):
    """Two days after the clocks went back."""

    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2026, 11, 3, 5, 10, tzinfo=UTC)

    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        patch.setattr("api.cli.times.datetime", Stopped)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("just_after_midnight_in_new_york")
@pytest.mark.parametrize(
    ("typed", "utc"),
    [
        ("0:05", "2026-11-03T05:05"),
        ("00:15", "2026-11-03T05:15"),
        ("23:50", "2026-11-03T04:50"),
        ("13：55", "2026-11-02T18:55"),
        ("today 13:55", "2026-11-03T18:55"),
        ("昨天 13:55", "2026-11-02T18:55"),
        ("2026-09-30 13:55", "2026-09-30T17:55"),
        ("2026/9/30 13:55:00", "2026-09-30T17:55"),
        ("2026-09-30", "2026-09-30T04:00"),
        ("2026-09-30T13:55:00+08:00", "2026-09-30T05:55"),
        ("2026-09-30T13:55Z", "2026-09-30T13:55"),
        ("2h", "2026-11-03T03:10"),
    ],
)
def test_a_time_is_read_in_the_local_zone(typed, utc):
    assert parse_time(typed, "--around") == datetime.fromisoformat(f"{utc}Z")


@pytest.mark.parametrize("typed", ["", "1355", "01/02/2026", "2026-02-30", "13:60", "noon", "999999w"])
def test_what_is_not_surely_a_time_is_refused(typed):
    with pytest.raises(Failure, match="is not a time"):
        parse_time(typed, "--around")


@pytest.mark.parametrize(
    ("seconds", "english", "chinese"),
    [
        (0.0412, "0.041 s", "0.041 秒"),
        (59.7, "1 min", "1 分钟"),
        (303, "5 min 3 s", "5 分 3 秒"),
        (90_061, "1 d 1 h", "1 天 1 小时"),
    ],
)
def test_a_gap_is_given_in_its_two_largest_units(seconds, english, chinese):
    assert (span(seconds, "en"), span(seconds, "zh")) == (english, chinese)
