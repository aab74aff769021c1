"""Reading a JSON body within bounds. One that is too large, deep or dense is refused while it is still arriving."""

import json
from collections.abc import Callable

from starlette.types import Receive

from ledger.contract.errors import Refusal
from ledger.contract.values import MAX_BODY_BYTES, MAX_OBJECT_DEPTH

LARGE = 256 * 1024
# Parsed, a value takes some 60 bytes, however short its text. The densest permission input has fewer than this.
_MAX_VALUES = 1_500_000
# Far past the stated depth, which is checked field by field so that one command cannot fail a whole batch.
_MAX_DEPTH = 500


def _too_deep() -> Refusal:
    return Refusal("too_large", f"The body is nested over {MAX_OBJECT_DEPTH} levels deep. Flatten it.")


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal("too_large", f"The body is over the limit of {MAX_BODY_BYTES} bytes. Send less at a time.")


class _Shape:
    """Counts the brackets and commas that lie outside strings."""

    def __init__(self) -> None:
        self.seen = 0
        self._in_string = self._depth = self._values = 0

    def look_at(self, body: bytearray) -> None:
        text = bytes(body[self.seen :]).replace(b"\\\\", b"")
        self.seen = len(body) - text.endswith(b"\\")  # an escape that the next part completes
        parts = text.replace(b'\\"', b"").split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string = (self._in_string + len(parts) - 1) % 2
        opened = outside.count(b"[") + outside.count(b"{")
        self._depth += opened - outside.count(b"]") - outside.count(b"}")
        self._values += opened + outside.count(b",")
        if self._depth > _MAX_DEPTH:
            raise _too_deep()
        if self._values > _MAX_VALUES:
            raise Refusal("too_large", f"The body holds over {_MAX_VALUES} JSON values. Send less at a time.")


async def read_json(receive: Receive, declared_size: int, on_large: Callable[[int], None]) -> object:
    """`on_large` is told of a large body's bytes as they arrive, and may refuse them."""
    _check_size(declared_size)
    body, shape, more, told = bytearray(), None, True, 0
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal("invalid", "The connection closed before the body was whole.")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > LARGE:
            _check_size(len(body))
            on_large(len(body) - told)
            told, shape = len(body), shape or _Shape()
            shape.look_at(body)
    try:
        # The standard parser, since the faster ones refuse a lone surrogate, which a cut emoji leaves in real text.
        return json.loads(body.decode("utf-8-sig", "surrogatepass"))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refusal("invalid", f"The body is not JSON in UTF-8: {error}.") from None
