"""What every request to the desk passes through."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse

from reviews.actors import Actor
from reviews.models import Person
from reviews.refusals import Code, Refusal

View = Callable[..., HttpResponse]

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
STATUSES = {
    Code.INVALID_REQUEST: 400,
    Code.FORBIDDEN: 403,
    Code.POLICY_PROTECTED: 403,
    Code.NOT_FOUND: 404,
    Code.RATE_LIMITED: 429,
    Code.UNAVAILABLE: 503,
}


def actor_of(request: HttpRequest) -> Actor:
    if "baton.actor" not in request.META:
        request.META["baton.actor"] = Actor.for_person(cast(Person, request.user))
    return cast(Actor, request.META["baton.actor"])


def status_of(refusal: Refusal) -> int:
    return STATUSES.get(refusal.code, 409)


def why_not(check: Callable[..., object], *arguments: Any) -> str:
    """The domain's reason for refusing, or nothing if it would not."""
    try:
        check(*arguments)
    except Refusal as refusal:
        return refusal.message
    return ""


def way_back(request: HttpRequest) -> str:
    """The page of the desk that sent the person to a form."""
    wanted = request.GET.get("next", "")
    return wanted if wanted.startswith(reverse("admin:index")) and len(wanted) < 500 else ""


def require_storable(*texts: str) -> None:
    if any("\0" in text for text in texts):
        raise Refusal(Code.INVALID_REQUEST, "The request holds a NUL character. Remove it, and try again.")


def guarded(view: View, context: Callable[[HttpRequest], dict[str, Any]]) -> View:
    """Turns a refusal into a page, and lets no script or style run but the desk's own."""

    @wraps(view)
    def inner(request: HttpRequest, /, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            if (request.encoding or "utf-8").lower() != "utf-8":
                raise Refusal(Code.INVALID_REQUEST, "Send the request in UTF-8.")
            require_storable(request.path, *request.GET, *(text for _, texts in request.GET.lists() for text in texts))
            response = view(request, *args, **kwargs)
        except Refusal as refusal:
            title = "Not found" if refusal.code == Code.NOT_FOUND else "That did not work"
            shown = {**context(request), "title": title, "why": refusal.message}
            response = TemplateResponse(request, "desk/refused.html", shown, status=status_of(refusal))
        response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        return response

    return inner
