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
        self.session = host_session

    def prompt(self, handle: DeliveryHandle, before: str = "") -> str:
        """`before` is what a shell needs for the program to act as the agent."""
        send = f"{before}{shlex.quote(sys.argv[0])} send"
        commands = [f"{send} post_message room=ROOM_ID text=TEXT"] * (not handle.delivery.posts_reply)
        commands.append(f"{send} no_reply delivery=ID")
        return f"{handle.prompt(self.session)}If you have no such tools, run: {', or '.join(commands)}\n"

    async def deliver(self, handle: DeliveryHandle) -> None:
        prompt = self.prompt(handle)
        try:
            sys.stdout.buffer.write(prompt.encode())
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            handle.refused("Standard output was closed, so the bell cannot ring.")
        else:
            handle.accepted(self.session)

    async def live_sessions(self) -> Collection[str]:
        return [self.session] if self.session else []
