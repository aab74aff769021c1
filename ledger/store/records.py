"""Events as the log holds them: plain JSON under short, stable type names."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec
from eventsourcing.persistence import Mapper, Notification, StoredEvent

from ledger.domain.model import Aggregate, Stamp
from ledger.domain.rules.registry import AGGREGATES, EVENTS

T = TypeVar("T")


class UnreadableEvent(Exception):
    """An event that cannot be read is never skipped."""


class Record(Stamp, frozen=True):
    """An event in its stream, as the library's domain event. In a snapshot, `event` is the aggregate."""

    stream: str
    version: int
    event: Any
    cause: int | None = None
    """The position of the event that this one follows from."""
    trace: str | None = None
    """The id that its request came with."""

    @property
    def originator_id(self) -> str:
        return self.stream

    @property
    def originator_version(self) -> int:
        return self.version

    def mutate(self, aggregate: Aggregate | None) -> Aggregate:
        if isinstance(self.event, Aggregate):
            return self.event
        if aggregate is None:
            kind, id = kind_of(self.stream)
            aggregate = kind(id)
        return aggregate.evolve(self.event, self)


class Body(msgspec.Struct, Generic[T], gc=False, omit_defaults=True):
    """What the log stores as an event's state."""

    at: float
    actor: str | None
    data: T
    cause: int | None = None
    trace: str | None = None
    class_version: int = 1


class _Dated(msgspec.Struct, gc=False):
    at: float


def _snapshot_topic(kind: type[Aggregate]) -> str:
    return f"snapshot.{kind.KIND}"


def decoder(kind: Any) -> Callable[[bytes], Body[Any]]:
    """An older shape goes through the type's `upcast_v1_v2` and so on, as in the library."""

    def upcast(state: bytes) -> Body[Any]:
        body = msgspec.json.decode(state, type=Body[Any])
        for version in range(body.class_version, kind.class_version):
            getattr(kind, f"upcast_v{version}_v{version + 1}")(body.data)
        body.data = msgspec.convert(body.data, kind)
        return body

    return upcast if getattr(kind, "class_version", 1) > 1 else msgspec.json.Decoder(Body[kind]).decode


_TYPES: dict[str, Any] = EVENTS | {_snapshot_topic(kind): kind for kind in AGGREGATES.values()}
_TOPICS = {kind: topic for topic, kind in _TYPES.items()}
_VERSIONS = {kind: getattr(kind, "class_version", 1) for kind in _TOPICS}
_DECODERS = {topic: decoder(kind) for topic, kind in _TYPES.items()}
_encode = msgspec.json.Encoder().encode


def encode(record: Record) -> bytes:
    event = record.event
    return _encode(Body(record.at, record.actor, event, record.cause, record.trace, _VERSIONS[type(event)]))


def decode(position: int, stream: str, version: int, topic: str, state: bytes) -> Record:
    try:
        body = _DECODERS[topic](state)
    except (KeyError, msgspec.DecodeError, UnicodeError) as error:
        cause = "its type is unknown" if isinstance(error, KeyError) else error
        raise UnreadableEvent(f"The event at position {position} ({topic}) cannot be read: {cause}.") from error
    return Record(position, body.at, body.actor, stream, version, body.data, body.cause, body.trace)


def time_in(state: bytes) -> float:
    """An event's time, without building the rest of it."""
    return msgspec.json.decode(state, type=_Dated).at


def weight(state: bytes) -> int:
    """Roughly its bytes in memory once decoded. A JSON value takes some 64 there, however short its text."""
    return len(state) if len(state) < 2048 else len(state) + 64 * sum(map(state.count, b"[{,"))


def kind_of(stream: str) -> tuple[type[Aggregate], str]:
    """A stream's type of aggregate, and its id."""
    kind, _, id = stream.partition("/")
    return AGGREGATES[kind], id


class RecordMapper(Mapper[str]):
    """The library's own mapper writes tagged JSON, which a tool's input could imitate."""

    bytes_mapped = 0
    """A running total, by which the writer's cache weighs what it takes in."""

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        record: Record = domain_event
        state = encode(record)
        self.bytes_mapped += weight(state)
        return StoredEvent(record.stream, record.version, _TOPICS[type(record.event)], state)

    def to_domain_event(self, stored_event: Any) -> Any:
        stored = stored_event
        self.bytes_mapped += weight(stored.state)
        position = stored.id if isinstance(stored, Notification) else 0  # a snapshot has none
        return decode(position, stored.originator_id, stored.originator_version, stored.topic, stored.state)
