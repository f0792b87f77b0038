"""Long polls. A waiter is a parked request, made again when a notification says that its answer may differ."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any, Protocol

from tracker.server.messages import Request, Response, Wait

EVERYONE = "*"  # the topic of every waiter: what was notified is not known
URGENT_THREADS = 2
REMEMBERED_NOTIFICATIONS = 4096
LINGER_SECONDS = 60
SHARED_AT_ONCE = 500


class Listen(Protocol):
    def __call__(self, notify: Callable[[str], None], /) -> Coroutine[Any, Any, None]: ...


# Whether a request's caller may read a company now. It blocks.
MayRead = Callable[[Request, str], bool]


class Waiter:
    def __init__(self, request: Request, reply: Response, wait: Wait) -> None:
        self.request = request
        self.reply = reply
        self.topics = [*wait.topics, EVERYONE]
        self.queue: object = wait.queue or self
        self.shared_within = wait.shared_within
        self.over = asyncio.Event()
        self.replaying = asyncio.Lock()
        self.retry: asyncio.TimerHandle | None = None


class WaitingRoom:
    """The waiters of one process. Each costs a coroutine; all share one listener and three threads."""

    def __init__(self, replay: Callable[[Request], Response], listen: Listen, may_read: MayRead | None = None) -> None:
        self._may_read = may_read
        self._handle = replay
        self._listen = listen
        self._listener: asyncio.Task[None] | None = None
        self._linger: asyncio.TimerHandle | None = None
        # Routine replays have a thread of their own, so that a backlog of them never delays a wake-up.
        self._threads = ThreadPoolExecutor(URGENT_THREADS + 1, "replay")
        self._urgent, self._routine = asyncio.Semaphore(URGENT_THREADS), asyncio.Semaphore(1)
        self._waiters: dict[str, dict[Waiter, None]] = {}  # by topic, longest waiting first
        self._notified: deque[str] = deque(maxlen=REMEMBERED_NOTIFICATIONS)
        self._notified_count = 0
        self._due: set[str] = set()
        self._calling: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def mark(self) -> int:
        """Taken before a request's first attempt, to tell which notifications came too late for it."""
        return self._notified_count

    async def wait(self, request: Request, reply: Response, *, mark: int, disconnected: Awaitable[object]) -> Response:
        """The first reply that is not empty, or the last empty one when time is up."""
        assert reply.wait is not None
        waiter = Waiter(request, reply, reply.wait)
        watch = asyncio.ensure_future(disconnected)
        watch.add_done_callback(lambda _: waiter.over.set())
        self._enter(waiter)
        try:
            if self._closed:
                return reply
            if self._notified_since(mark, waiter.topics):
                self._start(self._replay(waiter, self._urgent))
            self._schedule_retry(waiter, reply.wait)
            with suppress(TimeoutError):
                async with asyncio.timeout(request.arrived + reply.wait.seconds - time.monotonic()):
                    await waiter.over.wait()
            waiter.over.set()
            async with waiter.replaying:  # a replay under way may claim an issue, and the caller must hear of it
                return waiter.reply
        finally:
            watch.cancel()
            self._leave(waiter)

    def notify(self, topic: str) -> None:
        self._notified.append(topic)
        self._notified_count += 1
        if topic in self._waiters:
            self._due.add(topic)
            if topic not in self._calling:
                self._calling.add(topic)
                self._start(self._call(topic))

    def close(self) -> None:
        """Sends every waiter its empty reply now, so that a shutdown need not wait for them."""
        self._closed = True
        for waiter in self._waiters.get(EVERYONE, ()):
            waiter.over.set()

    def _notified_since(self, mark: int, topics: list[str]) -> bool:
        count = self._notified_count - mark
        return count > len(self._notified) or any(topic in topics for topic in islice(reversed(self._notified), count))

    async def _call(self, topic: str) -> None:
        """One round at a time for a topic. Notifications that arrive during a round merge into the next."""
        try:
            while topic in self._due:
                self._due.remove(topic)
                await self._round(topic)
        finally:
            self._calling.remove(topic)

    async def _round(self, topic: str) -> None:
        lane = self._routine if topic == EVERYONE else self._urgent
        for queue in _queues(self._waiters.get(topic, ())):
            for place, waiter in enumerate(queue, 1):
                if waiter.over.is_set():
                    continue
                await self._replay(waiter, lane)
                if waiter.shared_within and waiter.reply.is_news:
                    await self._share(waiter.reply, waiter.shared_within, queue[place:], lane)
                if waiter.over.is_set() or waiter.reply.wait is None:
                    continue
                if waiter.reply.wait.drained and topic != EVERYONE:
                    return
                break  # it found nothing, so neither will those behind it

    async def _replay(self, waiter: Waiter, lane: asyncio.Semaphore) -> None:
        async with lane, waiter.replaying:
            if waiter.over.is_set():
                return
            loop = asyncio.get_running_loop()
            waiter.reply = await loop.run_in_executor(self._threads, self._handle, waiter.request)
            if waiter.reply.wait is None:
                waiter.over.set()
            else:
                self._schedule_retry(waiter, waiter.reply.wait)

    async def _share(self, reply: Response, company: str, others: list[Waiter], lane: asyncio.Semaphore) -> None:
        """A replay for each would cost ten times as much as checking that each may still read."""
        if not (may_read := self._may_read):
            return

        def allowed(waiters: list[Waiter]) -> list[Waiter]:
            return [waiter for waiter in waiters if may_read(waiter.request, company)]

        for start in range(0, len(others), SHARED_AT_ONCE):
            async with lane:
                some = others[start : start + SHARED_AT_ONCE]
                for waiter in await asyncio.get_running_loop().run_in_executor(self._threads, allowed, some):
                    if not waiter.replaying.locked():
                        waiter.reply = reply
                        waiter.over.set()

    def _schedule_retry(self, waiter: Waiter, wait: Wait) -> None:
        if waiter.retry:
            waiter.retry.cancel()
        loop = asyncio.get_running_loop()
        waiter.retry = loop.call_later(wait.retry, lambda: self._start(self._replay(waiter, self._routine)))

    def _enter(self, waiter: Waiter) -> None:
        for topic in waiter.topics:
            self._waiters.setdefault(topic, {})[waiter] = None
        if self._linger:
            self._linger.cancel()
        if self._listener is None:
            self._listener = asyncio.create_task(self._listen(self.notify))

    def _leave(self, waiter: Waiter) -> None:
        waiter.over.set()
        if waiter.retry:
            waiter.retry.cancel()
        for topic in set(waiter.topics):
            del self._waiters[topic][waiter]
            if not self._waiters[topic]:
                del self._waiters[topic]
        if not self._waiters:
            self._linger = asyncio.get_running_loop().call_later(LINGER_SECONDS, self._stop_listening)

    def _stop_listening(self) -> None:
        """Every write notifies, which a process with no waiters need not pay for."""
        if self._listener:
            self._listener.cancel()
            self._listener = None

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # the loop keeps only a weak reference
        task.add_done_callback(self._tasks.discard)


def _queues(waiters: Iterable[Waiter]) -> Iterable[list[Waiter]]:
    queues = defaultdict(list)
    for waiter in waiters:
        queues[waiter.queue].append(waiter)
    return queues.values()
