"""Django's WSGI handlers. They block, so the front calls them on its threads."""

from typing import Any

import orjson
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase

from tracker.server import logs
from tracker.server.messages import LEAN_PREFIXES, Reply, Request, Wait
from tracker.server.outages import DatabaseAwayMiddleware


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
