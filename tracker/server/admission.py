"""Who gets a thread next. Requests queue behind their own kind, so that a stuck one delays nobody else.

A request passes up to three gates: one for the row that it will lock, one for its company's share of the threads, and
one for the threads themselves. Waiting at a gate costs a coroutine. Health and heartbeats have threads of their own.
"""

import asyncio
import re
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakValueDictionary

from tracker.server.messages import Request, Response
from tracker.server.parties import Parties

T = TypeVar("T")

QUEUE_SECONDS = 30
# A request is refused if, after its wait, the fate of the one ahead of it would keep its caller for longer than this.
FAILURE_SECONDS = 4.5
HEARTBEAT_THREADS = 3
LARGE_REPLIES_AT_ONCE = 3

POLLED_ROUTES = ("/claim-next", "/events")
ROW = re.compile(r"/(?:api/issues|api/heartbeat-runs|admin/reviews/issue)/[^/]+")
SEARCH = re.compile(rb"(?:^|&)(?:q|%71)=[^&]")


@dataclass(frozen=True)
class Failure:
    seconds: float
    response: Response
    concerns_everyone: bool = False
    ended: float = field(default_factory=time.monotonic)


class Gate(asyncio.Semaphore):
    """First come, first served. It remembers the last request that failed while it had a place."""

    failure: Failure | None = None


class Pool:
    """Threads, each with its database connection. The one used last goes next: its plans and caches are warm."""

    def __init__(self, name: str, size: int) -> None:
        self._idle = [ThreadPoolExecutor(1, name) for _ in range(size)]
        self.gate = Gate(size)

    async def run(self, work: Callable[[], T]) -> T:
        """For a caller that has passed the gate."""
        thread = self._idle.pop()
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, work)
        finally:
            self._idle.append(thread)


class Admission:
    def __init__(self, threads: int) -> None:
        """`threads` is one company's share, for its reads and again for its writes."""
        self._share = threads
        self._health = Pool("health", 1)
        self._heartbeats = Pool("heartbeat", HEARTBEAT_THREADS)
        self._common = Pool("request", 2 * threads + 1)
        self._parties = Parties()
        self._gates = WeakValueDictionary[Hashable, Gate]()

    async def answer(self, request: Request, handle: Callable[[], Response]) -> Response:
        """The response of `handle`, or a 503 if it was never called."""
        pool, gates = self._route(request)
        entered: list[Gate] = []
        queued = time.monotonic()
        failure = None
        try:
            for gate in gates:
                if not await _enter(gate, queued):
                    failure = Failure(0, _busy(f"This request waited {QUEUE_SECONDS} s behind others."))
                    return failure.response
                entered.append(gate)
                if ahead := _failure_ahead(gates, queued):
                    return ahead.response
            began = time.monotonic()
            response = await pool.run(handle)
            self._parties.learn(request, response.companies)
            if response.status == 503:
                refusal = _busy("A request ahead of this one was stuck.")
                failure = Failure(time.monotonic() - began, refusal, response.database_is_away)
            return response
        finally:
            for gate in entered:
                if failure and (failure.concerns_everyone or gate is not pool.gate):
                    gate.failure = failure
                gate.release()

    async def resume(self, request: Request, step: Callable[[], T]) -> T:
        """More work for a read that has begun, and so is not refused."""
        async with self._gate(self._share, self._parties.of(request), "reads"), self._common.gate:
            return await self._common.run(step)

    def large_replies(self, request: Request) -> Gate:
        """Each holds some memory for as long as its caller takes to read it."""
        return self._gate(LARGE_REPLIES_AT_ONCE, self._parties.of(request), "large replies")

    def _route(self, request: Request) -> tuple[Pool, list[Gate]]:
        path, party = request.path, self._parties.of(request)
        if path == "/api/health":
            return self._health, [self._health.gate]
        if request.is_heartbeat:
            share = self._gate(HEARTBEAT_THREADS - 1, party, "heartbeats")
            return self._heartbeats, [self._gate(1, party, path), share, self._heartbeats.gate]
        if path.endswith(POLLED_ROUTES):  # after a restart, or an event, every waiter asks at once
            gates = [self._gate(max(1, self._share // 2), party, request.method, "polls")]
        elif request.is_read:
            gates = [self._gate(1, party, "searches")] if SEARCH.search(request.query) else []
            gates.append(self._gate(self._share, party, "reads"))
        else:
            gates = [self._gate(1, party, row[0].lower())] if (row := ROW.match(path)) else []
            gates.append(self._gate(self._share, party, "writes"))
        return self._common, [*gates, self._common.gate]

    def _gate(self, size: int, *name: Hashable) -> Gate:
        if (gate := self._gates.get(name)) is None:
            gate = self._gates[name] = Gate(size)
        return gate


async def _enter(gate: Gate, queued: float) -> bool:
    if not gate.locked():
        return await gate.acquire()
    try:
        async with asyncio.timeout(queued + QUEUE_SECONDS - time.monotonic()):
            return await gate.acquire()
    except TimeoutError:
        return False


def _failure_ahead(gates: list[Gate], queued: float) -> Failure | None:
    """At any of its gates: writes to a sound row also add up their waits for a share that is stuck on others."""
    waited = time.monotonic() - queued
    for gate in gates:
        if (failure := gate.failure) and failure.ended > queued and waited + failure.seconds > FAILURE_SECONDS:
            return failure
    return None


def _busy(cause: str) -> Response:
    return Response.unavailable("busy", f"{cause} Nothing was done. Try again in a moment.")
