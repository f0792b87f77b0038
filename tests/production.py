"""Requests in this process, through the handler that `baton serve` uses."""

import sys
import threading
from functools import cache
from urllib.parse import unquote

import orjson
from django.core.signals import got_request_exception, request_finished, request_started
from django.db import close_old_connections
from django.http import HttpResponse

from tracker.server.handlers import Handlers
from tracker.server.messages import Request

handlers = cache(Handlers)
_this_thread = threading.local()
got_request_exception.connect(lambda **_: setattr(_this_thread, "error", sys.exception()), weak=False)


class Response(HttpResponse):
    def json(self):
        return orjson.loads(self.content)


def begin(method, url, body=b"", headers=None):
    """The answer as the front gets it. An error that would be a 500 is raised, so that no test can overlook it."""
    path, _, query = url.partition("?")
    headers = {"Host": "testserver", "Content-Type": "application/json", **(headers or {})}
    request = Request(
        {
            "method": method,
            "path": unquote(path),
            "query_string": query.encode(),
            "headers": [(name.lower().encode(), str(value).encode()) for name, value in headers.items()],
            "http_version": "1.1",
            "scheme": "http",
            "server": ("testserver", 80),
            "client": ("127.0.0.1", 1),
        }
    )
    request.body = body.encode() if isinstance(body, str) else body
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)  # it would close the connection that holds the test's transaction
    _this_thread.error = None
    answer = handlers()(request)
    if _this_thread.error:
        raise _this_thread.error
    return answer


def send(method, url, body=b"", headers=None):
    answer = begin(method, url, body, headers)
    sent = {name.decode(): value.decode("latin-1") for name, value in answer.headers}
    parts = [answer.body, *iter(answer.rest or bytes, b"")]
    response = Response(b"".join(parts), status=answer.status, headers=sent)
    response.wait = answer.wait
    return response
