"""The admin site. Access follows company membership and role, not `is_staff` or Django's permissions."""

from functools import wraps
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LogoutView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path, re_path, reverse

from reviews import limits, models
from reviews.models.cascades import TreeHold
from reviews.models.forges import ForgeIdentity, IncomingDelivery, WebhookSource
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from reviews.queries import queue
from reviews.refusals import not_found
from tracker.admin import access, menu
from tracker.admin.pages import (
    agents,
    board,
    companies,
    costs,
    history,
    holds,
    home,
    issues,
    keys,
    people,
    runs,
    sources,
    subscriptions,
)

PAGES: dict[Any, Any] = {
    models.Issue: issues.IssueAdmin,
    models.Agent: agents.AgentAdmin,
    models.Run: runs.RunAdmin,
    models.Recovery: runs.RecoveryAdmin,
    TreeHold: holds.HoldAdmin,
    models.Decision: history.DecisionAdmin,
    models.Comment: history.CommentAdmin,
    models.Document: history.DocumentAdmin,
    models.Event: history.EventAdmin,
    models.Company: companies.CompanyAdmin,
    models.Membership: people.MemberAdmin,
    models.Person: people.PersonAdmin,
    models.ApiKey: keys.KeyAdmin,
    WebhookSource: sources.SourceAdmin,
    ForgeIdentity: sources.IdentityAdmin,
    IncomingDelivery: sources.IncomingAdmin,
    Subscription: subscriptions.SubscriptionAdmin,
    OutgoingDelivery: subscriptions.OutgoingAdmin,
}


class LoginForm(AuthenticationForm):
    # The stock field lets any length through, and the record of failed attempts holds no more than 255.
    username = forms.CharField(
        max_length=limits.USERNAME_LENGTH,
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}),
    )


class Desk(admin.AdminSite):
    login_form = LoginForm
    login_template = "desk/login.html"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        protected = super().admin_view(access.guarded(view, self.each_context), cacheable)

        @wraps(protected)
        def inner(request: HttpRequest, /, *args: Any, **kwargs: Any) -> HttpResponse:
            if request.method == "POST" and not self.has_permission(request):
                return redirect_to_login(_page_of_form(request))
            response: HttpResponse = protected(request, *args, **kwargs)
            # An open page learns from this that somebody else has logged in.
            response["Baton-Person"] = str(request.user.pk or "")
            return response

        return inner

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        if not self.has_permission(request):
            return {}
        return {**menu.context(request, self._registry), "waiting_count": queue.count_waiting(access.actor_of(request))}

    def get_urls(self) -> list[URLPattern | URLResolver]:
        """Without the stock autocomplete and shortcut views, which know nothing of companies."""
        listed = {"site": self, "pages": self._registry}
        return [
            path("", self.admin_view(home.queue_view), {"site": self}, name="index"),
            path("count/", self.admin_view(home.count_view), name="count"),
            path("charts/", self.admin_view(home.charts_view), name="charts"),
            path("costs/", self.admin_view(costs.costs_view), {"site": self}, name="costs"),
            path("board/", self.admin_view(board.board_view), {"site": self}, name="board"),
            *(
                path(f"{each.name}/", self.admin_view(menu.directory_view), {**listed, "directory": each}, each.name)
                for each in (menu.HISTORY, menu.SET_UP)
            ),
            path("login/", access.guarded(self.log_in, self.each_context), name="login"),
            path("logout/", LogoutView.as_view(next_page="admin:login"), name="logout"),
            *(path(f"reviews/{model._meta.model_name}/", include(each.urls)) for model, each in self._registry.items()),
            re_path("^.*/$", self.admin_view(_no_such_page)),
        ]

    def log_in(self, request: HttpRequest) -> HttpResponse:
        # A failed attempt is stored with all of its fields.
        access.require_storable(*request.POST, *(text for _, texts in request.POST.lists() for text in texts))
        return self.login(request, {"title": "Log in"})


def _page_of_form(request: HttpRequest) -> str:
    """The page that sent a form is where its draft is put back, and need not be the address that it was sent to."""
    page = "/" + request.headers.get("Referer", "").partition("//")[2].partition("/")[2]
    return page if page.startswith(reverse("admin:index")) else request.get_full_path()


def _no_such_page(request: HttpRequest) -> HttpResponse:
    raise not_found("page")


site = Desk()
for model, page in PAGES.items():
    site.register(model, page)
