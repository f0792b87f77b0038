"""Reading requests' bodies, within a limit for each and one for all that a process holds."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from tracker.server.messages import Request, Response

Receive = Callable[[], Awaitable[dict[str, Any]]]

BODY_LIMIT = 2 * 1024 * 1024
CHANGE_BODY_LIMIT = 8 * 1024 * 1024
WEBHOOK_BODY_LIMIT = 25 * 1024 * 1024
ALL_BODIES_LIMIT = 64 * 1024 * 1024
SMALL_BODY = 16 * 1024  # not counted, and so never refused for the sake of others
BODY_SECONDS = 60


class Refused(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class Disconnected(Exception):
    """The caller has gone, or its chunks make no sense. The server does not say which."""


class Bodies:
    def __init__(self) -> None:
        self._total = 0
        self._held: dict[Request, int] = {}
        self._arriving: dict[Request, asyncio.Timeout] = {}  # oldest first

    async def read(self, request: Request, receive: Receive) -> None:
        """Fills in the request's body, which counts until `forget`."""
        limit = _limit_for(request.path)
        declared = int(request.variables.get("CONTENT_LENGTH", "0").partition(",")[0])
        chunks, size, more = [], 0, True
        try:
            async with asyncio.timeout(BODY_SECONDS) as timeout:
                while more and max(declared, size) <= limit:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise Disconnected
                    chunks.append(message["body"])
                    size, more = size + len(message["body"]), message["more_body"]
                    if size > SMALL_BODY:
                        self._hold(request, size, timeout)
        except TimeoutError:
            if size <= SMALL_BODY or request in self._held:
                error = f"The body did not arrive within {BODY_SECONDS} seconds."
                raise Refused(Response.refusal(408, "invalid_request", error)) from None
            refusal = Response.unavailable("busy", "Too many large bodies are arriving at once. Send this one again.")
        else:
            if max(declared, size) <= limit:
                request.body = b"".join(chunks)
                return
            refusal = Response.refusal(413, "too_large", f"Send a body of at most {limit} bytes.", limit=limit)
        finally:
            self._arriving.pop(request, None)
        chunks.clear()
        self.forget(request)
        if more and (size or "HTTP_EXPECT" not in request.variables):
            await _discard(receive)
        raise Refused(refusal)

    def forget(self, request: Request) -> None:
        self._total -= self._held.pop(request, 0)

    def _hold(self, request: Request, size: int, timeout: asyncio.Timeout) -> None:
        """Makes room by refusing the bodies that have been arriving longest, so that stalled ones keep nobody out."""
        if timeout.when() == 0:
            raise TimeoutError
        self._total += size - self._held.get(request, 0)
        self._held[request] = size
        self._arriving.setdefault(request, timeout)
        while self._total > ALL_BODIES_LIMIT:
            oldest = next(iter(self._arriving))
            self.forget(oldest)
            if oldest is request:
                raise TimeoutError
            if not (its_timeout := self._arriving.pop(oldest)).expired():
                its_timeout.reschedule(0)


async def _discard(receive: Receive) -> None:
    """Most clients read the reply only after sending everything, and would see a reset instead of the refusal."""
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            while (await asyncio.wait_for(receive(), 0.2)).get("more_body"):
                pass


def _limit_for(path: str) -> int:
    if path.startswith("/webhooks/"):
        return WEBHOOK_BODY_LIMIT
    return CHANGE_BODY_LIMIT if re.match("/api/issues/[^/]+/changes/", path) else BODY_LIMIT
