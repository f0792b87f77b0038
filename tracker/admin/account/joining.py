"""Accepting an invitation."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from reviews import limits
from reviews.actions import invitations
from reviews.models import Membership, Person
from reviews.refusals import Refusal
from tracker.admin.account.shared import NewPassword, card, enter, lift_lockout, sent


class Newcomer(NewPassword):
    field_order = ["username", "email"]

    username = forms.CharField(
        max_length=limits.USERNAME_LENGTH,
        widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "username"}),
    )
    email = forms.EmailField(
        max_length=limits.EMAIL_LENGTH,
        required=False,
        label="E-mail address",
        help_text="Give only your own. Whoever reads it can reset your password.",
    )


def join_view(request: HttpRequest) -> HttpResponse:
    token = request.GET.get("token", "")
    invitation = invitations.find(token)
    form = Newcomer(None if "as" in request.POST else sent(request), initial={"email": invitation.email})
    why = ""
    try:
        if isinstance(request.user, Person) and request.POST.get("as") == str(request.user.id):
            return welcome(request, invitations.accept(token, request.user))
        if form.is_valid():
            given = {name: form.cleaned_data[name] for name in ("username", "email", "password")}
            member = invitations.accept_as_newcomer(token, **given)
            lift_lockout(member.user)
            return welcome(request, member)
    except Refusal as refusal:
        why = refusal.message
    shown = {"invitation": invitation, "token": token, "form": form, "why": why}
    return card(request, f"Join {invitation.company}", 400 if why else 200, "desk/account_join.html", **shown)


def welcome(request: HttpRequest, member: Membership) -> HttpResponse:
    response = enter(request, member.user)
    messages.success(request, f"You are now in {member.company}, as {member}.")
    return response
