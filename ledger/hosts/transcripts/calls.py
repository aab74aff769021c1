"""A model call as a transcript tells of it."""

from datetime import datetime
from hashlib import blake2b
from typing import Annotated

from msgspec import Meta, Struct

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
    card: str | None = None
    delivery: str | None = None

    def absorb(self, other: "Call") -> None:
        """Takes in another sighting of the same call."""
        if other.at < self.at:
            self.at, self.session = other.at, other.session or self.session
        # A sighting that does not split its cache writes calls them all 5-minute writes.
        written = max(self.cache_write_5m + self.cache_write_1h, other.cache_write_5m + other.cache_write_1h)
        self.cache_write_1h = max(self.cache_write_1h, other.cache_write_1h)
        self.cache_write_5m = written - self.cache_write_1h
        self.input = max(self.input, other.input)
        self.output = max(self.output, other.output)
        self.cache_read = max(self.cache_read, other.cache_read)
        self.partial = self.partial and other.partial


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def call_id(id: str) -> str:
    """The ledger's id for a provider's message id: the same, unless no ledger id could hold it."""
    return id if len(id) <= MAX_LABEL and id.isprintable() and "/" not in id and id.strip(".") else digest(id)


def checked_time(at: datetime | None) -> datetime:
    if at is None or not 1900 < at.year < 3000:
        raise BadRow("a model call has no usable timestamp")
    return at
