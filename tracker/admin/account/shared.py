"""What these pages have in common."""

from functools import wraps
from typing import Any

import axes.utils
from django import forms
from django.contrib import auth
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from reviews import limits
from reviews.models import Person
from reviews.refusals import Refusal
from tracker.admin import access


def password_field(autocomplete: str = "new-password", **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(max_length=limits.PASSWORD_LENGTH, strip=False, widget=widget, **options)


class NewPassword(forms.Form):
    template_name = "desk/fields.html"

    password = password_field(label="New password")
    again = password_field(label="New password, again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


def public(view: access.View) -> access.View:
    @wraps(view)
    def inner(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except Refusal as refusal:
            return card(request, "That did not work", access.status_of(refusal), why=refusal.message)

    return never_cache(access.guarded(inner, lambda request: {}))


def card(
    request: HttpRequest, title: str, status: int = 200, template: str = "desk/account.html", **context: Any
) -> HttpResponse:
    is_invalid = "form" in context and context["form"].errors
    return TemplateResponse(request, template, {"title": title, **context}, status=400 if is_invalid else status)


def sent(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def lift_lockout(person: Person) -> None:
    axes.utils.reset(username=person.username)


def enter(request: HttpRequest, person: Person, wanted: str = "") -> HttpResponse:
    auth.login(request, person, "django.contrib.auth.backends.ModelBackend")
    return go_on(wanted)


def go_on(wanted: str) -> HttpResponse:
    is_here = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    return HttpResponseRedirect(wanted if is_here and len(wanted) < limits.URL_LENGTH else reverse("admin:index"))
