"""`--when`: the first gate, for work that lives outside the ledger. A look costs no turn, and appends nothing."""

import asyncio
import hashlib
import logging
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

import msgspec

from ledger.client import Refusal, reads
from ledger.contract.wakes import CancelWake, RequestWake
from ledger.hosts.drivers import CannotWatch
from ledger.hosts.drivers.programs import cannot_start, end_program, ending_of, start_program
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.set_up.places import file_name

log = logging.getLogger(__name__)

_LONGEST_TEXT = 64 * 1024
_LEAST_PATIENCE = 60.0


@dataclass(frozen=True)
class When:
    words: list[str]
    every: float
    room: str | None = None


class _Seen(msgspec.Struct):
    """The last output, and the wake that told of it."""

    digest: str = ""
    wake: str | None = None


class Lookout:
    def __init__(self, context: GatekeeperContext, when: When, room: str) -> None:
        self._context, self._when, self._room = context, when, room
        self._key = file_name(*when.words, room, context.window)
        self._file = context.folder / f"when-{self._key}.json"
        self._seen = _Seen()
        with suppress(OSError, msgspec.DecodeError):
            self._seen = msgspec.json.decode(self._file.read_bytes(), type=_Seen)

    @classmethod
    async def start(cls, context: GatekeeperContext, when: When) -> "Lookout":
        if not shutil.which(when.words[0]):
            raise CannotWatch(f"--when: cannot find the program {when.words[0]}.")
        if when.room:
            return cls(context, when, (await context.ledger.read(reads.room(when.room))).id)
        rooms = (await context.ledger.read(reads.rooms(limit=2))).items
        if len(rooms) != 1:
            raise CannotWatch("--when needs --room, unless the agent is in exactly one room.")
        return cls(context, when, rooms[0].id)

    async def run(self) -> NoReturn:
        while True:
            try:
                if (found := await self._look()) and found[0] != self._seen.digest:
                    await self._tell(*found)
            except Refusal as refusal:
                log.warning("--when: no wake. %s", refusal.detail)
            except OSError as error:
                log.warning("--when: %s", cannot_start(self._when.words, error))
            await asyncio.sleep(self._when.every)

    async def _look(self) -> tuple[str, str] | None:
        """The output's digest and text. None if the look failed, which must not make the same output new again."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = await start_program(self._when.words, self._context, {}, subprocess.DEVNULL, output, errors)
            try:
                status = await asyncio.wait_for(process.wait(), max(self._when.every, _LEAST_PATIENCE))
            except TimeoutError:
                log.warning("--when: the command took too long, and was ended.")
                return None
            finally:
                await end_program(process)
            size, complaints = (file.seek(0, os.SEEK_END) for file in (output, errors))
            # grep and diff give their answer in their status, and complain of nothing.
            if status < 0 or (status and complaints and not size):
                errors.seek(max(0, complaints - 500))
                log.warning("--when: the command %s: %r", ending_of(status), errors.read().decode(errors="replace"))
                return None
            output.seek(0)
            text = output.read(_LONGEST_TEXT).decode(errors="replace").strip()
            output.seek(0)
            digest = (await asyncio.to_thread(hashlib.file_digest, output, "sha256")).hexdigest()
        return digest, f"{text}\n[cut: {size} bytes in all]" if size > _LONGEST_TEXT else text

    async def _tell(self, digest: str, text: str) -> None:
        """A wake that still waits with older output is taken back."""
        context = self._context
        if self._seen.wake:
            with suppress(Refusal):
                await context.ledger.send(CancelWake(wake=self._seen.wake))
        wake = str(uuid.uuid4()) if text else None
        if wake:
            await context.ledger.send(
                RequestWake(id=wake, room=self._room, agent=context.agent, text=text, key=self._key)
            )
            log.info("--when: the output is new, so wake %s was asked for", wake)
        self._seen = _Seen(digest, wake)
        self._file.write_bytes(msgspec.json.encode(self._seen))
