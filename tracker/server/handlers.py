"""Django's WSGI handlers. They block, so the front calls them on its threads."""

import logging
from typing import Any

import orjson
import psycopg
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from psycopg.errors import IdleInTransactionSessionTimeout

from tracker.server import logs
from tracker.server.errors import first_line
from tracker.server.messages import Reply, Request, Wait

logger = logging.getLogger(__name__)

LEAN_PREFIXES = ("/api/", "/webhooks/", "/metrics")
OUTAGES = (
    OperationalError,
    InterfaceError,
    psycopg.OperationalError,
    psycopg.InterfaceError,
    IdleInTransactionSessionTimeout,
)


def outage(error: BaseException | None) -> str | None:
    """What the driver said, if `error` means that the database is away. Django and procrastinate wrap its errors."""
    while error is not None and not isinstance(error, OUTAGES):
        error = error.__cause__
    return None if error is None else first_line(error) or type(error).__name__


class DatabaseAwayMiddleware(MiddlewareMixin):
    """Answers 503 rather than 500, at every door, while the database is away."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not (cause := outage(exception)):
            return None
        logger.warning("The database is away: %s", cause)
        message = "Baton cannot reach its database. Try again in a moment."
        if request.path.startswith(LEAN_PREFIXES):
            refusal = {"error": message, "code": "unavailable", "details": {}}
            return JsonResponse(refusal, status=503, headers={"Retry-After": "1"})
        return HttpResponse(message, content_type="text/plain", status=503, headers={"Retry-After": "1"})


class FullHandler(WSGIHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        if request.resolver_match:
            request.META["baton.route"] = "/" + request.resolver_match.route
        return response


class LeanHandler(FullHandler):
    """For callers with a token or a signature, who need no session, CSRF check, messages or static files."""

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        response["X-Content-Type-Options"] = "nosniff"
        return response

    def load_middleware(self, is_async: bool = False) -> None:
        view: Any = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]
        self._middleware_chain = view
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware = [DatabaseAwayMiddleware(view).process_exception]


class Handlers:
    def __init__(self) -> None:
        self._full, self._lean = FullHandler(), LeanHandler()

    def __call__(self, request: Request, replay: bool = False) -> Reply:
        reply = Reply(500)

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            reply.status = int(status[:3])
            for name, value in headers:
                if (name := name.lower()) == "x-baton-wait":
                    reply.wait = Wait(**orjson.loads(value))
                else:
                    reply.headers.append((name.encode(), value.strip().encode("latin-1")))

        logs.request_id.set(request.id)
        environ = request.environ(replay=replay)
        handler = self._lean if request.path.startswith(LEAN_PREFIXES) else self._full
        response: Any = handler(environ, start_response)
        try:
            reply.body = b"".join(response)
        finally:
            response.close()
        reply.route = environ.get("baton.route")
        return reply
