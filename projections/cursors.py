"""Opaque cursors: the sort key of a page's last item."""

import base64
from typing import Annotated, TypeVar

import msgspec

from ledger.contract.errors import Refusal

T = TypeVar("T")
Ordinal = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]


def to_cursor(key: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(key)).decode().rstrip("=")


def from_cursor(cursor: str, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(base64.urlsafe_b64decode(f"{cursor}=="))
    except (ValueError, msgspec.DecodeError):
        raise Refusal("invalid", "cursor: not one of this list's. Pass the `next` of the page before.") from None
