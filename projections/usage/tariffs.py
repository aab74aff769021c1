"""What one model costs, by date and by size of prompt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from ledger.contract.counts import prompt_size
from ledger.contract.values import as_time
from ledger.domain.model import Instant
from ledger.domain.state.usage import UsageRecorded
from projections.usage.model_names import listed_model
from projections.usage.money import units

_DAY = 86400
_MILLION = 10**6


_APART = "\x1f"


class Billed(NamedTuple):
    """What a call's tariff depends on. As a key in the tables it is one string, which is usually just the model."""

    model: str
    provider: str = ""
    speed: str = ""
    unitemized: str = ""

    @classmethod
    def of(cls, key: str) -> "Billed":
        return cls(*key.split(_APART))


def tariff_key(call: UsageRecorded) -> str:
    if not (call.provider or call.speed or call.unitemized or _APART in call.model):
        return call.model
    parts = (call.model, call.provider or "", call.speed or "", "yes" * call.unitemized)
    return _APART.join(part.replace(_APART, " ") for part in parts)


def priced_prompt(call: UsageRecorded) -> int:
    """A sum of calls is no long prompt."""
    return 0 if call.unitemized else prompt_size(call)


class Rates(NamedTuple):
    """In the units of `money`: for a call, for a token of each kind, and for a search."""

    call: int
    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int
    web_search: int = 0

    @classmethod
    def per_million(
        cls, input: Decimal, output: Decimal, read: Decimal | None, write_5m: Decimal | None, write_1h: Decimal | None
    ) -> "Rates":
        """Cached tokens with no price of their own cost what other input does."""
        write_5m = input if write_5m is None else write_5m
        prices = (input, output, input if read is None else read, write_5m, write_5m if write_1h is None else write_1h)
        return cls(0, *(units(price, _MILLION) for price in prices))


@dataclass(frozen=True)
class Tariff:
    """`rates` takes a call's time and the size of its prompt, and gives None where there is no price.

    They can change only just above one of `tiers`, at one of `dates`, and at `hours`, in seconds of each UTC day.
    """

    rates: Callable[[Instant, int], Rates | None]
    tiers: frozenset[int] = frozenset()
    dates: frozenset[Instant] = frozenset()
    hours: frozenset[float] = frozenset()

    def changes_within(self, since: Instant, until: Instant) -> list[Instant]:
        days = range(int(since // _DAY), int(until // _DAY) + 1)
        changes = self.dates.union(day * _DAY + hour for hour in self.hours for day in days)
        return sorted(at for at in changes if since < at < until)


UNPRICED = Tariff(lambda at, prompt: None)


def midnight(day: date) -> Instant:
    return datetime.combine(day, time(), UTC).timestamp()


def _seconds_of_day(hour: time) -> float:
    return datetime.combine(date(2000, 1, 1), hour, hour.tzinfo or UTC).timestamp() % _DAY


def _rates_of(prices: Any, prompt: int) -> Rates:
    def price(name: str) -> Any:
        value = getattr(prices, name)
        if value is None or isinstance(value, Decimal):
            return value
        return next((tier.price for tier in reversed(value.tiers) if prompt > tier.start), value.base)

    free = Decimal(0)
    cached = map(price, ("cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"))
    rates = Rates.per_million(price("input_mtok") or free, price("output_mtok") or free, *cached)
    call, search = (units(price(name) or free, 1000) for name in ("requests_kcount", "web_searches_kcount"))
    return rates._replace(call=call, web_search=search)


def _tiers_of(price_lists: Iterable[Any]) -> frozenset[int]:
    prices = (price for each in price_lists for price in vars(each).values())
    return frozenset(tier.start for price in prices for tier in getattr(price, "tiers", ()))


@lru_cache(maxsize=1024)
def published(model: str, provider: str = "", speed: str = "") -> Tariff:
    """From the list that comes with genai-prices. Nothing is fetched."""
    from genai_prices.types import ModelPrice, StartDateConstraint, TimeOfDateConstraint

    if (info := listed_model(model, provider)) is None:
        return UNPRICED
    context = {"speed": speed, "service_tier": speed} if speed else None
    lists: list[Any] = [] if isinstance(info.prices, ModelPrice) else [*info.prices]
    lists += (info.price_variants or ()) if speed else ()
    constraints = [each.constraint for each in lists]
    daily = [each for each in constraints if isinstance(each, TimeOfDateConstraint)]
    return Tariff(
        lambda at, prompt: _rates_of(info.get_prices(as_time(at), context), prompt),
        _tiers_of([*(each.prices for each in lists), *([info.prices] if isinstance(info.prices, ModelPrice) else [])]),
        frozenset(midnight(each.start_date) for each in constraints if isinstance(each, StartDateConstraint)),
        frozenset(_seconds_of_day(hour) for each in daily for hour in (each.start_time, each.end_time)),
    )
