"""Django's WSGI handler. It blocks, so the front calls it on its threads."""

from typing import Any

import orjson
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase

from tracker.server import logs
from tracker.server.messages import Request, Response, Wait


class FullHandler(WSGIHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        if request.resolver_match:
            request.META["baton.route"] = "/" + request.resolver_match.route
        return response


class Handlers:
    def __init__(self) -> None:
        self._handler = FullHandler()

    def __call__(self, request: Request, replay: bool = False) -> Response:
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
            response.body = b"".join(content)
        finally:
            content.close()
        response.route = environ.get("baton.route")
        return response
