"""What `attention phone` has set up. The server reads it at each use, so that it needs no restart."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ledger.client import local


class Remembered(msgspec.Struct, omit_defaults=True):
    """`push_allow` adds to the allow-list. `topic` is a secret: whoever has it can read the pushes."""

    public_url: str | None = None
    push_allow: list[str] = []
    topic: str | None = None


def default_file() -> Path:
    return local.data_folder() / "phone.json"


def recall(file: Path | None) -> Remembered:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Remembered) if file else Remembered()
    return Remembered()
