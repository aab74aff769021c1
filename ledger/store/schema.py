"""What marks a database as a ledger, and which release's tables it holds."""

from ledger.store.database import CannotOpen
from ledger.store.sql import DamagedFile, Session, Table

FORMAT = 2
"""The format of the log. Derived tables are not part of it: they are rebuilt whenever they differ."""

META = Table("attention_meta", "name TEXT, value TEXT")


def read_meta(session: Session) -> dict[str, str]:
    return dict(session.query("SELECT name, value FROM attention_meta"))


def write_meta(session: Session, **values: str) -> None:
    session.write(META.upsert, list(values.items()))


def check_ours(name: str, session: Session, tables: set[str]) -> None:
    """Passes an empty database, and a ledger that this release can read."""
    if not tables:
        return
    if META.name not in tables:
        raise CannotOpen(f"{name} is not an attention ledger: it holds other tables. Name an empty database.")
    try:
        found = int(read_meta(session)["format"])
    except DamagedFile:
        return  # so that the log can still be saved; an event of a newer release is refused when it is read
    if found > FORMAT:
        raise CannotOpen(f"{name} is from a newer release (format {found}; this one reads {FORMAT}). Upgrade first.")
