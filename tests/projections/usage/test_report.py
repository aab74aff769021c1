import csv
import io
import re

import pytest
from markdown_it import MarkdownIt

from tests.support.usage import REPORT, mirror, use


def calls(report):
    return {card["card"]: (card["own"]["calls"], card["with_children"]["calls"]) for card in report["cards"]}


def test_each_kind_of_token_has_its_price_and_money_is_exact(ledger):
    for n in range(3):
        use(ledger, f"u{n}", input=1, output=1, cache_read=1, cache_write_5m=1, cache_write_1h=1)

    assert ledger.get(REPORT)["total"]["cost_usd"] == "0.00008415"


def test_an_unknown_model_is_unpriced_and_the_report_says_so(ledger):
    use(ledger, model="house/brand", input=5, partial=True)

    total, text = ledger.get(REPORT)["total"], ledger.fetch(REPORT, format="md").text
    assert (total["input"], total["unpriced_calls"]) == (5, 1)
    assert "unpriced in all" in text
    assert "Unpriced calls: 1 (house/brand)" in text
    assert "Partial calls: 1 of 1" in text
    assert "未定价的调用" in ledger.fetch(REPORT, format="md", lang="zh").text


def test_cards_are_a_tree_with_the_dearest_first_and_loose_usage_is_by_session(ledger):
    for card, parent in {"top": "absent", "cheap": "top", "dear": "top", "leaf": "dear", "idle": "top"}.items():
        mirror(ledger, card, parent=parent)
    for card, output in {"cheap": 5, "dear": 3, "leaf": 3}.items():
        use(ledger, card, card=card, output=output)
    use(ledger, "loose", session="s9")

    report = ledger.get(REPORT)

    assert list(calls(report).items()) == [("top", (0, 3)), ("dear", (1, 2)), ("leaf", (1, 1)), ("cheap", (1, 1))]
    assert [card["depth"] for card in report["cards"]] == [0, 1, 2, 1]
    assert report["sessions"] == [{"agent": "nova", "session": "s9", "title": None, "total": report["no_card"]}]
    assert (report["total"]["calls"], report["no_card"]["calls"]) == (4, 1)


def test_a_very_deep_tree_is_reported(ledger):
    chain = [{"card": f"c{n}", "parent": f"c{n - 1}", "room": "ops", "title": "", "state": "done"} for n in range(1200)]
    for part in (chain[:600], chain[600:]):
        ledger.batch([{"command": "record_card", **card} for card in part])
    use(ledger, card="c1199")

    assert calls(ledger.get(REPORT))["c0"] == (0, 1)
    assert ledger.fetch(REPORT, format="md").status_code == 200


def test_an_account_sees_its_rooms_cards_and_all_of_its_own_agents(ledger):
    ledger.do("set_room", room="lab")
    ledger.do("set_member", room="lab", account="nova")
    ledger.do("set_member", room="lab", account="orbit")
    mirror(ledger, "shared")
    mirror(ledger, "secret", room="lab", assignee="orbit")
    use(ledger, "u1", card="shared")
    use(ledger, "u2", card="secret")
    use(ledger, "u3", "orbit", card="secret")
    use(ledger, "u4")

    def seen(who, **query):
        report = ledger.get(REPORT, who, **query)
        return {card["title"]: card["own"]["calls"] for card in report["cards"]}, report["total"]["calls"]

    assert seen(None) == seen("nova") == ({"shared": 1, "secret": 2}, 4)
    assert seen("ana") == ({"shared": 1, None: 1}, 3)
    assert seen("ben") == ({"shared": 1, "secret": 1}, 2)
    assert seen("vic") == seen("ana", room="ops") == ({"shared": 1}, 1)
    assert seen("eve") == ({}, 0)
    assert ledger.fetch(REPORT, "ana", room="lab").status_code == 404
    assert all("secret" not in ledger.fetch(REPORT, "ana", format="md", lang=each).text for each in ("en", "zh"))


def test_no_format_tells_anything_of_a_parent_that_the_reader_may_not_read(ledger):
    ledger.do("set_room", room="lab")
    ledger.do("set_member", room="lab", account="orbit")
    mirror(ledger, "merger", room="lab", assignee="orbit", state="failed")
    mirror(ledger, "shared", parent="merger")
    use(ledger, card="shared")

    hidden, shown = ledger.get(REPORT, "ana")["cards"]
    assert {name for name, value in hidden.items() if value is not None} == {"depth", "own", "with_children"}
    assert (shown["card"], shown["parent"], shown["depth"]) == ("shared", None, 1)
    answers = [ledger.fetch(REPORT, "ana", format=each) for each in ("json", "csv", "md")]
    for answer in [*answers, ledger.fetch("/v1/cards/shared", "ana"), ledger.fetch("/v1/cards", "ana")]:
        assert "shared" in answer.text
        assert not re.search("merger|lab|orbit|failed", answer.text)
    assert ledger.get(REPORT)["cards"][1]["parent"] == ledger.get("/v1/cards/shared")["parent"] == "merger"


def test_the_week_counts_its_wakes_and_deliveries(ledger):
    ledger.do("open_window", "nova", id="win")
    for n, outcome in enumerate(["accepted", "uncertain"]):
        for each in "ab":
            ledger.do("request_wake", "ben", id=f"{each}{n}", room="ops", agent="nova", text="go")
        ledger.do("claim_wakes", "nova", id=f"d{n}", window="win", epoch=1)
        ledger.do("report_delivery", "nova", delivery=f"d{n}", outcome=outcome)
        ledger.do("check_consumption", "nova", delivery=f"d{n}", consumed=outcome == "accepted")

    assert ledger.get(REPORT, "vic")["wakes"] == {"requested": 4, "deliveries": 2, "consumed": 1, "blocked": 1}
    assert set(ledger.get(REPORT, "eve")["wakes"].values()) == {0}
    assert set(ledger.get(REPORT, week="last")["wakes"].values()) == {0}


def test_this_week_is_the_zones_own(ledger):
    ledger.clock.move_to("2027-01-03T17:00:00Z")

    assert [ledger.get(REPORT, tz=tz, room="")["week"] for tz in ("UTC", "Asia/Shanghai")] == ["2026-W53", "2027-W01"]


@pytest.mark.parametrize(
    "query",
    [{"week": "2025-W53"}, {"week": "next"}, {"tz": "Mars/Olympus"}, {"tz": "../x"}, {"tz": "Asia"}, {"tz": ""}],
)
def test_a_week_or_zone_that_does_not_exist_is_named(ledger, query):
    problem = ledger.fetch(REPORT, **query).json()

    assert (problem["status"], problem["detail"].partition(":")[0]) == (422, *query)


def test_the_longest_names_fit(ledger):
    long = "".join(chr(0x20000 + 97 * n) for n in range(200))
    ledger.do("set_account", account=long, kind="agent", owner="ana")
    mirror(ledger, long, assignee=long, holder=long)
    use(ledger, long, long, model=long, session=long, input=10**12)
    use(ledger, long[1:], long, model=long, session=long[::-1])

    assert calls(ledger.get(REPORT)) == {long: (1, 1)}


def test_csv_keeps_chinese_and_never_holds_a_formula(ledger):
    titles = ['修复"登录",页\n第二行', "=1+1", " +1", "-1", "@SUM(A1)", "\t=1", "＝1"]
    for n, title in enumerate(titles):
        mirror(ledger, f"c{n}", title=title)
        use(ledger, f"u{n}", card=f"c{n}")
    use(ledger, "loose", session="=2", output=1000)

    content = ledger.fetch(REPORT, format="csv").content

    assert content.startswith(b"\xef\xbb\xbf")
    *cards, loose = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert [row["title"] for row in cards] == [titles[0], *(f"'{title}" for title in titles[1:])]
    assert (loose["session"], loose["cost_usd"]) == ("'=2", "0.015")


def test_markdown_shows_a_title_as_text(ledger):
    title = "a|b **c** [d](http://e) <i>f</i> `g` \\| &amp;"
    mirror(ledger, "c1", title=title.replace(" ", "\n", 1))
    use(ledger, card="c1")

    tokens = MarkdownIt("commonmark").enable("table").parse(ledger.fetch(REPORT, format="md").text)

    assert [("text", title)] in [[(each.type, each.content) for each in token.children or ()] for token in tokens]
