"""Answers 503 rather than 500, on every route, while the database is away, slow or full."""

import logging
import sys
from collections.abc import Iterator

import psycopg
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from psycopg.errors import DiskFull, IdleInTransactionSessionTimeout, LockNotAvailable, QueryCanceled

from tracker.server.errors import first_line
from tracker.server.messages import LEAN_PREFIXES

logger = logging.getLogger(__name__)

OUTAGES = (
    OperationalError,
    InterfaceError,
    psycopg.OperationalError,
    psycopg.InterfaceError,
    IdleInTransactionSessionTimeout,
)
AWAY = "database_away", "Baton cannot reach its database. Try again in a moment."
CAUSES: dict[type, tuple[str, str]] = {
    LockNotAvailable: ("locked", "Something that this needs is locked by a slow write. Try again in a moment."),
    QueryCanceled: ("too_slow", "The database took too long over this. Ask for less, or try again in a moment."),
    DiskFull: ("disk_full", "The database's disk is full. Tell Baton's operator."),
}


def outage(error: BaseException | None) -> str | None:
    """What the driver said, if `error` means that the database is away. Django and procrastinate wrap its errors."""
    found = next(filter(_is_outage, _with_causes(error)), None)
    return None if found is None else first_line(found) or type(found).__name__


def _is_outage(error: BaseException) -> bool:
    # psycopg raises the bare class when a pooler passes on a session's last words along with its own.
    return isinstance(error, OUTAGES) or type(error) is psycopg.InternalError


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _unavailable(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if not (said := outage(error)):
        return None
    from_driver = next((each for each in _with_causes(error) if isinstance(each, psycopg.Error)), None)
    cause, message = CAUSES.get(type(from_driver), AWAY)
    request.META["baton.database_away"] = (cause, message) == AWAY
    logger.warning("%s: %s", message.partition(".")[0], said)
    if request.path.startswith(LEAN_PREFIXES):
        refusal = {"error": message, "code": "unavailable", "details": {"cause": cause}}
        return JsonResponse(refusal, status=503, headers={"Retry-After": "1"})
    return HttpResponse(message, content_type="text/plain", status=503, headers={"Retry-After": "1"})


class DatabaseAwayMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return _unavailable(request, exception)


# Middleware hears only of a view's errors. Those of other middleware, as when it saves a session, go to these two.


def server_error(request: HttpRequest) -> HttpResponse:
    return _unavailable(request, sys.exception()) or defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _unavailable(request, exception) or defaults.bad_request(request, exception)
