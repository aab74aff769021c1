"""Opening a ledger: making it if it is new, and folding its derived tables again if they differ from this release's."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile

import msgspec

from ledger.domain.rules.registry import AGGREGATES
from ledger.store.beside import replace_views
from ledger.store.counts import COUNTS
from ledger.store.database import CannotOpen
from ledger.store.deadlines import DEADLINES
from ledger.store.index import LOOKUP
from ledger.store.log import SNAPSHOT_EVERY, Log, open_database
from ledger.store.records import UnreadableEvent
from ledger.store.scan import fitting
from ledger.store.schema import FORMAT, META, check_ours, read_meta, write_meta
from ledger.store.sql import DamagedFile, Session, Table
from ledger.store.upgrade import upgrade
from ledger.store.views import View
from ledger.store.world import StoredWorld

STATE_VERSION = 6
"""Raise it when an `evolve` or `entries` changes its meaning, so that snapshots and the index are made again."""

# Each part updates the hot rows once more, and PostgreSQL keeps every old version of them until the transaction ends.
_EVENTS_AT_ONCE = 20_000

Progress = Callable[[int, int], None]
"""Told the position reached, and the last."""


def derived_tables(views: Sequence[View]) -> list[Table]:
    return [LOOKUP, COUNTS, DEADLINES, *(table for view in views for table in view.tables)]


def _digest(tables: Sequence[Table], *more: object) -> str:
    shapes = [(table.name, table.columns, table.key, table.indexes) for table in tables]
    return hashlib.sha256(msgspec.json.encode((shapes, more))).hexdigest()


def _state_signature() -> str:
    """Of what every view and rule stands on."""
    kinds = [(kind.KIND, kind.__struct_fields__) for kind in AGGREGATES.values()]
    return _digest(derived_tables(()), FORMAT, STATE_VERSION, SNAPSHOT_EVERY, kinds)


def _view_signature(view: View) -> str:
    return _digest(view.tables, view.name, view.version)


def _signature(views: Sequence[View]) -> str:
    return _digest((), _state_signature(), *map(_view_signature, views))


def _note_views(session: Session, views: Sequence[View]) -> None:
    """`superseded` are the signatures that led here. Going back to one forgets those after it."""
    meta, signature = read_meta(session), _signature(views)
    earlier = takewhile(signature.__ne__, f"{meta.get('superseded', '')} {meta.get('derived', '')}".split())
    write_meta(
        session,
        derived=signature,
        superseded=" ".join(earlier),
        state=_state_signature(),
        views=" ".join(map(_view_signature, views)),
        tables=" ".join(table.name for table in derived_tables(views)),
    )


def refold(log: Log, session: Session, views: Sequence[View], progress: Progress | None = None) -> None:
    """Upgrades the log, drops everything derived and folds it again. Hold `database.alone()` around its transaction."""
    upgrade(log, session)
    tables = derived_tables(views)
    for name in {*read_meta(session).get("tables", "").split(), *(table.name for table in tables)}:
        session.execute(f"DROP TABLE IF EXISTS {name}")
    session.execute("DELETE FROM snapshots")
    for table in tables:
        session.create(table)
    world, head = StoredWorld(log, session, 0, 0.0), log.head(session)
    while records := log.read(world.position, fitting(session, world.position, head, _EVENTS_AT_ONCE)):
        world.replay(records)
        world.write_derived(views)
        if progress:
            progress(world.position, head)
    _note_views(session, views)


def _replace_changed_views(log: Log, session: Session, views: Sequence[View], present: set[str]) -> bool:
    """False if more than views has changed. An earlier release never takes over from a running later one."""
    meta = read_meta(session)
    changed = [view for view in views if _view_signature(view) not in meta.get("views", "")]
    kept = {table.name for table in derived_tables([view for view in views if view not in changed])}
    old = present.intersection(meta.get("tables", "").split()) - kept
    is_a_step_back = _signature(views) in meta.get("superseded", "")
    if meta.get("state") != _state_signature() or is_a_step_back or not (changed or old) or not kept <= present:
        return False
    if switch := log.database.begin_switch(session):
        replace_views(log, switch, changed, views, old)
        _note_views(session, views)
    return switch is not None


def open_log(where: str, views: Sequence[View], *, refolding: bool = True) -> Log:
    """Raises CannotOpen, with one line that says why. Without `refolding`, derived tables are left as they are."""
    log = Log(open_database(where))
    with _closing_on_failure(log):
        _set_up(log, views, refolding)
    return log


def open_to_read(where: str) -> Log:
    """An existing ledger, as it is, whether or not a server is running on it."""
    log = Log(open_database(where, read_only=True))
    with _closing_on_failure(log), log.database.reading() as session:
        if not (tables := log.database.table_names(session)):
            raise CannotOpen(f"There is no ledger in {log.database.name}: it is empty.")
        check_ours(log.database.name, session, tables)
    return log


@contextmanager
def _closing_on_failure(log: Log) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.close()
        if isinstance(error, CannotOpen | UnreadableEvent | DamagedFile):
            raise CannotOpen(str(error)) from None
        cause = str(error).partition("\n")[0]
        raise CannotOpen(f"Cannot set up {log.database.name}: {cause}") from error


def _set_up(log: Log, views: Sequence[View], refolding: bool) -> None:
    database = log.database
    with database.setting_up() as session:
        tables = database.table_names(session)
        check_ours(database.name, session, tables)
        if not tables:
            database.create_log(session)
            session.create(META)
            database.admit_only_this_format(session)
            write_meta(session, format=str(FORMAT))
            refold(log, session, views)
        elif refolding:
            is_current = read_meta(session).get("derived") == _signature(views)
            is_whole = tables >= {table.name for table in derived_tables(views)}
            if not (is_current and is_whole) and not _replace_changed_views(log, session, views, tables):
                with database.alone():
                    refold(log, session, views)
    if refolding:
        database.hold_to(_signature(views))
