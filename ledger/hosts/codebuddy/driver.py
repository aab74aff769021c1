"""Choosing the route to a conversation, and sending on it exactly once."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from ledger.hosts.codebuddy.following import LIVE, Follower
from ledger.hosts.codebuddy.gateway import Conversation, Gateway, GatewayError, Job, Replied
from ledger.hosts.codebuddy.workers import Workers
from ledger.hosts.drivers import CannotWatch, Driver
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.set_up.places import file_name

log = logging.getLogger(__name__)

Send = Callable[[], Awaitable[None]]
_LOOK_EVERY = 2.0
_IDLE_WORKER_LIFE = 600.0


class _NoRoute(Exception):
    pass


def _unknown(conversation: str) -> str:
    return f"The gateway has no conversation '{conversation}'. `attention conversations` lists them."


class CodeBuddyDriver(Driver):
    """`named` gives a room's conversation, or under "" that of all other rooms. A room with none gets its own."""

    route = "codebuddy"

    def __init__(self, url: str, named: Mapping[str, str], *, allow_resume: bool) -> None:
        self._gateway, self._named, self._allow_resume = Gateway(url), named, allow_resume
        self._in_use: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._on_desktop: dict[str, str] = {}
        self._alive: set[str] = set()
        self._tending: asyncio.Task[None] | None = None

    async def start(self, context: GatekeeperContext) -> None:
        await super().start(context)
        self._workers = Workers(context, self._gateway)
        try:
            known = {each.id for each in await self._gateway.conversations()} | {await self._gateway.on_screen()}
        except GatewayError as error:
            raise CannotWatch(str(error)) from None
        if unknown := set(self._named.values()) - known:
            raise CannotWatch(_unknown(min(unknown)))
        self._workers.take_charge()
        self._tending = asyncio.create_task(self._tend())

    async def opened(self) -> None:
        self._workers.renew()

    def _own_note(self, room: str) -> Path:
        return self.context.folder / f"codebuddy-{file_name(room)}"

    def _named_for(self, room: str) -> str | None:
        return self._named.get(room) or self._named.get("")

    def _conversation_of(self, room: str) -> str:
        own = self._own_note(room)
        return self._named_for(room) or (own.read_text("utf-8") if own.exists() else "")

    async def deliver(self, handle: DeliveryHandle) -> None:
        # Replies merge into a running turn, so rooms that share a conversation take turns.
        turn = self._in_use[self._conversation_of(handle.room) or handle.id]
        try:
            await asyncio.wait_for(turn.acquire(), self.context.consume_within / 2)
        except (TimeoutError, asyncio.CancelledError) as error:
            handle.refused("The conversation is taken up by another room's delivery.")
            if isinstance(error, TimeoutError):
                return
            raise
        try:
            await self._send_once(handle)
            if handle.report != "refused":
                await self.check(handle)
        finally:
            turn.release()

    async def _send_once(self, handle: DeliveryHandle) -> None:
        try:
            send = await self._prepare(handle)
        except (GatewayError, CannotWatch, _NoRoute) as error:
            handle.refused(str(error))
            return
        except asyncio.CancelledError:
            handle.refused("The gatekeeper stopped before it sent this.")
            raise
        try:
            await send()
        except GatewayError as error:
            (handle.refused if error.harmless else handle.uncertain)(str(error))

    async def _prepare(self, handle: DeliveryHandle) -> Send:
        """Does everything short of sending."""
        id = handle.host_session = self._conversation_of(handle.room)
        job = await self._gateway.job_of(id) if id else None
        if id and id == await self._gateway.on_screen():
            if job and job.id in self._workers.all():
                await self._workers.stop(job.id)
            handle.route = LIVE
            return partial(self._reply_live, handle, id)
        handle.route = "codebuddy job"
        if not self._named_for(handle.room) and not (job and job.keeps_approvals):
            handle.host_session = None
            self._workers.install_hook(str(Path.cwd()))
            return partial(self._dispatch, handle)
        conversation = next((each for each in await self._gateway.conversations() if each.id == id), None)
        if conversation is None and not (job and job.keeps_approvals):
            raise _NoRoute(_unknown(id))
        if not (job and job.keeps_approvals):
            handle.route = "codebuddy resumed job"
            if not self._allow_resume:
                raise _NoRoute(
                    f"Conversation '{id}' is not open on the desktop, and resuming it would bypass approvals."
                    " Open it there, or start the gatekeeper with --allow-resume."
                )
        if job is None:
            assert conversation
            job = await self._resume(handle, conversation)
        elif not job.alive or job.id in self._workers.all() or job.keeps_approvals:
            self._adopt(handle, job)
        else:
            raise _NoRoute(
                f"Someone else's worker runs conversation '{id}', with no permission hook. Stop job {job.id}."
            )
        return partial(self._reply, handle, job)

    def _adopt(self, handle: DeliveryHandle, job: Job) -> None:
        self._workers.adopt(job.id, handle.room, job.cwd, keeps_approvals=job.keeps_approvals)
        self._workers.install_hook(job.cwd)

    async def _resume(self, handle: DeliveryHandle, conversation: Conversation) -> Job:
        # A job is named by the start of its conversation's id. Noted first, so that no crash leaves it without a gate.
        self._workers.adopt(conversation.id[:8], handle.room, conversation.cwd, keeps_approvals=False)
        self._workers.install_hook(conversation.cwd)
        job = await self._gateway.resume(conversation)
        self._adopt(handle, job)
        return job

    def _prompt(self, handle: DeliveryHandle) -> str:
        return handle.prompt(self.context.holder(handle.room))

    async def _reply_live(self, handle: DeliveryHandle, conversation: str) -> None:
        self._report(handle, await self._gateway.reply_live(conversation, self._prompt(handle)))
        self._on_desktop[handle.room] = conversation

    async def _dispatch(self, handle: DeliveryHandle) -> None:
        job = await self._gateway.dispatch(
            self._prompt(handle), str(Path.cwd()), f"attention: {handle.delivery.room_name}"
        )
        self._keep_own(handle, job)

    def _keep_own(self, handle: DeliveryHandle, job: Job) -> None:
        self._workers.adopt(job.id, handle.room, job.cwd, keeps_approvals=True)
        self._own_note(handle.room).write_text(job.session_id or "", "utf-8")
        handle.host_session = job.session_id
        handle.accepted()

    async def _reply(self, handle: DeliveryHandle, job: Job) -> None:
        # The reply goes first: a job that restarts with none waiting sends itself its last unanswered prompt again.
        replied = await self._gateway.reply(job.id, self._prompt(handle))
        self._report(handle, replied)
        if replied.saved:
            try:
                await self._gateway.respawn(job.id)
            except GatewayError as error:
                log.warning("Delivery %s is saved, but job %s did not restart. %s", handle.id, job.id, error)

    def _report(self, handle: DeliveryHandle, replied: Replied) -> None:
        if replied.delivered or replied.saved:
            handle.accepted()
        else:
            handle.uncertain("The gateway answered, but said neither that it delivered the reply nor that it kept it.")

    async def check(self, handle: DeliveryHandle) -> None:
        if handle.report != "accepted":
            await self._find_lost_send(handle)
        if not handle.host_session:
            return
        follower = Follower(self.context, self._gateway, handle, handle.host_session)
        try:
            await follower.follow()
        except asyncio.CancelledError:
            if handle.is_consumed and handle.route != LIVE and self._will_stop_worker_of(handle.room):
                handle.failed("The gatekeeper stopped, and ended CodeBuddy's worker in mid-turn.")
            raise
        finally:
            await follower.record_usage()

    async def _find_lost_send(self, handle: DeliveryHandle) -> None:
        """Where to look for a send whose answer was lost."""
        with suppress(GatewayError):
            if job := next((job for job in await self._gateway.jobs() if handle.marker in (job.intent or "")), None):
                self._keep_own(handle, job)
            handle.host_session = handle.host_session or self._conversation_of(handle.room)
            if handle.host_session == await self._gateway.on_screen():
                handle.route = LIVE

    def _will_stop_worker_of(self, room: str) -> bool:
        return self._workers.in_charge and any(gate.room == room for gate in self._workers.all().values())

    async def _tend(self) -> None:
        """Notes which rooms' conversations are alive, and stops the workers that have long been idle."""
        while self._workers.in_charge:
            alive: set[str] = set()
            with suppress(GatewayError):
                if self._on_desktop:
                    on_screen = await self._gateway.on_screen()
                    alive |= {room for room, conversation in self._on_desktop.items() if conversation == on_screen}
                gates = self._workers.all()
                for job in await self._gateway.jobs() if gates else ():
                    if job.id in gates and job.alive and not await self._retire(job):
                        alive.add(gates[job.id].room)
            self._alive = alive
            await asyncio.sleep(_LOOK_EVERY)

    async def _retire(self, job: Job) -> bool:
        turn = self._in_use[job.session_id or ""]
        if job.busy or turn.locked() or not job.idle_since or time.time() - job.idle_since / 1000 < _IDLE_WORKER_LIFE:
            return False
        async with turn:
            await self._workers.stop(job.id)
        return True

    async def live_sessions(self) -> Collection[str]:
        return {self.context.holder(room) for room in self._alive}

    async def stop(self) -> None:
        if self._tending:
            self._tending.cancel()
            await self._workers.stop_all()
        await self._gateway.close()
