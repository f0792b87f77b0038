"""The ASGI front: reads a request, runs Django on a thread, and holds long polls as coroutines."""

import asyncio
import logging
import re
import signal
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from typing import Any

from tracker.server import metrics
from tracker.server.messages import Request, Response, Scope
from tracker.server.waiting import WaitingRoom

Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

access_log = logging.getLogger("tracker.access")

BODY_LIMIT = 2 * 1024 * 1024
CHANGE_BODY_LIMIT = 8 * 1024 * 1024
WEBHOOK_BODY_LIMIT = 25 * 1024 * 1024
BODY_SECONDS = 60
POLLED_ROUTES = ("/claim-next", "/events")
CLIENT_GONE = 499  # nginx's status for it; only ever logged


class Disconnected(Exception):
    pass


class Front:
    def __init__(self, handle: Callable[[Request], Response], room: WaitingRoom, *, threads: int) -> None:
        self._handle = handle
        self._room = room
        self._threads = ThreadPoolExecutor(threads, "request")
        # After a restart every waiter asks at once. They queue here, and not ahead of everyone else.
        self._pollers_share = asyncio.Semaphore(max(1, threads // 2))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
        else:
            await self._http(scope, receive, send)

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            response = await self._read_body(request, receive) or await self._answer(request, receive)
        except Disconnected:
            _record(request, Response(CLIENT_GONE))
            return
        headers = [*response.headers, (b"x-request-id", request.id.encode())]
        await send({"type": "http.response.start", "status": response.status, "headers": headers})
        await send({"type": "http.response.body", "body": response.body})
        _record(request, response)

    async def _answer(self, request: Request, receive: Receive) -> Response:
        async with self._pollers_share if request.path.endswith(POLLED_ROUTES) else nullcontext():
            mark = self._room.mark()
            response = await asyncio.get_running_loop().run_in_executor(self._threads, self._handle, request)
        if response.wait is None:
            return response
        with metrics.WAITERS.track_inprogress():
            # With the body read, the only message left to receive is the disconnect.
            return await self._room.wait(request, response, mark=mark, disconnected=receive())

    async def _read_body(self, request: Request, receive: Receive) -> Response | None:
        """Fills in the request's body, or returns the refusal."""
        limit = _body_limit(request.path)
        declared = int(request.variables.get("CONTENT_LENGTH", "0").partition(",")[0])
        body, more = bytearray(), True
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while more and max(declared, len(body)) <= limit:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise Disconnected
                    body += message["body"]
                    more = message["more_body"]
        except TimeoutError:
            return Response.refusal(408, "invalid_request", f"The body did not arrive within {BODY_SECONDS} seconds.")
        if max(declared, len(body)) > limit:
            if more and "HTTP_EXPECT" not in request.variables:
                await _discard_body(receive)
            return Response.refusal(413, "too_large", f"Send a body of at most {limit} bytes.", limit=limit)
        request.body = bytes(body)
        return None

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        # The server drains requests before it reports a shutdown, so waiters must hear of it from the signal.
        # The server's own handler still runs: the loop learns of signals through its wake-up descriptor.
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._room.close))
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await send({"type": "lifespan.shutdown.complete"})


async def _discard_body(receive: Receive) -> None:
    """Most clients read the reply only after sending everything, and would see a reset instead of the refusal."""
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            while (await asyncio.wait_for(receive(), 0.2)).get("more_body"):
                pass


def _record(request: Request, response: Response) -> None:
    seconds = time.monotonic() - request.arrived
    metrics.observe_request(request.method, response.route, response.status, seconds)
    fields = {
        "requestId": request.id,
        "method": request.method,
        "path": request.path,
        "status": response.status,
        "ms": round(seconds * 1000, 1),
    }
    access_log.info("request", extra={"fields": fields})


def _body_limit(path: str) -> int:
    if path.startswith("/webhooks/"):
        return WEBHOOK_BODY_LIMIT
    return CHANGE_BODY_LIMIT if re.match("/api/issues/[^/]+/changes/", path) else BODY_LIMIT
