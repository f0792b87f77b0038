"""Who is calling, and how often."""

import threading
from collections import Counter
from dataclasses import dataclass
from time import monotonic
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from reviews.actions.keys import note_use
from reviews.actors import Actor
from reviews.queries.credentials import Credential, identify
from reviews.refusals import Code, Refusal


class RateLimit:
    """Requests by each token in the current second, counted in this process so that refusing costs no query."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._second = 0
        self._counts: Counter[int] = Counter()

    def check(self, token: str) -> None:
        second, caller = int(monotonic()), hash(token)
        with self._lock:
            if second != self._second:
                self._second, self._counts = second, Counter()
            self._counts[caller] += 1
            if self._counts[caller] <= settings.BATON_RATE_LIMIT:
                return
        raise Refusal(Code.RATE_LIMITED, f"A token may make {settings.BATON_RATE_LIMIT} requests a second. Slow down.")


rate_limit = RateLimit()


@dataclass(frozen=True)
class Caller:
    """`request.user`, with what DRF's own permissions and throttles ask of one."""

    actor: Actor
    is_authenticated = True

    @property
    def pk(self) -> UUID | None:
        return self.actor.id

    @property
    def is_staff(self) -> bool:
        return self.actor.is_instance_admin


class BearerAuthentication(BaseAuthentication):
    """A key or a run token. `request.auth` is its `Credential`."""

    def authenticate(self, request: Request) -> tuple[Caller, Credential]:
        credential = _credential(request)
        reads_own_run = (request.parser_context or {}).get("kwargs", {}).get("run") == str(credential.actor.run_id)
        if credential.revoked and request.method in SAFE_METHODS and not reads_own_run:
            raise unknown_token()
        return Caller(credential.actor), credential

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenRateThrottle(BaseThrottle):
    """`BATON_RATE_LIMIT`, for each token, known or not."""

    def allow_request(self, request: Request, view: object) -> bool:
        _count(request)
        return True


class IsInstanceAdmin(BasePermission):
    message = "This covers every company, so it takes an instance admin's key."

    def has_permission(self, request: Request, view: object) -> bool:
        return isinstance(request.user, Caller) and request.user.actor.is_instance_admin


def authenticate(request: HttpRequest) -> Credential:
    """The throttle and the authentication, for a view that is not DRF's."""
    _count(request)
    return _credential(request)


def is_replay(request: HttpRequest) -> bool:
    """Whether the server is making a waiting request again."""
    return bool(request.META.get("baton.replay"))


def _token(request: HttpRequest) -> str:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    return str(token).strip() if scheme.lower() == "bearer" else ""


def _count(request: HttpRequest) -> None:
    if (token := _token(request)) and not is_replay(request):
        rate_limit.check(token)


def _credential(request: HttpRequest) -> Credential:
    if not (token := _token(request)):
        raise Refusal(Code.UNAUTHENTICATED, "Send a key or a run token, as Authorization: Bearer <token>.")
    credential = identify(token, arrived=request.META.get("baton.arrived"))
    if credential is None:
        raise unknown_token()
    request.META["baton.actor"] = credential.actor
    run_id, named = credential.actor.run_id, request.META.get("HTTP_X_PAPERCLIP_RUN_ID", "").strip().lower()
    if run_id and named and named != str(run_id):
        raise Refusal(Code.RUN_MISMATCH, "X-Paperclip-Run-Id names another run than the token's.", runId=run_id)
    if credential.use_is_news:
        note_use(token)
    return credential


def unknown_token() -> Refusal:
    return Refusal(Code.UNAUTHENTICATED, "This token is unknown, revoked or replaced. Get a new one.")
