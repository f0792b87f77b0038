"""Django's WSGI handler. It blocks, so the front calls it on its threads."""

import gc
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase

from tracker.server import disk, logs
from tracker.server.bodies import SMALL_BODY
from tracker.server.messages import Request, Response, Wait
from tracker.server.outages import outage

logger = logging.getLogger(__name__)

COLLECT_AFTER_BYTES = 4 * 1024 * 1024


class FullHandler(WSGIHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        if request.resolver_match:
            request.META["baton.route"] = "/" + request.resolver_match.route
        return response


class Handlers:
    def __init__(self) -> None:
        self._handler = FullHandler()
        self._uncollected = 0

    def __call__(self, request: Request, replay: bool = False) -> Response:
        if not request.is_read and not request.is_heartbeat and disk.is_full():
            return Response.unavailable("disk_full", "Baton's disk is full, so it only reads. Tell its operator.")
        response = Response(500)

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            response.status = int(status[:3])
            for name, value in headers:
                if (name := name.lower()) == "x-baton-wait":
                    response.wait = Wait(**orjson.loads(value))
                else:
                    response.headers.append((name.encode(), value.strip().encode("latin-1")))

        logs.request_id.set(request.id)
        environ = request.environ(replay=replay)
        content: Any = self._handler(environ, start_response)
        try:
            if content.streaming and "Content-Length" not in content:
                parts = iter(content.streaming_content)
                response.body, response.rest = next(parts), partial(_next_part, request, parts)
            else:
                response.body = b"".join(content)
        finally:
            content.close()
        response.route = environ.get("baton.route")
        if actor := environ.get("baton.actor"):
            response.companies = actor.company_ids
        response.database_is_away = environ.get("baton.database_away", False)
        self._collect_garbage(request, response)
        return response

    def _collect_garbage(self, request: Request, response: Response) -> None:
        """A request's objects form cycles that hold copies of its texts, and the collector goes by count, not size."""
        self._uncollected += sum(size for size in (len(request.body), len(response.body)) if size > SMALL_BODY)
        if self._uncollected > COLLECT_AFTER_BYTES:
            self._uncollected = 0
            gc.collect()


def _next_part(request: Request, parts: Iterator[bytes]) -> bytes | None:
    logs.request_id.set(request.id)
    try:
        return next(parts, b"")
    except Exception as error:
        if cause := outage(error):
            logger.warning("A large reply was cut short: %s", cause)
        else:
            logger.exception("A large reply was cut short")
        return None
