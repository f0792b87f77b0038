"""A form whose CSRF token is out of date, as every open one is after a login in another tab."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.csrf import csrf_failure

from reviews import limits
from tracker.admin.account.shared import card, go_on, public
from tracker.admin.site import LoginForm
from tracker.server.messages import LEAN_PREFIXES

# The desk's password fields, which no page ever sends back.
PASSWORDS = {"current": "Your current password", "password": "Password", "again": "Password, again"}


def failure_view(request: HttpRequest, reason: str = "") -> HttpResponse:
    return csrf_failure(request, reason) if request.path.startswith(LEAN_PREFIXES) else public(_explain)(request)


def _explain(request: HttpRequest) -> HttpResponse:
    # Another site's form is never offered for sending, or one click would do what it wanted.
    if request.headers.get("Origin") not in (settings.BATON_PUBLIC_URL, f"{request.scheme}://{request.get_host()}"):
        why = f"Nothing was done, because the form did not come from this site. Open {settings.BATON_PUBLIC_URL}."
        return card(request, "That did not work", 403, why=why)
    if request.path == reverse("admin:login"):
        return _log_in_again(request)
    fields = [(name, text) for name, texts in request.POST.lists() for text in texts if name != "csrfmiddlewaretoken"]
    return card(
        request,
        "Nothing was done yet",
        403,
        "desk/account_stale.html",
        kept=[(name, text) for name, text in fields if name not in PASSWORDS],
        typed=[text for name, text in fields if " " in text.strip() and name not in (*PASSWORDS, "seen")],
        passwords=[(name, PASSWORDS[name]) for name, text in fields if name in PASSWORDS and text],
    )


def _log_in_again(request: HttpRequest) -> HttpResponse:
    username, wanted = request.POST.get("username", "")[: limits.USERNAME_LENGTH], request.POST.get("next", "")
    if request.user.is_authenticated and request.user.get_username() == username:
        return go_on(wanted)
    shown = {"title": "Log in", "form": LoginForm(request, initial={"username": username}), "next": wanted}
    return TemplateResponse(request, "desk/login.html", {**shown, "is_stale": True}, status=403)
