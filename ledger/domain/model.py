"""The vocabulary of the domain: events, aggregates, and the world that rules read and add to."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar, get_args

from msgspec import Struct

Instant = float
"""Seconds since 1970, UTC. Event fields of this type end in `_at`."""

Entry = tuple[str, float]
"""A key under which an aggregate can be found, and its rank there."""

Place = tuple[float, str]
"""Where an aggregate stands under a key: its rank, and its stream to break ties."""


class Event(Struct, frozen=True, gc=False):
    """A fact about one aggregate. It is stored for good: a field added later needs a default."""

    TYPE: ClassVar[str]
    class_version: ClassVar[int] = 1
    """To change a shape, raise this and add a static `upcast_v1_v2(fields)`, which edits an older event's fields."""
    ERASES: ClassVar[dict[str, Any]] = {}
    """Fields to blank in the earlier events of the same stream. This is the log's only mutation."""
    SECRET: ClassVar[tuple[str, ...]] = ()
    """Fields that the event feed leaves out."""


class Stamp(Struct, frozen=True, gc=False):
    """Where, when and by whom an event was appended. `actor` is None for the service and for deadlines."""

    position: int
    at: Instant
    actor: str | None


class Aggregate(Struct, frozen=True, gc=False):
    """The state of one thing, folded from stream `KIND/id`, starting from `cls(id)`."""

    KIND: ClassVar[str]
    EVENTS: ClassVar[Any]
    """The union of its event types."""
    ID_PARTS: ClassVar[tuple[str, ...]] = ()
    """For an id that joins several ids with '/', their names."""
    SNAPSHOTS: ClassVar[bool] = True
    """False for one that can be large, and whose stream is short."""

    id: str

    @classmethod
    def stream(cls, id: str) -> str:
        return f"{cls.KIND}/{id}"

    @classmethod
    def event_types(cls) -> tuple[type[Event], ...]:
        return get_args(cls.EVENTS) or (cls.EVENTS,)

    def evolve(self, event: Any, stamp: Stamp) -> Self:
        """The state after an event. It never refuses, so that old history stays readable under new rules."""
        raise TypeError(f"{self.KIND} has no events")

    def entries(self) -> Iterable[Entry]:
        """The keys under which it can be found now."""
        return ()


class AboutItem(Aggregate, frozen=True):
    """What one account has to do with one inbox item."""

    ID_PARTS = ("account", "item")

    @property
    def account(self) -> str:
        return self.id.partition("/")[0]

    @property
    def item(self) -> str:
        return self.id.partition("/")[2]


A = TypeVar("A", bound=Aggregate)


class Lookup(Generic[A]):
    """A named way to find aggregates of one type, in order of rank."""

    def __init__(self, name: str) -> None:
        self.name = name

    def key(self, part: str) -> str:
        return f"{self.name}/{part}"

    def entry(self, part: str, rank: float) -> Entry:
        return f"{self.name}/{part}", rank


COUNTED = "#"


class Count:
    """A named running number. Each aggregate that takes the next one says so, and only the last is kept."""

    def __init__(self, name: str) -> None:
        self.name = name

    def key(self, part: str) -> str:
        return f"{COUNTED}{self.name}/{part}"

    def entry(self, part: str, number: int) -> Entry:
        """It must stay among the aggregate's entries for good."""
        return self.key(part), number


DEADLINE = "deadline"

LEDGER_AWAY_AFTER = 5.0
"""A deadline found this late passed while the ledger itself was away, so nobody could have reported in time."""


def deadline(at: Instant) -> Entry:
    """An aggregate has at most one. When it comes, the rulebook calls the function that the subject names for it."""
    return DEADLINE, at


class Tally(NamedTuple):
    size: int
    lowest: float | None


class Facts(Protocol):
    """Everything that is so at one position of the log."""

    now: Instant
    position: int

    def get(self, kind: type[A], id: str) -> A | None: ...

    def get_all(self, kind: type[A], ids: Iterable[str]) -> Sequence[A]:
        """Those that exist, in the order asked."""

    def find(self, lookup: Lookup[A], part: str, limit: int | None = None) -> Sequence[A]:
        """What is under a key, lowest rank first."""

    def lowest(self, lookup: Lookup[A], part: str) -> float | None:
        """The lowest rank under a key, or None if it is empty."""

    def branches(self, lookup: Lookup[A], part: str) -> list[str]:
        """Each `x` for which key `part/x` is not empty, in order of their lowest ranks."""

    def tally(self, lookup: Lookup[A], part: str, above: float) -> Tally:
        """How many entries under a key rank above a value."""

    def last_number(self, count: Count, part: str) -> int:
        """0 if none has been taken."""


class World(Facts, Protocol):
    """Facts that a rule can add to. It sees its own events at once; if it then refuses, they are undone."""

    work: int
    """What the commit has cost so far: one for each event, each 2 KB read or recorded, and every few things read."""
    cause: int | None
    """The position of the event that the next ones follow from. It is the decision's first, unless a rule sets it."""
    by_service: bool
    """Whether the command in hand came with the service token, whoever acts."""
    cascades: list[str]
    """The cascades that the command in hand has left unfinished. It is answered once they end."""

    def record(self, kind: type[A], id: str, event: Event) -> A: ...

    def postpone(self, aggregate: Aggregate, until: Instant) -> None:
        """Puts off its deadline with no event, since being alive or waiting is not history.

        This lasts until an event changes that deadline. A rebuild or a restore forgets it.
        """

    def aggregate(self, stream: str) -> Any: ...

    def prefetch(self, streams: Iterable[str]) -> None:
        """Loads those that are small in one go. A large one is loaded when it is asked for."""

    def walk(self, lookup: Lookup[A], part: str, after: Place | None, limit: int) -> Iterator[tuple[Place, A]]:
        """The next few under a key. Each is loaded as it is reached, so the caller can stop when they are large."""

    def size(self, lookup: Lookup[A], part: str) -> int:
        """How many are under a key."""

    def count(self, lookup: Lookup[A], part: str, ranks: tuple[float, float], limit: int) -> int:
        """How many rank from the first value up to, but not including, the second. It stops at `limit`."""

    def history(self, upto: int, limit: int) -> Iterator[tuple[int, Instant, str]]:
        """The position, time and stream of the last few events up to a position, newest first."""

    def search(self, after: int, upto: int, naming: str | None = None) -> tuple[list[tuple[int, Instant, str]], int]:
        """The same of the next few events, oldest first, or of those that hold an id. And how far it looked."""

    def new_id(self, kind: type[A]) -> str:
        """An id that no aggregate of this type has, and that no caller can guess."""

    def new_secret(self) -> str: ...
