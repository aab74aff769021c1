"""The kinds of value that commands carry, each checked and cleaned at the door."""

import json
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, PlainValidator, Strict, WithJsonSchema
from pydantic_core import PydanticCustomError

MAX_TEXT_BYTES = 256 * 1024
MAX_OBJECT_BYTES = 2 * 1024 * 1024
MAX_OBJECT_DEPTH = 64
MAX_OBJECT_VALUES = 200_000
MAX_BODY_BYTES = 16 * 1024 * 1024
MAX_BATCH = 1000
MAX_LABEL = 200
MAX_WAIT = 60
MAX_SECONDS = 10**9
MAX_COUNT = 2**53 - 1

_is_id = re.compile(r"(?!\.\.?\Z)[^/\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,200}").fullmatch
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_is_dollars = re.compile(r"[0-9]{1,12}(\.[0-9]{1,6})?").fullmatch
_is_rfc3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)").fullmatch


def _id(value: object) -> str:
    if type(value) is int:
        value = str(value)
    if isinstance(value, str) and _is_id(value):
        return value
    raise PydanticCustomError("id", "an id is 1 to 200 characters, without '/' or control characters, and not . or ..")


def clean_text(text: str) -> str:
    """Replaces the characters that a database or UTF-8 cannot hold."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def _check_size(text: str, limit: int) -> None:
    if 4 * len(text) > limit and (size := len(text.encode(errors="surrogatepass"))) > limit:
        raise PydanticCustomError("too_large", f"{size} bytes is over the limit of {limit}; send less")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise PydanticCustomError("text", "must be a string")
    _check_size(value, MAX_TEXT_BYTES)
    return clean_text(value)


def _label(value: object) -> str:
    if isinstance(value, str) and 0 < len(value) <= MAX_LABEL:
        return clean_text(value)
    raise PydanticCustomError("label", f"must be a string of 1 to {MAX_LABEL} characters")


def _clean_json(value: object, depth: int, numbers: Iterator[int]) -> Any:
    if next(numbers) > MAX_OBJECT_VALUES:
        raise PydanticCustomError("too_large", f"holds over {MAX_OBJECT_VALUES} JSON values; send fewer")
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, dict | list) and depth > MAX_OBJECT_DEPTH:
        raise PydanticCustomError("too_large", f"nested over {MAX_OBJECT_DEPTH} levels deep; flatten it")
    if isinstance(value, dict):
        return {clean_text(str(key)): _clean_json(item, depth + 1, numbers) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean_json(item, depth + 1, numbers) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise PydanticCustomError("json", "may hold only JSON values, and only finite numbers")


def _object(value: object) -> Any:
    if not isinstance(value, dict):
        raise PydanticCustomError("object", "must be a JSON object")
    cleaned = _clean_json(value, 1, count(1))
    _check_size(json.dumps(cleaned, ensure_ascii=False, separators=(",", ":")), MAX_OBJECT_BYTES)
    return cleaned


def _rfc3339(value: object) -> object:
    if isinstance(value, datetime) or (isinstance(value, str) and _is_rfc3339(value)):
        return value
    raise PydanticCustomError("time", "a time is RFC 3339 with an offset, such as 2026-09-30T09:12:03Z")


def _plausible(time: datetime) -> datetime:
    if not 1900 < time.year < 3000:
        raise PydanticCustomError("time", "the year must be between 1901 and 2999")
    return time


def _dollars(value: object) -> str:
    if type(value) in (int, float, str) and _is_dollars(text := str(value)):
        return f"{Decimal(text).normalize():f}"
    raise PydanticCustomError("dollars", "an amount of dollars is a decimal such as 12.50, with at most 6 places")


def at_most(characters: int) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > characters:
            raise PydanticCustomError("too_large", f"over the limit of {characters} characters; send less")
        return text.strip()

    return AfterValidator(check)


def as_time(seconds: float) -> datetime:
    """The public form of an instant, which inside the ledger is seconds since 1970."""
    return datetime.fromtimestamp(seconds, UTC)


_ID_SCHEMA = {"type": "string", "minLength": 1, "maxLength": 200, "pattern": r"^[^/\x00-\x1f\x7f-\x9f]+$"}

Id = Annotated[str, PlainValidator(_id), WithJsonSchema(_ID_SCHEMA)]
OptionalId = Annotated[Id | None, BeforeValidator(lambda value: value or None)]
"""A form sends an empty value for a choice left open."""
Text = Annotated[str, PlainValidator(_text), WithJsonSchema({"type": "string"})]
Label = Annotated[
    str, PlainValidator(_label), WithJsonSchema({"type": "string", "minLength": 1, "maxLength": MAX_LABEL})
]
JsonObject = Annotated[
    dict[str, Any], PlainValidator(_object), WithJsonSchema({"type": "object", "additionalProperties": True})
]
Dollars = Annotated[
    str, PlainValidator(_dollars), WithJsonSchema({"type": "string", "pattern": r"^[0-9]{1,12}(\.[0-9]{1,6})?$"})
]
Flag = Annotated[bool, Strict()]
Count = Annotated[int, Field(strict=True, ge=0, le=MAX_COUNT)]
Seconds = Annotated[float, Field(strict=True, ge=0, le=MAX_SECONDS)]
Period = Annotated[float, Field(strict=True, gt=0, le=MAX_SECONDS)]
Time = Annotated[AwareDatetime, BeforeValidator(_rfc3339), AfterValidator(_plausible)]
Position = int
