"""Reading a JSON body within bounds. One that is too large, deep or dense is refused while it is still arriving."""

import json
import json.scanner
from collections.abc import Callable
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.types import Receive

from ledger.contract.errors import Refusal
from ledger.contract.values import MAX_BODY_BYTES, MAX_OBJECT_BYTES, MAX_OBJECT_DEPTH

SMALL = 8 * 1024
LARGE = 256 * 1024
# Parsed, a value takes some 60 bytes, however short its text. The densest permission input has fewer than this.
MAX_VALUES = 1_500_000
# The parser in C keeps the interpreter's lock to the end. For this many values that is some 10 ms.
_VALUES_AT_ONCE = 100_000
# More than fit the largest object that a command takes.
_MOST_KEYS = MAX_OBJECT_BYTES // 7
# Far past the stated depth, which is checked field by field so that one command cannot fail a whole batch.
_MAX_DEPTH = 500


def _too_deep() -> Refusal:
    return Refusal(
        "too_large",
        "The body is nested over {max_object_depth} levels deep. Flatten it.",
        max_object_depth=MAX_OBJECT_DEPTH,
    )


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(
            "too_large",
            "The body is over the limit of {max_body_bytes} bytes. Send less at a time.",
            max_body_bytes=MAX_BODY_BYTES,
        )


class _Shape:
    """Counts the brackets and commas that lie outside strings."""

    def __init__(self, most_values: int) -> None:
        self.seen = self.values = 0
        self._in_string = self._depth = 0
        self._most_values = most_values

    def look_at(self, body: bytearray) -> None:
        text = bytes(body[self.seen :]).replace(b"\\\\", b"")
        self.seen = len(body) - text.endswith(b"\\")  # an escape that the next part completes
        parts = text.replace(b'\\"', b"").split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string = (self._in_string + len(parts) - 1) % 2
        opened = outside.count(b"[") + outside.count(b"{")
        self._depth += opened - outside.count(b"]") - outside.count(b"}")
        self.values += opened + outside.count(b",")
        if self._depth > _MAX_DEPTH:
            raise _too_deep()
        if self.values > self._most_values:
            raise Refusal(
                "too_large",
                "The body holds over {most_values} JSON values. Send less at a time.",
                most_values=self._most_values,
            )


class Body(NamedTuple):
    """`values` is counted only in a large one."""

    content: bytearray
    values: int

    def parse(self) -> object:
        """It empties `content`, which is then no longer worth its memory."""
        # The standard parser, since the faster ones refuse a lone surrogate, which a cut emoji leaves in real text.
        try:
            text = self.content.decode("utf-8-sig", "surrogatepass")
            self.content.clear()
            return _interruptible_decoder().decode(text) if self.values > _VALUES_AT_ONCE else json.loads(text)
        except RecursionError:
            raise _too_deep() from None
        except ValueError as error:
            raise Refusal("invalid", "The body is not JSON in UTF-8: {error}.", error=error) from None


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(pairs) > _MOST_KEYS:
        raise Refusal(
            "too_large", "The body has an object with over {most_keys} keys. Send less at a time.", most_keys=_MOST_KEYS
        )
    return dict(pairs)


def _interruptible_decoder() -> json.JSONDecoder:
    """The same parser in Python, which lets other threads run."""
    decoder: Any = json.JSONDecoder(object_pairs_hook=_object)
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder  # type: ignore[no-any-return]


def _refuse_if_large(_: int) -> None:
    raise Refusal("too_large", "That is more than can be sent here at once. Shorten it.")


async def read_json(request: Request) -> object:
    """Parses on the event loop, so it refuses a large body."""
    declared_size = int(request.headers.get("content-length", 0))
    return (await read_body(request.receive, declared_size, _refuse_if_large)).parse()


async def read_body(
    receive: Receive, declared_size: int, on_large: Callable[[int], None], most_values: int = MAX_VALUES
) -> Body:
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
            told, shape = len(body), shape or _Shape(most_values)
            shape.look_at(body)
    return Body(body, shape.values if shape else 0)
