"""Walks every route: it needs a login, it is sealed between companies, and a viewer or a bare key changes nothing."""

import re
import uuid

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from reviews.models import Event
from tests.api.world import one_of_everything
from tests.cast import Caller, Team, refused
from tracker.api import urls

ROUTES = [
    (method.upper(), f"/{pattern.pattern}")
    for pattern in urls.resources
    for method in ("get", "post", "put", "patch", "delete")
    if hasattr(pattern.callback.cls, method)
]
WRITES = [(method, route) for method, route in ROUTES if method != "GET"]
# Enough for each route's input to pass, so that what refuses it is authority.
BODIES = {
    **{f"import/{step}": {"entries": []} for step in ("issues", "comments", "links")},
    "issues": {"title": "x"},
    "children": {"title": "x"},
    "comments": {"body": "x"},
    "decisions": {"outcome": "approved", "comment": "x"},
    "documents/<key>": {"body": "x"},
    "changes/<path:change>": {"paths": []},
    "findings": {"body": "x"},
    "questions": {"body": "x"},
    "answer": {"body": "x"},
    "log": {"content": "x"},
    "reply": {"body": "x"},
    "pull-requests": {"repository": "a/b", "branch": "x"},
    "agents": {"name": "x"},
    "companies": {"name": "x"},
    "members": {"username": "x"},
    "members/<user>": {"role": "admin"},
    "finish": {"status": "failed"},
    "merge": {"openingId": str(uuid.uuid4()), "commit": "a" * 40, "target": "main"},
    "team": {"agents": []},
    "links": {"url": "https://forge.example.com/a/b/pull/2"},
    "preview": {"mode": "pause"},
    "tree-holds": {"mode": "pause"},
    "webhook-sources": {"provider": "github", "name": "x"},
    "webhook-subscriptions": {"url": "https://hooks.example.com/"},
}


@pytest.fixture
def send(team):
    names = one_of_everything(team)

    def send(caller, method, route):
        body = next((body for ending, body in BODIES.items() if route.endswith(f"/{ending}")), {})
        if route.endswith("/identities"):
            body = {"externalId": "8", "userId": team.admin.id}
        if route.endswith("/delegate"):
            body = {"userId": team.admin.id}
        if route.endswith("/wakeup"):
            body = {"payload": {"issueId": names["issue"]}}
        path = re.sub("<(?:path:)?(.*?)>", lambda match: str(names[match[1]]), route)
        return caller.send(method, path, body if method in ("POST", "PUT", "PATCH") else None)

    return send


def test_only_these_paths_lie_outside_the_walk():
    def paths(patterns):
        return [str(pattern.pattern) for pattern in patterns]

    assert paths(pattern for pattern in urls.urlpatterns if pattern not in urls.resources) == [
        "health",
        "^(?:schema/?|openapi.json)$",
        "^docs/?$",
        "",
    ]
    interfaces = paths(pattern for pattern in get_resolver().url_patterns if isinstance(pattern, URLResolver))
    assert sorted(interfaces) == ["account/", "admin/", "api/", "webhooks/"]


def test_every_route_needs_a_login(send):
    assert {route: refused(send(Caller("wrong"), *route)) for route in ROUTES} == dict.fromkeys(
        ROUTES, "unauthenticated"
    )


def test_every_route_is_sealed_between_companies(team, send):
    others = Team()
    naming = [route for route in ROUTES if "<" in route[1]]
    for outsider in others.admin, others.dev.run():
        assert {route: refused(send(outsider, *route)) for route in naming} == dict.fromkeys(naming, "not_found")
        for route in set(ROUTES) - set(naming):
            assert str(team.company.id) not in send(outsider, *route).content.decode()


def test_the_walk_names_real_things(team, send):
    """Or being told that they do not exist would prove nothing."""
    missing = set()
    for route in ROUTES:
        with transaction.atomic():
            if send(team.admin, *route).status_code == 404:
                missing.add(route[1].split("/")[-1] if "tree-holds" not in route[1] else "<hold>")
            transaction.set_rollback(True)
    # These belong to another parent than the one in the path, which is itself found.
    assert missing == {"<key>", "<hold>"}


def test_viewer_changes_nothing(team, send):
    viewer, events = team.member("viewer"), Event.objects.count()
    allowed = {route[1] for route in WRITES if send(viewer, *route).status_code not in (403, 404)}
    assert allowed <= {"/issues/<issue>/tree-control/preview"}
    assert Event.objects.count() == events


def test_agent_key_writes_nothing_but_runs(team, send):
    passed = {route[1] for route in WRITES if send(team.dev, *route).status_code != 401}
    assert passed == {"/agents/me/runs", "/heartbeat-runs/<run>/resume"}


def test_schema_and_its_page_need_nothing_from_outside(db):
    schema = Client().get("/api/openapi.json").json()
    assert sum(map(len, schema["paths"].values())) == len(ROUTES)
    assets = re.findall(r'(?:src|href)="(.*?)"', Client().get("/api/docs").content.decode())
    assert assets and {Client().get(asset).status_code for asset in assets} == {200}
