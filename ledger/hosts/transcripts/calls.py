"""A model call as a transcript tells of it."""

from datetime import datetime
from hashlib import blake2b
from pathlib import PureWindowsPath
from typing import Annotated

from msgspec import Meta, Struct

from ledger.contract.counts import merged_counts
from ledger.contract.usage import MAX_TOKENS
from ledger.contract.values import MAX_LABEL

Tokens = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
Label = Annotated[str, Meta(max_length=MAX_LABEL)]
Time = Annotated[datetime, Meta(tz=True)]


class BadRow(ValueError):
    """A row that should tell of a call, and lacks what that takes."""


class Call(Struct, omit_defaults=True, gc=False):
    """The wire form of `ModelCall`."""

    id: str
    model: str
    at: datetime
    session: str | None = None
    partial: bool = False
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    web_searches: int = 0
    speed: str | None = None
    provider: str | None = None
    project: str | None = None
    unitemized: bool = False
    replaces: tuple[str, ...] = ()
    card: str | None = None
    delivery: str | None = None

    def absorb(self, other: "Call") -> None:
        """Takes in another sighting of the same call."""
        if other.at < self.at:
            self.at, self.session, self.project = other.at, other.session or self.session, other.project or self.project
        counts = merged_counts(self, other)
        self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h, self.web_searches = counts
        self.partial = self.partial and other.partial
        self.speed, self.replaces = self.speed or other.speed, self.replaces or other.replaces


def speed_of(tier: str | None) -> str | None:
    return None if tier in ("", "standard", "default", "auto") else tier


def project_of(folder: str | None) -> str | None:
    """Its last name alone, which says nothing of the machine."""
    return PureWindowsPath(folder or "").name.replace("\0", "")[:MAX_LABEL] or None


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def call_id(id: str) -> str:
    """The ledger's id for a provider's message id: the same, unless no ledger id could hold it."""
    return id if len(id) <= MAX_LABEL and id.isprintable() and "/" not in id and id.strip(".") else digest(id)


def checked_time(at: datetime | None) -> datetime:
    if at is None or not 1900 < at.year < 3000:
        raise BadRow("a model call has no usable timestamp")
    return at
