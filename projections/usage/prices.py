"""This server's prices: the operator's price file, over the published list."""

import logging
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from importlib.metadata import version
from math import inf
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from ledger.domain.model import Instant
from projections.usage.money import units
from projections.usage.tariffs import UNPRICED, Billed, Rates, Tariff, midnight, published

logger = logging.getLogger(__name__)

_Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
_Dollars = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=20)]


class BadPriceFile(Exception):
    """Why the price file cannot be used, in one line."""


class Price(BaseModel, extra="forbid", defer_build=True):
    """One `[[price]]` of the file: dollars for a million tokens, or a published model to price it `like`."""

    model: _Name
    since: date | None = None
    above: Annotated[int, Field(strict=True, ge=0, le=10**12)] | None = None
    like: _Name | None = None
    input: _Dollars | None = None
    output: _Dollars | None = None
    cache_read: _Dollars | None = None
    cache_write_5m: _Dollars | None = None
    cache_write_1h: _Dollars | None = None
    web_searches: _Dollars = Decimal(0)

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.like is None and (self.input is None or self.output is None):
            raise PydanticCustomError("price", "give both input and output, or like")
        if self.like and self.model_fields_set - {"model", "since", "above", "like"}:
            raise PydanticCustomError("price", "give prices or like, not both")
        if self.like and published(self.like) is UNPRICED:
            raise PydanticCustomError("price", "like names no published model; give input and output instead")
        return self

    @property
    def start(self) -> tuple[Instant, int]:
        return midnight(self.since) if self.since else -inf, -1 if self.above is None else self.above

    def tariff(self, speed: str) -> Tariff:
        if self.input is None or self.output is None:
            return published(self.like or "", "", speed)
        rates = Rates.per_million(self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h)
        return Tariff(lambda at, prompt: rates._replace(web_search=units(self.web_searches, 1000)))


class _File(BaseModel, extra="forbid", defer_build=True):
    price: list[Price] = []


def _layered(prices: Sequence[Price], beneath: Tariff, speed: str) -> Tariff:
    """Of the prices that apply to a call, the latest wins, and of those the one for the longest prompts."""
    layers = [
        (*price.start, price.tariff(speed)) for price in sorted(prices, key=lambda price: price.start, reverse=True)
    ]
    if layers[-1][:2] != (-inf, -1):
        layers.append((-inf, -1, beneath))

    def rates(at: Instant, prompt: int) -> Rates | None:
        return next(tariff for since, above, tariff in layers if at >= since and prompt > above).rates(at, prompt)

    return Tariff(
        rates,
        frozenset(tier for _, above, tariff in layers for tier in (above, *tariff.tiers) if tier >= 0),
        frozenset(at for since, _, tariff in layers for at in (since, *tariff.dates)),
        frozenset(hour for _, _, tariff in layers for hour in tariff.hours),
    )


class Prices:
    def __init__(self, own: Sequence[Price] = ()) -> None:
        self._own: dict[str, list[Price]] = defaultdict(list)
        for price in own:
            self._own[price.model].append(price)
        self.tariff = lru_cache(maxsize=1024)(self._tariff)

    def _tariff(self, key: str) -> Tariff:
        model, provider, speed, _ = Billed.of(key)
        own, listed = self._own.get(model.lower()), published(model, provider, speed)
        return _layered(own, listed, speed) if own else listed

    @property
    def version(self) -> str:
        return f"genai-prices {version('genai-prices')}" + (" + ATTENTION_PRICES" if self._own else "")


@lru_cache(maxsize=2)
def _parsed(content: bytes) -> Prices:
    try:
        prices = _File.model_validate(tomllib.loads(content.decode("utf-8-sig"), parse_float=Decimal)).price
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(f"number {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
        raise ValueError(f"{where}: {'unknown key' if fault['type'] == 'extra_forbidden' else fault['msg']}") from None
    except UnicodeError:
        raise ValueError("it is not UTF-8; save it as UTF-8") from None
    first: dict[object, int] = {}
    for number, price in enumerate(prices, 1):
        if (earlier := first.setdefault((price.model, price.start), number)) != number:
            raise ValueError(f"price number {number} repeats number {earlier}; remove one, or give it a since date")
    return Prices(prices)


def read_prices(file: Path | None) -> Prices:
    """As the file stands now, so that a change to it needs no restart."""
    try:
        return _parsed(file.expanduser().read_bytes() if file else b"")
    except OSError as error:
        raise BadPriceFile(f"Cannot read the price file that ATTENTION_PRICES names: {error.strerror}.") from None
    except ValueError as error:
        raise BadPriceFile(f"The price file that ATTENTION_PRICES names is wrong: {error}.") from None


_last_good: dict[Path | None, Prices] = {}
_last_fault: dict[Path | None, str] = {}


def usable_prices(file: Path | None) -> Prices:
    """For budgets and cards, which a mistake in the file must not stop: the last prices that could be read."""
    try:
        _last_good[file] = read_prices(file)
        _last_fault.pop(file, None)
    except BadPriceFile as error:
        if _last_fault.get(file) != str(error):
            logger.error("%s Budgets use the last prices that could be read.", error)
        _last_fault[file] = str(error)
    return _last_good.get(file) or _parsed(b"")
