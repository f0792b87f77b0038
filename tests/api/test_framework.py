"""DRF's and Django's own ways to extend a route work, on the handler that production uses."""

import pytest
from django.core.cache import cache
from rest_framework.permissions import BasePermission, IsAdminUser
from rest_framework.throttling import UserRateThrottle

from tests import production
from tests.cast import Caller, ok, refused
from tracker.api.endpoint import Endpoint


def stamp(get_response):
    def middleware(request):
        response = get_response(request)
        response["X-Stamp"] = "yes"
        return response

    return middleware


@pytest.mark.parametrize("path", ["/api/health", "/api/companies", "/webhooks/nothing", "/metrics", "/admin/login/"])
def test_middleware_runs_on_every_path(db, settings, monkeypatch, path):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.stamp"]
    monkeypatch.setattr(production, "handlers", production.Handlers)
    assert production.send("GET", path)["X-Stamp"] == "yes"


def test_a_program_is_neither_redirected_nor_asked_for_a_known_host(team, settings, monkeypatch):
    settings.SECURE_SSL_REDIRECT, settings.ALLOWED_HOSTS = True, ["baton.example"]
    monkeypatch.setattr(production, "handlers", production.Handlers)
    ok(team.admin.send("GET", "/companies", Host="10.1.2.3:3100"))
    assert production.send("GET", "/admin/login/", headers={"Host": "baton.example"}).status_code == 301


def test_permission_classes_apply(team, monkeypatch):
    monkeypatch.setattr(Endpoint, "permission_classes", [IsAdminUser])
    assert refused(team.dev.send("GET", "/agents/me")) == "forbidden"
    ok(team.member(is_superuser=True).send("GET", "/companies"))


def test_object_permissions_apply_to_what_the_path_names(team, monkeypatch):
    class NotSecret(BasePermission):
        def has_object_permission(self, request, view, issue):
            return issue.title != "Secret"

    plain, secret = team.issue(), team.issue(title="Secret")
    monkeypatch.setattr(Endpoint, "permission_classes", [NotSecret])
    ok(team.dev.send("GET", f"/issues/{plain}"))
    assert refused(team.dev.send("GET", f"/issues/{secret}")) == "forbidden"


def test_throttle_classes_apply_to_each_caller(team, monkeypatch):
    class Hourly(UserRateThrottle):
        rate = "1/hour"

    cache.clear()
    monkeypatch.setattr(Endpoint, "throttle_classes", [Hourly])
    ok(team.dev.send("GET", "/agents/me"))
    ok(team.qa.send("GET", "/agents/me"))
    again = team.dev.send("GET", "/agents/me")
    assert refused(again) == "rate_limited" and int(again["Retry-After"]) > 3000


def test_a_flood_is_refused_before_its_token_is_looked_up(db, settings, django_assert_num_queries):
    settings.BATON_RATE_LIMIT = 0
    with django_assert_num_queries(0):
        assert refused(Caller("unknown").send("GET", "/companies")) == "rate_limited"
