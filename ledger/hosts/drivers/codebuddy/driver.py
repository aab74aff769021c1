"""Choosing the route to a conversation, and sending on it exactly once."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from ledger.hosts.drivers import CannotWatch, Driver
from ledger.hosts.drivers.codebuddy.following import LIVE, Follower
from ledger.hosts.drivers.codebuddy.gateway import Conversation, Gateway, GatewayError, Job, Replied
from ledger.hosts.drivers.codebuddy.workers import Workers
from ledger.hosts.gatekeeper.post import Post, file_name
from ledger.hosts.gatekeeper.ring import Ring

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

    async def start(self, post: Post) -> None:
        await super().start(post)
        self._workers = Workers(post, self._gateway)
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
        return self.post.folder / f"codebuddy-{file_name(room)}"

    def _named_for(self, room: str) -> str | None:
        return self._named.get(room) or self._named.get("")

    def _conversation_of(self, room: str) -> str:
        own = self._own_note(room)
        return self._named_for(room) or (own.read_text("utf-8") if own.exists() else "")

    async def deliver(self, ring: Ring) -> None:
        # Replies merge into a running turn, so rooms that share a conversation take turns.
        turn = self._in_use[self._conversation_of(ring.room) or ring.id]
        try:
            await asyncio.wait_for(turn.acquire(), self.post.consume_within / 2)
        except (TimeoutError, asyncio.CancelledError) as error:
            ring.refused("The conversation is taken up by another room's delivery.")
            if isinstance(error, TimeoutError):
                return
            raise
        try:
            await self._send_once(ring)
            if ring.report != "refused":
                await self.check(ring)
        finally:
            turn.release()

    async def _send_once(self, ring: Ring) -> None:
        try:
            send = await self._prepare(ring)
        except (GatewayError, CannotWatch, _NoRoute) as error:
            ring.refused(str(error))
            return
        except asyncio.CancelledError:
            ring.refused("The gatekeeper stopped before it sent this.")
            raise
        try:
            await send()
        except GatewayError as error:
            (ring.refused if error.harmless else ring.uncertain)(str(error))

    async def _prepare(self, ring: Ring) -> Send:
        """Does everything short of sending."""
        id = ring.host_session = self._conversation_of(ring.room)
        job = await self._gateway.job_of(id) if id else None
        if id and id == await self._gateway.on_screen():
            if job and job.id in self._workers.all():
                await self._workers.stop(job.id)
            ring.route = LIVE
            return partial(self._reply_live, ring, id)
        ring.route = "codebuddy job"
        if not self._named_for(ring.room) and not (job and job.keeps_approvals):
            ring.host_session = None
            self._workers.install_hook(str(Path.cwd()))
            return partial(self._dispatch, ring)
        conversation = next((each for each in await self._gateway.conversations() if each.id == id), None)
        if conversation is None and not (job and job.keeps_approvals):
            raise _NoRoute(_unknown(id))
        if not (job and job.keeps_approvals):
            ring.route = "codebuddy resumed job"
            if not self._allow_resume:
                raise _NoRoute(
                    f"Conversation '{id}' is not open on the desktop, and resuming it would bypass approvals."
                    " Open it there, or start the gatekeeper with --allow-resume."
                )
        if job is None:
            assert conversation
            job = await self._resume(ring, conversation)
        elif not job.alive or job.id in self._workers.all() or job.keeps_approvals:
            self._adopt(ring, job)
        else:
            raise _NoRoute(
                f"Someone else's worker runs conversation '{id}', with no permission hook. Stop job {job.id}."
            )
        return partial(self._reply, ring, job)

    def _adopt(self, ring: Ring, job: Job) -> None:
        self._workers.adopt(job.id, ring.room, job.cwd, keeps_approvals=job.keeps_approvals)
        self._workers.install_hook(job.cwd)

    async def _resume(self, ring: Ring, conversation: Conversation) -> Job:
        # A job is named by the start of its conversation's id. Noted first, so that no crash leaves it without a gate.
        self._workers.adopt(conversation.id[:8], ring.room, conversation.cwd, keeps_approvals=False)
        self._workers.install_hook(conversation.cwd)
        job = await self._gateway.resume(conversation)
        self._adopt(ring, job)
        return job

    def _prompt(self, ring: Ring) -> str:
        return ring.prompt(self.post.holder(ring.room))

    async def _reply_live(self, ring: Ring, conversation: str) -> None:
        self._report(ring, await self._gateway.reply_live(conversation, self._prompt(ring)))
        self._on_desktop[ring.room] = conversation

    async def _dispatch(self, ring: Ring) -> None:
        job = await self._gateway.dispatch(self._prompt(ring), str(Path.cwd()), f"attention: {ring.delivery.room_name}")
        self._keep_own(ring, job)

    def _keep_own(self, ring: Ring, job: Job) -> None:
        self._workers.adopt(job.id, ring.room, job.cwd, keeps_approvals=True)
        self._own_note(ring.room).write_text(job.session_id or "", "utf-8")
        ring.host_session = job.session_id
        ring.accepted()

    async def _reply(self, ring: Ring, job: Job) -> None:
        # The reply goes first: a job that restarts with none waiting sends itself its last unanswered prompt again.
        replied = await self._gateway.reply(job.id, self._prompt(ring))
        self._report(ring, replied)
        if replied.saved:
            try:
                await self._gateway.respawn(job.id)
            except GatewayError as error:
                log.warning("Delivery %s is saved, but job %s did not restart. %s", ring.id, job.id, error)

    def _report(self, ring: Ring, replied: Replied) -> None:
        if replied.delivered or replied.saved:
            ring.accepted()
        else:
            ring.uncertain("The gateway answered, but said neither that it delivered the reply nor that it kept it.")

    async def check(self, ring: Ring) -> None:
        if ring.report != "accepted":
            await self._find_lost_send(ring)
        if not ring.host_session:
            return
        follower = Follower(self.post, self._gateway, ring, ring.host_session)
        try:
            await follower.follow()
        except asyncio.CancelledError:
            if ring.is_consumed and ring.route != LIVE and self._will_stop_worker_of(ring.room):
                ring.failed("The gatekeeper stopped, and ended CodeBuddy's worker in mid-turn.")
            raise
        finally:
            await follower.record_usage()

    async def _find_lost_send(self, ring: Ring) -> None:
        """Where to look for a send whose answer was lost."""
        with suppress(GatewayError):
            if job := next((job for job in await self._gateway.jobs() if ring.marker in (job.intent or "")), None):
                self._keep_own(ring, job)
            ring.host_session = ring.host_session or self._conversation_of(ring.room)
            if ring.host_session == await self._gateway.on_screen():
                ring.route = LIVE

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
        return {self.post.holder(room) for room in self._alive}

    async def stop(self) -> None:
        if self._tending:
            self._tending.cancel()
            await self._workers.stop_all()
        await self._gateway.close()
