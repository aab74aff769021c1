"""Reports and budgets' warnings that come by themselves. The clock begins on Wednesday 2026-09-30 at 09:00 UTC."""

from tests.support.usage import mirror, use

TO_MONDAY = 5 * 86400


def posts(team):
    return [message["text"] for message in team.get("/v1/rooms/ops/messages")["items"]]


def test_a_person_gets_last_weeks_report_once_at_their_own_nine(team):
    team.do("schedule_report", "ana", id="mine", tz="Asia/Shanghai")
    team.advance(TO_MONDAY - 8 * 3600 - 1)
    assert team.items("ana") == []
    team.advance(2)
    assert [(item["kind"], item["preview"]) for item in team.items("ana")] == [("weekly_report", "2026-W40")]
    team.do("dismiss_item", "ana", item="weekly_report/mine")
    team.restart(away=86400)
    assert team.items("ana") == []


def test_a_room_gets_only_its_own_usage_once_after_downtime_and_no_agent_wakes(team):
    mirror(team, "c1", title="Paint the shed @nova")
    use(team, "u1", card="c1", output=10_000)
    use(team, "u2", session="private", output=900_000)
    team.do("schedule_report", "ana", id="ours", room="ops", tz="UTC")
    for _ in range(2):
        team.restart(away=TO_MONDAY / 2 + 3600)
        team.wait(10)
    team.restart(away=60)
    team.wait(10)

    (text,) = posts(team)
    assert ("$0.15" in text, "Paint the shed" in text, "private" in text) == (True, True, False)
    assert team.get("/v1/wakes")["items"] == []


def test_a_mirrored_rooms_report_goes_by_the_webhook(team, platform):
    received = platform()
    team.do("set_room", room="ops", mirrored=True)
    team.do("schedule_report", "ana", id="ours", room="ops", tz="UTC", language="zh")
    team.restart(away=TO_MONDAY + 1)
    team.wait(60)
    (report,) = [each["data"] for each in received() if each["type"] == "attention.report"]
    assert (report["room"], report["week"], posts(team)) == ("ops", "2026-W40", [])


def test_a_budget_is_pushed_at_four_fifths_and_at_its_limit(team, platform):
    received = platform()
    team.do("set_agent_budget", "ana", agent="nova", limit_usd="1", per="month")
    for id in ("u1", "u2"):
        use(team, id, output=55_000)
        team.wait(100)
    titles = [each["data"]["text"]["en"]["title"] for each in received() if each["type"] == "attention.needed"]
    assert titles == ["Nova has spent 80% of its budget", "Nova has spent its budget"]
