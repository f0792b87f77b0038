"""Every refusal, as `{error, code, details}`."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from typing_extensions import TypedDict

from reviews.refusals import Code, Refusal, not_found
from tracker.api import wire

_CODES_BY_STATUS = {
    400: [Code.INVALID_REQUEST],
    401: [Code.UNAUTHENTICATED, Code.RUN_TOKEN_REQUIRED],
    403: [Code.FORBIDDEN, Code.POLICY_PROTECTED, Code.RUN_MISMATCH],
    404: [Code.NOT_FOUND],
    405: [Code.METHOD_NOT_ALLOWED],
    409: [
        Code.ISSUE_LOCKED,
        Code.PENDING_REVIEW_STAGE_LOCKED_BY_ANOTHER_RUN,
        Code.RUN_NOT_LIVE,
        Code.STATUS_MISMATCH,
        Code.STAGE_CHANGED,
        Code.STALE_REVISION,
        Code.ALREADY_DECIDED,
        Code.ALREADY_ANSWERED,
        Code.OPEN_FINDINGS,
        Code.MERGE_UNDER_WAY,
        Code.ALREADY_LINKED,
        Code.NEEDS_RECOVERY,
        Code.OVER_BUDGET,
        Code.TREE_HELD,
        Code.CLEANUP_DISPATCHED,
        Code.IDEMPOTENCY_CONFLICT,
    ],
    413: [Code.TOO_LARGE],
    415: [Code.UNSUPPORTED_MEDIA_TYPE],
    422: [
        Code.NOT_A_DECIDER,
        Code.SELF_REVIEW,
        Code.NO_ELIGIBLE_PARTICIPANT,
        Code.COMMENT_REQUIRED,
        Code.REVISION_REQUIRED,
        Code.CONTRADICTORY_VERDICT,
        Code.BLOCKED,
        Code.CYCLE,
        Code.INVALID_POLICY,
    ],
    429: [Code.RATE_LIMITED],
    503: [Code.UNAVAILABLE],
}
STATUS = {code: status for status, codes in _CODES_BY_STATUS.items() for code in codes}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
PROBLEMS_SHOWN = 20


class ErrorShape(TypedDict):
    error: str
    code: Code
    details: dict[str, Any]


def refuse(refusal: Refusal) -> HttpResponse:
    status = STATUS[refusal.code]
    body = ErrorShape(error=refusal.message, code=refusal.code, details=refusal.details)
    return wire.respond(status, wire.encode(body), HEADERS.get(status))


def handle(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """DRF's exception handler. What it does not know is a bug, or the database being away."""
    match error:
        case Refusal():
            return refuse(error)
        case exceptions.ValidationError():
            return refuse(_invalid(error.detail))
        case exceptions.MethodNotAllowed():
            return refuse(
                Refusal(Code.METHOD_NOT_ALLOWED, "This route does not take that method. See the Allow header.")
            )
        case exceptions.NotAuthenticated() | exceptions.AuthenticationFailed():
            return refuse(Refusal(Code.UNAUTHENTICATED, str(error.detail)))
        case exceptions.PermissionDenied():
            return refuse(Refusal(Code.FORBIDDEN, str(error.detail)))
        case exceptions.NotFound() | Http404():
            return refuse(not_found("resource"))
        case exceptions.Throttled():
            response = refuse(Refusal(Code.RATE_LIMITED, str(error.detail)))
            response["Retry-After"] = getattr(error, "wait", None) or 1
            return response
        case SuspiciousOperation():
            return refuse(Refusal(Code.INVALID_REQUEST, str(error)))
    return None


def _invalid(detail: object) -> Refusal:
    problems = [problem for problem, _ in zip(_problems(detail, ""), range(PROBLEMS_SHOWN), strict=False)]
    summary = " ".join(f"{path}: {message}" if path else message for path, message in problems)
    return Refusal(Code.INVALID_REQUEST, summary, problems=[{"path": path, "message": text} for path, text in problems])


def _problems(detail: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(detail, str):
        yield path, str(detail)[:300]
    elif isinstance(detail, dict | list):
        for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
            same_place = key == "non_field_errors" or (isinstance(detail, list) and isinstance(inner, str))
            yield from _problems(inner, path if same_place else f"{path}.{key}".lstrip(".")[:200])


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return refuse(Refusal(Code.NOT_FOUND, "No such route. /api/docs lists them all."))
