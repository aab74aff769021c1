"""`--bell`: prints one prompt and exits, which is what wakes the window that started it."""

import shlex
import sys
from collections.abc import Collection

from ledger.hosts.drivers import Driver
from ledger.hosts.gatekeeper.handle import DeliveryHandle


class BellDriver(Driver):
    """Printing proves nothing. The window's own hook sees the marker, and follows the turn."""

    route = "bell"
    kind = "attended"
    rings_by_exiting = True

    def __init__(self, host_session: str | None) -> None:
        self._session = host_session

    async def deliver(self, handle: DeliveryHandle) -> None:
        send = f"{shlex.quote(sys.argv[0])} send"
        commands = f"{send} post_message room=ROOM_ID text=TEXT, or {send} no_reply delivery=ID"
        prompt = f"{handle.prompt(self._session)}If you have no such tools, run: {commands}\n"
        try:
            sys.stdout.buffer.write(prompt.encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            handle.refused("Standard output was closed, so the bell cannot ring.")
        else:
            handle.accepted(self._session)

    async def live_sessions(self) -> Collection[str]:
        return [self._session] if self._session else []
