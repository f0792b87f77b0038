"""Single sign-on: to log in, to accept an invitation, or to connect an account to one's login."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from reviews.actions import invitations, sign_ons
from reviews.models import Person
from reviews.refusals import Code, Refusal
from reviews.staffing.logins import require_own_password
from tracker.admin import cells
from tracker.admin.access import actor_of, why_not
from tracker.admin.account.joining import welcome
from tracker.admin.account.shared import card, enter, go_on, password_field, sent


class Connect(forms.Form):
    template_name = "desk/fields.html"

    current = password_field("current-password", label="Your current password")


def start_view(request: HttpRequest) -> HttpResponse:
    _require_set_up()
    if request.method != "POST":
        return go_on(reverse("admin:login"))
    if token := request.POST.get("invitation"):
        invitations.find(token)
        return _leave(request, invitation=token)
    return _leave(request, next=request.POST.get("next", ""))


@login_required
def connect_view(request: HttpRequest) -> HttpResponse:
    _require_set_up()
    actor, form = actor_of(request), Connect(sent(request))
    if form.is_valid():
        if not (why := why_not(require_own_password, actor, form.cleaned_data["current"])):
            return _leave(request, connect=str(actor.id))
        form.add_error("current", why)
    about = f"The account that you choose at {settings.BATON_OIDC_NAME} can then log in as {request.user}."
    return card(request, "Connect single sign-on", form=form, about=about, button="Continue")


def callback_view(request: HttpRequest) -> HttpResponse:
    _require_set_up()
    from tracker.admin.account import provider

    account, purpose = provider.finish(request)
    if "invitation" in purpose:
        return welcome(request, sign_ons.join(purpose["invitation"], account))
    if "connect" not in purpose:
        return enter(request, sign_ons.person_of(account), purpose["next"])
    if not isinstance(request.user, Person) or str(request.user.id) != purpose["connect"]:
        raise Refusal(Code.FORBIDDEN, "The session that began this has ended. Log in, and connect the account again.")
    sign_ons.connect(request.user, account)
    messages.success(request, f"You can now log in with {settings.BATON_OIDC_NAME}.")
    return go_on(cells.url_of(request.user))


def _require_set_up() -> None:
    if not settings.BATON_OIDC_ISSUER:
        raise Refusal(Code.NOT_FOUND, "Single sign-on is not set up on this server.")


def _leave(request: HttpRequest, **purpose: str) -> HttpResponse:
    """By a page and not a redirect, since the desk's security policy lets no form lead to another site."""
    from tracker.admin.account import provider

    url = provider.begin(request, purpose)
    response = card(request, "One moment", onward=url)
    response["Refresh"] = f"0; url={url}"
    return response
