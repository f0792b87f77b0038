"""JSON requests that are safe to repeat."""

import json
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_before_delay, wait_random_exponential

from tracker.client.errors import ClientError, Refused, Unreachable

Json = dict[str, Any]

NULL = object()  # a field that is to be sent as null, where None would leave it out
PAGE = 1000

_TRY_AGAIN = {408, 429, 502, 503, 504}
_backoff = wait_random_exponential(multiplier=0.2, max=2)


class _NoRedirects(HTTPRedirectHandler):
    """Following one would hand the token to another address, and turn a POST into a GET."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


_opener = build_opener(_NoRedirects)
# urllib would send a request for this machine, token and all, to `http_proxy`.
_local_opener = build_opener(_NoRedirects, ProxyHandler({}))


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def issue_path(issue: str) -> str:
    """Whatever a user typed stays one segment of the path."""
    if not issue.strip():
        raise ClientError("The issue's name is empty. Give an identifier such as ACM-12.")
    if "/" in issue:  # servers decode %2F before they route
        raise ClientError(f"{issue!r} names no issue. Give an identifier such as ACM-12.")
    return "/issues/" + quote(issue.strip(), safe="", errors="replace").replace(".", "%2E")


@dataclass(frozen=True)
class Client:
    """One credential at one server. It holds no connection, so threads can share it."""

    url: str
    token: str = field(repr=False)
    patience: float = 5  # seconds for which a request is tried again
    timeout: float = 30  # seconds for which one try waits
    if_rejected: str = ""  # what to do if the server does not take the token

    def get(self, path: str, **query: object) -> Any:
        given = urlencode({name: value for name, value in query.items() if value is not None}, errors="replace")
        return self.request("GET", f"{path}?{given}" if given else path)

    def get_all(self, path: str, **query: object) -> list[Json]:
        """Every page of a list."""
        rows: list[Json] = []
        while len(page := self.get(path, **query, limit=PAGE, offset=len(rows))) == PAGE:
            rows += page
        return [*rows, *page]

    def post(self, path: str, **fields: object) -> Any:
        return self.request("POST", path, fields)

    def patch(self, path: str, **fields: object) -> Any:
        return self.request("PATCH", path, fields)

    def request(self, method: str, path: str, fields: Json | None = None, *, keyed: bool = True) -> Any:
        """The reply's JSON, or None if it is empty. Fields that are None are left out.

        Every try of a write carries the same Idempotency-Key, so a lost reply does not repeat the write. The server
        keeps no reply that holds a secret, so a retry can open a second run or make a second key.
        """
        request = Request(f"{self.url}/api{path}", method=method, headers={"Authorization": f"Bearer {self.token}"})
        if fields is not None:
            given = {name: None if value is NULL else value for name, value in fields.items() if value is not None}
            request.data = json.dumps(given, ensure_ascii=False).encode(errors="backslashreplace")
            request.add_header("Content-Type", "application/json")
            if keyed:
                request.add_header("Idempotency-Key", str(uuid.uuid4()))
        retrying = Retrying(
            retry=retry_if_exception_type(Unreachable), wait=_pause, stop=stop_before_delay(self.patience), reraise=True
        )
        return retrying(self._try, request)

    def _try(self, request: Request) -> Any:
        try:
            response = self._open(request)
            with response:
                body = response.read()
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            cause = getattr(reason, "strerror", None) or reason
            raise Unreachable(f"Cannot reach Baton at {self.url}: {cause}. Start it, or set BATON_URL.") from error
        status = response.status or 0
        if status in _TRY_AGAIN:
            delay = response.headers.get("Retry-After", "")
            raise Unreachable(
                f"Baton at {self.url} is busy or away ({status}).", int(delay) if delay.isdecimal() else 0
            )
        if status >= 500:
            sought = f"request {id}" if (id := response.headers.get("X-Request-Id")) else "the cause"
            raise ClientError(f"The server at {self.url} failed with {status}. Look for {sought} in its log.")
        with suppress(ValueError, LookupError, TypeError):
            reply: Any = None if status == 204 else json.loads(body)
            if status < 300:
                return reply
            refusal = Refused(status, reply["code"], reply["error"], reply.get("details"))
            raise refusal.with_advice(self.if_rejected) if status == 401 else refusal
        raise ClientError(f"{self.url} answered {status}, but not as Baton does. Check BATON_URL.")

    def _open(self, request: Request) -> HTTPResponse | HTTPError:
        opener = _local_opener if is_local(self.url) else _opener
        try:
            response: HTTPResponse = opener.open(request, timeout=self.timeout)
        except HTTPError as refusal:
            return refusal
        return response


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_backoff(state), error.retry_after if isinstance(error, Unreachable) else 0)
