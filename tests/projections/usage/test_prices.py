from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from genai_prices.data import providers

from projections.usage.meter import COST, priced
from projections.usage.money import dollars
from projections.usage.prices import BadPriceFile, read_prices
from projections.usage.tariffs import UNPRICED, published
from tests.api.web.browser import session_headers
from tests.support.usage import REPORT, SONNET, use

HOUSE = '# 自有模型\n[[price]]\nmodel = "house"\ninput = 0.1\noutput = 2\n'


@pytest.fixture
def price_file(tmp_path, monkeypatch):
    """Name it before `ledger`, which reads its settings as it starts."""
    path = tmp_path / "prices.toml"
    path.write_text("")
    monkeypatch.setenv("ATTENTION_PRICES", str(path))
    return path


def cost(ledger):
    return ledger.get(REPORT)["total"]["cost_usd"]


def is_found_by_its_library(model):
    """Some names are known only to a reseller, which the library has to be told."""
    with suppress(LookupError):
        return genai_prices.calc_price(genai_prices.Usage(), model)


def test_every_published_model_costs_what_its_library_says():
    models = {model.id for provider in providers for model in provider.models if published(model.id) is not UNPRICED}
    # With no provider given, the library takes OpenRouter's names of Google's models for Google's own.
    models = {model for model in models if is_found_by_its_library(model) and not model.startswith("google/")}
    assert len(models) > 200
    for model in models:
        for fresh, at in ((7, datetime(2025, 3, 1, 2, tzinfo=UTC)), (600_000, datetime(2026, 12, 1, 20, tzinfo=UTC))):
            usage = genai_prices.Usage(
                input_tokens=fresh + 111,
                output_tokens=13,
                cache_read_tokens=100,
                cache_write_tokens=11,
                cache_write_1h_tokens=1,
            )
            ours = priced(published(model).rates(at.timestamp(), fresh + 111), (1, fresh, 13, 100, 10, 1, 0, 0))[COST]
            assert (
                Decimal(dollars(ours)) == genai_prices.calc_price(usage, model, genai_request_timestamp=at).total_price
            )


def test_a_model_priced_later_is_priced_in_past_reports(price_file, ledger):
    use(ledger, model="House", input=3, cache_read=3, cache_write_1h=3, output=1)
    assert ledger.get(REPORT)["total"]["unpriced_calls"] == 1

    price_file.write_text(HOUSE, "utf-8")

    assert (cost(ledger), ledger.get(REPORT)["total"]["unpriced_calls"]) == ("0.0000029", 0)


def test_a_price_overrides_the_published_one_from_its_date(price_file, ledger):
    price_file.write_text(f'[[price]]\nmodel = "{SONNET}"\nsince = 2026-09-29\ninput = 1\noutput = 1\n')
    use(ledger, "before", at="2026-09-28T23:59:59Z", input=10**6)
    use(ledger, "after", at="2026-09-29T00:00:00Z", input=10**6)

    assert cost(ledger) == "4"


def test_a_tier_applies_to_each_call_and_never_to_a_sum(price_file, ledger):
    price_file.write_text(HOUSE + '[[price]]\nmodel = "house"\nabove = 1000\ninput = 100\noutput = 2\n', "utf-8")
    for n, size in enumerate([1000, 1000, 1001]):
        use(ledger, f"u{n}", model="house", input=size)

    assert cost(ledger) == "0.1003"


def test_a_model_can_be_priced_like_a_published_one(price_file, ledger):
    price_file.write_text(f'[[price]]\nmodel = "gateway/main"\nlike = "{SONNET}"\n')
    use(ledger, model="gateway/main", output=10**6)

    assert cost(ledger) == "15"


def test_a_broken_file_stops_reports_but_neither_usage_nor_budgets(price_file, ledger):
    price_file.write_text(HOUSE, "utf-8")
    ledger.do("create_card", "ana", id="c1", room="ops", title="Work")
    ledger.do("set_card_budget", "ana", card="c1", limit_usd=1)
    price_file.write_text("[[price")

    use(ledger, model="house", output=10**6, card="c1")

    assert ledger.get("/v1/cards/c1")["stalled"] == "over_budget"
    assert "price file" in ledger.fetch(REPORT).json()["detail"]
    signed_in = session_headers(ledger.token_for("ana"))
    for page in ("cards", "cards?card=c1", "inbox?item=stalled_card/c1"):
        shown = ledger.http.get(f"/panel/{page}", headers=signed_in)
        assert (shown.status_code, "Work" in shown.text) == (200, True), page
    ledger.do("set_card_budget", "ana", card="c1", limit_usd=5)
    assert ledger.get("/v1/cards/c1")["stalled"] is None


@pytest.mark.parametrize(
    "saved", [HOUSE.replace("\n", "\r\n"), "\ufeff" + HOUSE, HOUSE.replace(" = ", "\t=").replace("\n", " \n\n  ")]
)
def test_the_file_saved_another_way_gives_the_same_prices(price_file, saved):
    price_file.write_bytes(saved.encode())

    assert dollars(read_prices(price_file).tariff("house").rates(0, 0).input) == "0.0000001"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HOUSE.replace("0.1", "0,1"), "line 4"),
        (HOUSE.replace("0.1", "-1"), "price number 1 input"),
        (HOUSE.replace("0.1", "nan"), "price number 1 input"),
        (HOUSE + "cached = 1", "cached: unknown key"),
        (HOUSE.replace("output = 2", ""), "give both input and output"),
        (HOUSE + HOUSE, "number 2 repeats number 1"),
        ('[[price]]\nmodel = "a"\nlike = "b"', "no published model"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(price_file, content, cause):
    price_file.write_text(content, "utf-8")

    with pytest.raises(BadPriceFile, match=cause):
        read_prices(price_file)


def test_a_new_price_reaches_a_budget_at_its_cards_next_call(price_file, ledger):
    ledger.do("create_card", "ana", id="c1", room="ops", title="Work")
    ledger.do("set_card_budget", "ana", card="c1", limit_usd=1)
    use(ledger, "u1", model="house", output=10**6, card="c1")
    price_file.write_text(HOUSE, "utf-8")

    use(ledger, "u2", model="house", card="c1")

    assert ledger.get("/v1/cards/c1")["stalled"] == "over_budget"
