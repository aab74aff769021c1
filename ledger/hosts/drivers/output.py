"""Copies a program's output to the log that its argument names: the start as it comes, and at the end the rest's tail.

A second argument names a file that gets the latest output as it comes, for as long as that file exists.

It is a process of its own, so that a program that outlives a killed gatekeeper can still print.
"""

import os
import sys
from contextlib import suppress

_KEPT = 1024 * 1024


def _append(log: str, data: bytes) -> None:
    # Opened each time, since the gatekeeper rotates it. A full disk must not stop the program.
    with suppress(OSError), os.fdopen(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file:
        file.write(data)


def _keep_latest(latest: str, data: bytes) -> None:
    with suppress(OSError), open(latest, "r+b") as file:  # noqa: PTH123 - pathlib is slow to import
        if file.seek(0, os.SEEK_END) > 2 * _KEPT:
            file.seek(-_KEPT, os.SEEK_END)
            data = file.read() + data
            file.truncate(file.seek(0))
        file.write(data)


def copy_to(log: str, latest: str = "") -> None:
    room, tail, left_out = _KEPT, bytearray(), 0
    while data := os.read(0, _KEPT):
        if latest:
            _keep_latest(latest, data)
        if head := data[:room]:
            _append(log, head)
            room -= len(head)
        tail += data[len(head) :]
        left_out += max(len(tail) - _KEPT, 0)
        del tail[:-_KEPT]
    if tail:
        _append(log, (b"\n[%d bytes of output are left out]\n" % left_out if left_out else b"") + tail)


if __name__ == "__main__":
    copy_to(*sys.argv[1:])
