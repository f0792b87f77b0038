"""Asking for a reset link, and using one."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse

from reviews import limits
from reviews.actions import resets
from reviews.refusals import Refusal
from tracker.admin.account.shared import NewPassword, card, enter, lift_lockout, sent
from tracker.server.proxy import client_address

REQUESTS_AN_HOUR = 10
FORGOT = "Forgot your password?"
ASK_AN_ADMIN = "An admin of your company can make you a link, on your page under Members."


class Forgot(forms.Form):
    template_name = "desk/fields.html"

    name = forms.CharField(
        max_length=limits.EMAIL_LENGTH,
        label="Username or e-mail address",
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}),
    )


class ResetForm(NewPassword):
    end_others = forms.BooleanField(
        required=False,
        initial=True,
        label="Also revoke my keys, and disconnect single sign-on",
        help_text="Leave it ticked if anyone else may have used this login.",
    )


def forgot_view(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_HOST:
        return card(request, FORGOT, about=f"This server sends no mail. {ASK_AN_ADMIN}")
    form = Forgot(sent(request))
    if not form.is_valid():
        return card(request, FORGOT, form=form, button="Mail me a link")
    if _asks_too_often(request):
        return card(request, FORGOT, 429, why=f"Too many requests from your address. Wait an hour. {ASK_AN_ADMIN}")
    resets.ask_by_mail(form.cleaned_data["name"])
    about = "If that is a login with a password and an address, Baton mails it a link, at most once in five minutes."
    return card(request, "Look in your mail", about=f"{about} {ASK_AN_ADMIN}")


def _asks_too_often(request: HttpRequest) -> bool:
    """Counted in this process, as the API's requests are."""
    key = f"forgot:{client_address(request)[:50]}"
    if (count := cache.get(key, 0)) >= REQUESTS_AN_HOUR:
        return True
    cache.set(key, count + 1, 3_600)
    return False


def reset_view(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    person, form, why = resets.find(token).person, ResetForm(sent(request)), ""
    if not (person.keys.filter(revoked_at=None).exists() or person.sign_ons.exists()):
        form.fields["end_others"].widget = forms.HiddenInput()
    if form.is_valid():
        given = form.cleaned_data
        try:
            person = resets.reset_password(token, given["password"], end_other_ways_in=given["end_others"])
        except Refusal as refusal:
            why = refusal.message
        else:
            lift_lockout(person)
            response = enter(request, person)
            messages.success(request, "The password is changed, and every other session has ended.")
            return response
    about = f"For the login {person}" + (f", whose mail goes to {person.email}." if person.email else ".")
    return card(request, "Set a password", 400 if why else 200, form=form, about=about, why=why, button="Set password")
