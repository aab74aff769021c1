"""The last number of each `Count`: one row for a room, where the index would have one for each of its messages."""

from ledger.store.sql import Session, Table

COUNTS = Table("counts", "name TEXT, number BIGINT", hot=True)

_KEYS_KEPT = 20_000
_LAST = "SELECT coalesce(max(number), 0) FROM counts WHERE name = :name"


class Counts:
    """They reach the table only at the commit, so undoing a number never has to."""

    def __init__(self) -> None:
        self._stored: dict[str, int] = {}
        self._taken: dict[str, list[int]] = {}

    def take(self, name: str, number: int) -> None:
        self._taken.setdefault(name, []).append(number)

    def undo(self, name: str) -> None:
        self._taken[name].pop()

    def last(self, session: Session, name: str) -> int:
        if taken := self._taken.get(name):
            return taken[-1]
        if name not in self._stored:
            self._stored[name] = session.query(_LAST, {"name": name})[0][0]
        return self._stored[name]

    def _latest(self) -> dict[str, int]:
        return {name: taken[-1] for name, taken in self._taken.items() if taken}

    def write(self, session: Session) -> None:
        session.write(COUNTS.upsert, list(self._latest().items()))

    def end_transaction(self) -> None:
        if len(self._stored) >= _KEYS_KEPT:
            self._stored.clear()
        self._stored |= self._latest()
        self._taken.clear()
