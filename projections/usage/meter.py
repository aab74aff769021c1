"""Reading priced usage for any period, from as few rows as will cover it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from ledger.domain.model import Instant
from ledger.domain.state.usage import UsageRecorded
from ledger.store.sql import BulkStatement, Row, Session
from projections.usage.money import dollars
from projections.usage.prices import Prices
from projections.usage.sums import BAND_EDGES, COARSE, COUNTS, FINE, WEEK, Sums, start_of
from projections.usage.tariffs import Rates, priced_prompt, tariff_key

Amount = Sequence[int]
"""The fields of `Totals` in their order, with the cost in the units of `money`."""

NOTHING: Amount = (0,) * 10
CALLS, COST, UNPRICED = 0, 6, 7

_OF_A_CALL = ("1", *COUNTS[1:])


def total(amounts: Sequence[Amount]) -> Amount:
    return amounts[0] if len(amounts) == 1 else tuple(map(sum, zip(NOTHING, *amounts, strict=True)))


def as_totals(amount: Amount) -> dict[str, Any]:
    calls, fresh, output, read, write_5m, write_1h, cost, unpriced, partial, searches = amount
    return {
        "calls": calls,
        "input": fresh,
        "output": output,
        "cache_read": read,
        "cache_write_5m": write_5m,
        "cache_write_1h": write_1h,
        "cost_usd": dollars(cost),
        "unpriced_calls": unpriced,
        "partial_calls": partial,
        "web_searches": searches,
    }


def priced(rates: Rates | None, counts: Row) -> Amount:
    calls, fresh, output, read, write_5m, write_1h, searches, partial = counts
    if rates is None:
        return calls, fresh, output, read, write_5m, write_1h, 0, calls, partial, searches
    a, b, c, d, e, f, g = rates
    cost = a * calls + b * fresh + c * output + d * read + e * write_5m + f * write_1h + g * searches
    return calls, fresh, output, read, write_5m, write_1h, cost, 0, partial, searches


class Scope(NamedTuple):
    """A condition on the sums' keys, with its parameters. `coarse` says that the coarse sums have those keys."""

    where: str = "true"
    params: Mapping[str, Any] = {}
    coarse: bool = True

    def sums(self, by: Sequence[str] = ()) -> Sums:
        return COARSE if self.coarse and set(by) <= set(COARSE.keys) else FINE


class _Term(NamedTuple):
    """The sums of one span, or with no span the single calls, to add or to subtract."""

    span: int | None
    since: Instant
    until: Instant
    sign: int


def _cover(since: Instant, until: Instant, spans: Sequence[int], sign: int = 1) -> list[_Term]:
    """A week in Shanghai is the UTC week, plus the eight hours before it, less its last eight."""
    if since >= until:
        return _cover(until, since, spans, -sign) if since > until else []
    if not spans:
        return [_Term(None, since, until, sign)]
    span, finer = spans[0], spans[1:]
    low, high = start_of(span, since + span / 2), start_of(span, until + span / 2)
    if low == high or until - since <= span / 2:
        return _cover(since, until, finer, sign)
    return [_Term(span, low, high, sign), *_cover(since, low, finer, sign), *_cover(high, until, finer, sign)]


def _select(n: int, term: _Term, table: str, keys: Sequence[str], edges: Sequence[int], where: str) -> str:
    if term.span:
        columns, counts = [*keys, "band"], COUNTS
        source = f"{table} WHERE span = {term.span} AND start >= :since{n} AND start < :until{n}"
    else:
        cases = "".join(f" WHEN prompt <= {edge} THEN {band}" for band, edge in enumerate(edges))
        band = f"CASE{cases} ELSE {len(edges)} END AS band"
        columns, counts = [*keys, band], _OF_A_CALL
        source = f"usage_calls WHERE at >= :since{n} AND at < :until{n}"
    columns += [f"{'-' * (term.sign < 0)}{count} AS {name}" for count, name in zip(counts, COUNTS, strict=True)]
    return f"SELECT {', '.join(columns)} FROM {source} AND {where}"


def _smallest_prompt(edges: Sequence[int], band: int) -> int:
    return edges[band - 1] + 1 if band else 0


_WEEKS_OF_CARDS = BulkStatement(
    "card TEXT",
    f"""SELECT s.card, start, tariff, band, {", ".join(COUNTS)} FROM given CROSS JOIN usage_sums s
    WHERE s.card = given.card AND s.span = {WEEK}""",
)
_CALLS_OF_CARDS = BulkStatement(
    "card TEXT, start BIGINT, tariff TEXT",
    f"""SELECT c.card, at, c.tariff, prompt, {", ".join(_OF_A_CALL)} FROM given CROSS JOIN usage_calls c
    WHERE c.card = given.card AND c.card <> '' AND at >= given.start AND at < given.start + {WEEK}
      AND c.tariff = given.tariff""",
)


class Meter:
    def __init__(self, session: Session, prices: Prices) -> None:
        self._session, self._prices = session, prices
        self._rates = cache(lambda model, at, prompt: prices.tariff(model).rates(at, prompt))
        self._is_plain = cache(self._plain)

    def _plain(self, model: str, since: Instant, until: Instant) -> bool:
        """Whether a model has one price for each band, throughout a period."""
        tariff = self._prices.tariff(model)
        return tariff.tiers.issubset(BAND_EDGES) and not tariff.changes_within(since, until)

    def _counts(
        self, since: Instant, until: Instant, scope: Scope, by: Sequence[str], edges: Sequence[int]
    ) -> list[Row]:
        terms = _cover(since, until, scope.sums(by).spans if edges is BAND_EDGES else ())
        if not terms:  # a day that a zone skipped
            return []
        keys, params = [*by, "tariff"], dict(scope.params)
        for n, term in enumerate(terms):
            kind = int if term.span else float
            params |= {f"since{n}": kind(term.since), f"until{n}": kind(term.until)}
        parts = " UNION ALL ".join(
            _select(n, term, scope.sums(by).table.name, keys, edges, scope.where) for n, term in enumerate(terms)
        )
        grouped, sums = ", ".join([*keys, "band"]), ", ".join(f"CAST(sum({name}) AS BIGINT)" for name in COUNTS)
        sql = f"SELECT {grouped}, {sums} FROM ({parts}) parts GROUP BY {grouped} HAVING sum(calls) > 0"
        return self._session.query(sql, params)

    def read(self, since: Instant, until: Instant, scope: Scope, by: Sequence[str] = ()) -> list[tuple[Row, Amount]]:
        """Amounts, each under its values of the columns `by` and its tariff's key. Several may have the same values."""
        found: list[tuple[Row, Amount]] = []
        n, changing = len(by), set()
        for row in self._counts(since, until, scope, by, BAND_EDGES):
            model = row[n]
            if self._is_plain(model, since, until):
                rates = self._rates(model, since, _smallest_prompt(BAND_EDGES, row[n + 1]))
                found.append((row[: n + 1], priced(rates, row[n + 2 :])))
            else:
                changing.add(model)
        for model in changing:
            found += self._read_in_pieces(model, since, until, scope, by)
        return found

    def _read_in_pieces(
        self, model: str, since: Instant, until: Instant, scope: Scope, by: Sequence[str]
    ) -> Iterator[tuple[Row, Amount]]:
        tariff, n = self._prices.tariff(model), len(by)
        edges = BAND_EDGES if tariff.tiers.issubset(BAND_EDGES) else sorted(tariff.tiers)
        only = Scope(f"tariff = :tariff AND {scope.where}", {**scope.params, "tariff": model}, scope.coarse)
        for start, end in pairwise([since, *tariff.changes_within(since, until), until]):
            for row in self._counts(start, end, only, by, edges):
                yield row[: n + 1], priced(self._rates(model, start, _smallest_prompt(edges, row[n + 1])), row[n + 2 :])

    def amount_of(self, call: UsageRecorded) -> Amount:
        tokens = (call.input, call.output, call.cache_read, call.cache_write_5m, call.cache_write_1h)
        rates = self._prices.tariff(tariff_key(call)).rates(call.called_at, priced_prompt(call))
        return priced(rates, (1, *tokens, call.web_searches, 0))

    def of_agent(self, agent: str, since: Instant, until: Instant) -> Amount:
        return total([amount for _, amount in self.read(since, until, Scope("agent = :agent", {"agent": agent}))])

    def all_time(self, cards: Iterable[str]) -> dict[str, Amount]:
        """Each card's own usage. One with none is left out."""
        amounts: dict[str, list[Amount]] = {}
        changing = set()
        for row in self._session.query_bulk(_WEEKS_OF_CARDS, [(card,) for card in cards]):
            card, start, model, band = row[:4]
            if self._is_plain(model, start, start + WEEK):
                rates = self._rates(model, start, _smallest_prompt(BAND_EDGES, band))
                amounts.setdefault(card, []).append(priced(rates, row[4:]))
            else:
                changing.add((card, start, model))
        for row in self._session.query_bulk(_CALLS_OF_CARDS, list(changing)):
            card, at, model, prompt = row[:4]
            amounts.setdefault(card, []).append(priced(self._prices.tariff(model).rates(at, prompt), row[4:]))
        return {card: total(each) for card, each in amounts.items()}
