"""A request and a response as plain values, so that a request can be handed to a thread, and made again."""

import io
import re
import secrets
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID

import orjson

Scope = dict[str, Any]

# The paths for programs. They answer in JSON, and need no session.
LEAN_PREFIXES = ("/api/", "/webhooks/", "/metrics")
REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
UNPREFIXED = {"HTTP_CONTENT_TYPE": "CONTENT_TYPE", "HTTP_CONTENT_LENGTH": "CONTENT_LENGTH"}


class Request:
    def __init__(self, scope: Scope) -> None:
        self.arrived = time.monotonic()
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self.body = b""
        self.variables = _header_variables(scope["headers"])
        offered = self.variables.get("HTTP_X_REQUEST_ID", "")
        self.id = offered if REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
        self._scope = scope

    @property
    def query(self) -> bytes:
        return bytes(self._scope["query_string"])

    @property
    def is_read(self) -> bool:
        return self.method in ("GET", "HEAD")

    @property
    def is_heartbeat(self) -> bool:
        return self.path.startswith("/api/heartbeat-runs/") and self.path.endswith("/heartbeat")

    def environ(self, *, replay: bool) -> dict[str, Any]:
        scope = self._scope
        return {
            **self.variables,
            "REQUEST_METHOD": self.method,
            "SCRIPT_NAME": "",
            "PATH_INFO": self.path.encode().decode("latin-1"),
            "QUERY_STRING": scope["query_string"].decode("latin-1"),
            "CONTENT_LENGTH": str(len(self.body)),
            "SERVER_NAME": scope["server"][0],
            "SERVER_PORT": str(scope["server"][1]),
            "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
            "REMOTE_ADDR": scope["client"][0],
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": scope["scheme"],
            "wsgi.input": io.BytesIO(self.body),
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": True,
            "wsgi.run_once": False,
            "baton.arrived": self.arrived,
            "baton.replay": replay,
        }


def _header_variables(headers: list[tuple[bytes, bytes]]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for raw_name, raw_value in headers:
        if b"_" in raw_name:  # X_Forwarded_Proto must not pass for X-Forwarded-Proto
            continue
        name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
        name = UNPREFIXED.get(name, name)
        value = raw_value.decode("latin-1")
        if name in variables:
            value = variables[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        variables[name] = value
    return variables


@dataclass(frozen=True, slots=True)
class Wait:
    """A view's `X-Baton-Wait` header: it found nothing, and the caller is willing to wait."""

    seconds: float
    topics: list[str]
    # Replay the request at least this often.
    retry: float
    queue: str | None = None
    drained: bool = False
    # Set if all in the queue ask the same, so that one's reply will do for any other who may read this company.
    shared_within: str | None = None


@dataclass(slots=True)
class Response:
    status: int
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    body: bytes = b""
    route: str | None = None
    wait: Wait | None = None
    # The caller's own, if it was identified.
    companies: list[UUID] = field(default_factory=list)
    # Whether it is a 503 that any request would have met.
    database_is_away: bool = False
    # For a large reply. It blocks, and gives the next part, then an empty one, or None after a failure.
    rest: Callable[[], bytes | None] | None = None

    @property
    def is_news(self) -> bool:
        """Whether it holds, whole, what a waiter waited for."""
        return self.status == 200 and self.wait is None and self.rest is None

    @classmethod
    def refusal(cls, status: int, code: str, error: str, **details: object) -> Self:
        body = orjson.dumps({"error": error, "code": code, "details": details})
        return cls(status, [(b"content-type", b"application/json"), (b"connection", b"close")], body)

    @classmethod
    def unavailable(cls, cause: str, error: str) -> Self:
        response = cls.refusal(503, "unavailable", error, cause=cause)
        response.headers.append((b"retry-after", b"1"))
        return response
