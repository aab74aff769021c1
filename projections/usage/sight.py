"""What one reader sees of usage, and what every report says about itself."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from ledger.contract.errors import Refusal
from ledger.contract.periods import CalendarPeriod
from ledger.domain.model import Instant
from ledger.domain.rules.rights import visible_room
from ledger.domain.rules.rule import Actor
from ledger.domain.state.session_titles import SessionTitle
from ledger.domain.state.usage import session_id
from ledger.store.facts import StoredFacts
from ledger.store.sql import Row
from projections.queries import Reading
from projections.usage.cards import CardRow
from projections.usage.meter import CALLS, COST, UNPRICED, Amount, Meter, Scope, as_totals, total
from projections.usage.prices import BadPriceFile, read_prices
from projections.usage.sums import WEEK
from projections.usage.tariffs import Billed
from projections.visibility import MY_AGENTS, MY_AGENTS_AND_ME, MY_ROOMS

K = TypeVar("K", bound=Hashable)
Found = list[tuple[Row, Amount]]

MOST_LINES = 10_000
_WEEKS_NAMED = 6
_MINE = f"agent IN ({MY_AGENTS_AND_ME})"
_MY_CARDS = f"SELECT c.id FROM ({MY_ROOMS}) mine CROSS JOIN usage_cards c WHERE c.room = mine.id"
_IN_ROOM = "(card IN (SELECT id FROM usage_cards WHERE room = :room) OR (card = '' AND room = :room))"
_OTHERS_HAVE_USAGE = f"SELECT 1 FROM usage_totals WHERE span = {WEEK} AND NOT {_MINE} LIMIT 1"


def ids_of(facts: StoredFacts, sql: str, me: str) -> set[str]:
    return {id for (id,) in facts.session.query(sql, {"me": me})}


def readable(facts: StoredFacts, actor: Actor) -> Callable[[CardRow], bool]:
    """The bulk form of `sees_work`."""
    if actor is None:
        return lambda card: True
    rooms, agents = (ids_of(facts, sql, actor.id) for sql in (MY_ROOMS, MY_AGENTS))
    return lambda card: card.room in rooms or card.assignee in agents


def summed(pairs: Iterable[tuple[K, Amount]]) -> dict[K, Amount]:
    groups: dict[K, list[Amount]] = defaultdict(list)
    for key, amount in pairs:
        groups[key].append(amount)
    return {key: total(amounts) for key, amounts in groups.items()}


def dearest_first(amounts: Mapping[K, Amount], keys: Iterable[K] | None = None) -> list[K]:
    order = amounts if keys is None else keys
    return sorted(order, key=lambda key: (-amounts[key][COST], -amounts[key][CALLS], key))


class Sight:
    def __init__(self, facts: Reading, room: str | None, zone: ZoneInfo) -> None:
        self._facts, self._room, self._zone = facts, room, zone
        try:
            self._prices = read_prices(facts.price_file)
        except BadPriceFile as error:
            raise Refusal("internal", "{error} The server's operator has to mend it.", error=error) from None
        self._meter, self._scopes = Meter(facts.session, self._prices), [Scope()]
        if room:
            self._scopes = [Scope(_IN_ROOM, {"room": visible_room(facts, facts.actor, room).id}, coarse=False)]
        elif facts.actor:
            self._scopes = [Scope(_MINE, me := {"me": facts.actor.id})]
            if facts.session.query(_OTHERS_HAVE_USAGE, me):
                self._scopes.append(Scope(f"NOT {_MINE} AND card IN ({_MY_CARDS})", me, coarse=False))

    def read(self, since: Instant, until: Instant, by: Sequence[str] = ()) -> Found:
        return [each for scope in self._scopes for each in self._meter.read(since, until, scope, by)]

    def total(self, since: Instant, until: Instant) -> Amount:
        return total([amount for _, amount in self.read(since, until)])

    def weeks_in_utc(self) -> list[int]:
        """The start of each that has usage, in order."""
        sql = f"SELECT DISTINCT start FROM {{}} WHERE span = {WEEK} AND {{}}"
        rows = (self._facts.session.query(sql.format(s.sums().table.name, s.where), s.params) for s in self._scopes)
        return sorted({start for each in rows for (start,) in each})

    def titles(self, sessions: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
        """By agent and session, for the reader's own agents."""
        actor = self._facts.actor
        own = ids_of(self._facts, MY_AGENTS, actor.id) if actor else None
        ids = {session_id(*each): each for each in sessions if each[1] and (own is None or each[0] in own)}
        return {ids[each.id]: each.title for each in self._facts.get_all(SessionTitle, ids) if each.title}

    def heading(self, since: Instant, until: Instant, found: Found) -> dict[str, Any]:
        """The fields of `Report`."""
        tariffs = {Billed.of(key): amount for key, amount in summed((row[-1], each) for row, each in found).items()}
        return {
            "tz": self._zone.key,
            "room": self._room,
            "since": datetime.fromtimestamp(since, self._zone),
            "until": datetime.fromtimestamp(until, self._zone),
            "total": as_totals(total(list(tariffs.values()))),
            "unitemized": as_totals(total([amount for billed, amount in tariffs.items() if billed.unitemized])),
            "unpriced_models": list({t.model: 0 for t in dearest_first(tariffs) if tariffs[t][UNPRICED]})[:MOST_LINES],
            "prices": self._prices.version,
            "weeks_with_usage": [] if found else self._latest_weeks(),
        }

    def _latest_weeks(self) -> list[str]:
        edges = (at for start in self.weeks_in_utc()[-_WEEKS_NAMED:] for at in (start, start + WEEK - 1))
        weeks = sorted({CalendarPeriod.around("week", at, self._zone) for at in edges}, reverse=True)
        return list(islice((week.name for week in weeks if self.read(*week.bounds)), _WEEKS_NAMED))
