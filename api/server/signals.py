"""Wakes the waiting readers that a commit concerns. A signal is only a hint to look again."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ledger.contract.errors import Refusal
from ledger.store.views import Changes
from projections.topics import topics_of


class Subscription:
    def __init__(self, followers: "dict[str, set[Subscription]]") -> None:
        self._followers = followers
        self._topics: set[str] = set()
        self._signal = asyncio.Event()
        self._heard: set[str] | None = set()
        self.keeps_topics = False
        self._ended = False

    @contextmanager
    def ended_by(self, hung_up: "asyncio.Future[None]") -> Iterator[None]:
        """Within it, waiting raises as soon as the client has gone."""

        def end(_: object) -> None:
            self._ended = True
            self._signal.set()

        hung_up.add_done_callback(end)
        try:
            yield
        finally:
            hung_up.remove_done_callback(end)

    def follow(self, topics: set[str]) -> bool:
        """Follows exactly these. True if any is new: a change to it may just have been missed."""
        added = topics - self._topics
        for topic in added:
            self._followers[topic].add(self)
        for topic in self._topics - topics:
            self._followers[topic].discard(self)
            if not self._followers[topic]:
                del self._followers[topic]
        self._topics = topics
        return bool(added)

    def signal(self, topics: set[str] | None) -> None:
        self._signal.set()
        if topics is None:
            self._heard = None
        elif self._heard is not None and self.keeps_topics:
            self._heard |= topics

    def take_topics(self) -> set[str] | None:
        """With `keeps_topics`, all those of the commits that signalled it. None means any."""
        heard, self._heard = self._heard, set()
        return heard

    async def wait(self, seconds: float) -> bool:
        """Whether it was signalled, since the last wait or within this one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._signal.wait()
        if self._ended:
            raise Refusal("invalid", "The connection closed before the wait was over.")
        signalled = self._signal.is_set()
        self._signal.clear()
        return signalled


class Signals:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._followers: dict[str, set[Subscription]] = defaultdict(set)
        self._subscriptions: set[Subscription] = set()

    @contextmanager
    def subscription(self, topics: Iterable[str]) -> Iterator[Subscription]:
        subscription = Subscription(self._followers)
        subscription.follow(set(topics))
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            subscription.follow(set())
            self._subscriptions.remove(subscription)

    def publish(self, changes: Changes | None) -> None:
        """From any thread, after the commit."""
        if self._subscriptions:
            self._loop.call_soon_threadsafe(self.signal, topics_of(changes) if changes else None)

    def signal(self, topics: set[str] | None) -> None:
        concerned = self._subscriptions
        if topics is not None:
            concerned = set().union(*(self._followers.get(topic, ()) for topic in topics))
        for subscription in concerned:
            subscription.signal(topics)
