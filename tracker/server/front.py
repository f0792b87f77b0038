"""The ASGI front: reads a request, runs Django on a thread, and holds long polls as coroutines."""

import asyncio
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from tracker.server import bodies, metrics
from tracker.server.admission import Admission
from tracker.server.bodies import Receive
from tracker.server.messages import Request, Response, Scope
from tracker.server.waiting import WaitingRoom

Send = Callable[[dict[str, Any]], Awaitable[None]]

access_log = logging.getLogger("tracker.access")

CLIENT_GONE = 499  # nginx's status for it; only ever logged
CUT_SHORT = 598  # likewise only logged: a large reply began, and could not be finished
SLICE = 128 * 1024
SLICE_SECONDS = 30


class Front:
    def __init__(self, handle: Callable[[Request], Response], room: WaitingRoom, *, threads: int) -> None:
        self._handle = handle
        self._room = room
        self._admission = Admission(threads)
        self._bodies = bodies.Bodies()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
            return
        request = Request(scope)
        try:
            _record(request, await self._http(request, receive, send))
        finally:
            self._bodies.forget(request)

    async def _http(self, request: Request, receive: Receive, send: Send) -> Response:
        try:
            await self._bodies.read(request, receive)
        except bodies.Refused as refused:
            return await _send(request, refused.response, send)
        except bodies.Disconnected:
            message = "The body broke off, or its chunks are malformed."
            refusal = await _send(request, Response.refusal(400, "invalid_request", message), send)
            return refusal if "HTTP_TRANSFER_ENCODING" in request.variables else Response(CLIENT_GONE)
        response = await self._answer(request, receive)
        if response.rest is None:
            return await _send(request, response, send)
        gate = self._admission.large_replies(request)
        if not gate.locked():
            async with gate:
                return await self._stream(request, response, receive, send)
        del response  # it waits with nothing in memory, and then reads again
        async with gate:
            return await self._stream(request, await self._answer(request, receive), receive, send)

    async def _answer(self, request: Request, receive: Receive) -> Response:
        mark = 0

        def handle() -> Response:
            nonlocal mark
            mark = self._room.mark()
            return self._handle(request)

        response = await self._admission.answer(request, handle)
        if response.wait is None or len(request.body) > bodies.SMALL_BODY:  # a waiter keeps its body
            return response
        with metrics.WAITERS.track_inprogress():
            # With the body read, the only message left to receive is the disconnect.
            return await self._room.wait(request, response, mark=mark, disconnected=receive())

    async def _stream(self, request: Request, response: Response, receive: Receive, send: Send) -> Response:
        """No faster than the caller reads. After a failure the last chunk is not sent, so the caller can tell."""
        if response.rest is None:
            return await _send(request, response, send)
        await send(_head(request, response))
        part: bytes | None = b"" if request.method == "HEAD" else response.body
        response.body, gone = b"", asyncio.ensure_future(receive())
        with suppress(TimeoutError):
            while part and not gone.done():
                for start in range(0, len(part), SLICE):
                    async with asyncio.timeout(SLICE_SECONDS):
                        await send(_body(part[start : start + SLICE], more=True))
                part = await self._admission.resume(request, response.rest)
        gone.cancel()
        if part != b"":
            return Response(CUT_SHORT, route=response.route)
        await send(_body(b""))
        return response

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


async def _send(request: Request, response: Response, send: Send) -> Response:
    await send(_head(request, response))
    await send(_body(response.body))
    return response


def _head(request: Request, response: Response) -> dict[str, Any]:
    headers = [*response.headers, (b"x-request-id", request.id.encode())]
    return {"type": "http.response.start", "status": response.status, "headers": headers}


def _body(part: bytes, *, more: bool = False) -> dict[str, Any]:
    return {"type": "http.response.body", "body": part, "more_body": more}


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
