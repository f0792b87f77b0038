"""Who is calling, and how often."""

import threading
from collections import Counter
from time import monotonic

from django.conf import settings
from django.http import HttpRequest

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


def authenticate(request: HttpRequest) -> Credential:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not (token := token.strip()):
        raise Refusal(Code.UNAUTHENTICATED, "Send a key or a run token, as Authorization: Bearer <token>.")
    if not request.META.get("baton.replay"):
        rate_limit.check(token)
    credential = identify(token, arrived=request.META.get("baton.arrived"))
    if credential is None:
        raise unknown_token()
    run_id, named = credential.actor.run_id, request.META.get("HTTP_X_PAPERCLIP_RUN_ID", "").strip().lower()
    if run_id and named and named != str(run_id):
        raise Refusal(Code.RUN_MISMATCH, "X-Paperclip-Run-Id names another run than the token's.", runId=run_id)
    return credential


def unknown_token() -> Refusal:
    return Refusal(Code.UNAUTHENTICATED, "This token is unknown, revoked or replaced. Get a new one.")
