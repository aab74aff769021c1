"""Events as the log holds them: plain JSON under short, stable type names."""

from typing import Any, Generic, TypeVar

import msgspec
from eventsourcing.persistence import Mapper, StoredEvent

from ledger.domain.model import Aggregate, Stamp
from ledger.domain.rules.registry import AGGREGATES, EVENTS

T = TypeVar("T")


class UnreadableEvent(Exception):
    """An event that cannot be read is never skipped."""


class Record(Stamp, frozen=True):
    """An event in its stream. In a snapshot, `event` is the aggregate as it stood at that version."""

    stream: str
    version: int
    event: Any


class _Body(msgspec.Struct, Generic[T], gc=False):
    at: float
    actor: str | None
    data: T


class _Dated(msgspec.Struct, gc=False):
    at: float


def _snapshot_topic(kind: type[Aggregate]) -> str:
    return f"snapshot.{kind.KIND}"


_TYPES: dict[str, Any] = EVENTS | {_snapshot_topic(kind): kind for kind in AGGREGATES.values()}
_TOPICS = {kind: topic for topic, kind in _TYPES.items()}
_DECODERS = {topic: msgspec.json.Decoder(_Body[kind]).decode for topic, kind in _TYPES.items()}  # type: ignore[valid-type]
_encode = msgspec.json.Encoder().encode


def encode(record: Record) -> bytes:
    return _encode(_Body(record.at, record.actor, record.event))


def decode(position: int, stream: str, version: int, topic: str, state: bytes) -> Record:
    try:
        body = _DECODERS[topic](state)
    except (KeyError, msgspec.DecodeError, UnicodeError) as error:
        cause = "its type is unknown" if isinstance(error, KeyError) else error
        raise UnreadableEvent(f"The event at position {position} ({topic}) cannot be read: {cause}.") from error
    return Record(position, body.at, body.actor, stream, version, body.data)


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
        return decode(stored.id, stored.originator_id, stored.originator_version, stored.topic, stored.state)
