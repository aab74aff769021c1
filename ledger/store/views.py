"""How a projection is given the changes of a commit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from ledger.domain.model import A, Aggregate, World
from ledger.store.records import Record
from ledger.store.sql import Row, Session, Table


class Change(NamedTuple, Generic[A]):
    """An event, with its aggregate just before and just after."""

    record: Record
    before: A | None
    after: A


class Changes:
    def __init__(self, changes: Sequence[Change[Any]]) -> None:
        self.all = changes
        self._by_kind: dict[type[Aggregate], list[Change[Any]]] = defaultdict(list)
        for change in changes:
            self._by_kind[type(change.after)].append(change)
        self._net: dict[type[Aggregate], list[tuple[Any, Any]]] = {}

    def of(self, kind: type[A]) -> Sequence[Change[A]]:
        return self._by_kind.get(kind, ())

    def net(self, kind: type[A]) -> Sequence[tuple[A | None, A]]:
        """Each changed aggregate, before its first change and after its last."""
        if kind not in self._by_kind:
            return ()
        if kind not in self._net:
            ends: dict[str, tuple[A | None, A]] = {}
            for _, before, after in self.of(kind):
                ends[after.id] = (ends[after.id][0] if after.id in ends else before, after)
            self._net[kind] = list(ends.values())
        return self._net[kind]

    def mirror(self, session: Session, kind: type[A], table: Table, rows: Callable[[A], Iterable[Row]]) -> None:
        """Keeps a table whose rows are a function of one aggregate's state."""
        if ends := self.net(kind):
            before = [row for old, _ in ends if old for row in rows(old)]
            table.replace(session, before, [row for _, new in ends for row in rows(new)])


@dataclass(frozen=True)
class View:
    """Tables, and the fold that keeps them. The fold runs in the events' own transaction and never refuses.

    Views are rebuilt when a table's shape changes. Raise `version` when only the fold does. `reads` are the
    other tables that the fold reads: the index, or those of views before it.
    """

    name: str
    version: int
    tables: tuple[Table, ...]
    fold: Callable[[Session, Changes], None]
    reads: tuple[Table, ...] = ()


Reaction = Callable[[World, Session, Changes], None]
"""Records the events that follow from what the views now say, in the same commit, even one with no other.
A rebuild never calls it."""
