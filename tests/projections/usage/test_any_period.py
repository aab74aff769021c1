from decimal import Decimal

import pytest

from tests.support.usage import mirror, use

PATH = "/v1/reports/usage"


def rows(ledger, actor=None, **query):
    report = ledger.get(PATH, actor, **query)
    assert sum(Decimal(row["total"]["cost_usd"]) for row in report["rows"]) == Decimal(report["total"]["cost_usd"])
    return {row["key"]: row["total"]["output"] for row in report["rows"]}


@pytest.fixture
def used(ledger):
    mirror(ledger, "c1")
    use(ledger, "u1", at="2026-08-31T18:14:59Z", output=1, card="c1", project="shop", session="s1")
    use(ledger, "u2", at="2026-08-31T18:15:00Z", output=20, project="shop", session="s2", room="ops")
    use(ledger, "u3", "orbit", at="2026-09-29T00:00:00Z", output=300, model="claude-haiku-4-5")
    return ledger


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"by": "month"}, {"2026-08": 21, "2026-09": 300}),
        ({"by": "month", "tz": "Asia/Kathmandu"}, {"2026-08": 1, "2026-09": 320}),
        ({"by": "week", "until": "2026-09-29"}, {"2026-W36": 21}),
        ({"by": "day", "since": "2026-08-31T18:15:00Z"}, {"2026-08-31": 20, "2026-09-29": 300}),
        ({"by": "card"}, {"c1": 1, None: 320}),
        ({"by": "room"}, {"ops": 21, None: 300}),
        ({"by": "agent"}, {"nova": 21, "orbit": 300}),
        ({"by": "project"}, {"shop": 21, None: 300}),
        ({"by": "session", "room": "ops"}, {"s1": 1, "s2": 20}),
    ],
)
def test_any_period_is_divided_any_way(used, query, expected):
    assert rows(used, **query) == expected


def test_a_reader_sees_their_rooms_cards_and_their_own_agents(used):
    assert [sum(rows(used, who, by="model").values()) for who in ("ana", "ben", "vic", "eve")] == [21, 301, 1, 0]


@pytest.mark.parametrize("query", [{"since": "soon"}, {"since": "2026-09-02", "until": "2026-09-01"}, {"tz": "Mars"}])
def test_a_bad_period_is_refused(ledger, query):
    assert ledger.fetch(PATH, **query).status_code == 422


@pytest.mark.parametrize(
    "model",
    [
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
        "anthropic/claude-sonnet-4.5",
        "glm-4.6",
        "deepseek-v3-2-volc",
    ],
)
def test_providers_own_names_are_priced(ledger, model):
    use(ledger, model=model, input=1000)
    report = ledger.get(PATH)
    assert (report["unpriced_models"], report["prices"].startswith("genai-prices")) == ([], True)
