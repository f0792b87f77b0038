"""These walk every registered model and every form, so a new one is covered by being added."""

from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test import Client

from reviews.models import ApiKey, Company, Decision, Event, Issue, Membership, Person
from tests.cast import Team
from tests.desk.visitors import Visitor, at
from tracker.admin.site import site

PASSWORD = "a long enough password"


def every_row(team):
    """One row of each model, with the addresses of its page and its forms."""
    for model, page in site._registry.items():
        rows = page.visible(team.admin.actor)
        row = rows.filter(status="in_review").first() if model is Issue else rows.first()
        assert row, model
        name = model._meta.model_name
        yield model, at(name, row.pk), [at(name, row.pk, action) for action in page.action_forms]


def every_list():
    return [at(model._meta.model_name) for model in site._registry]


@contextmanager
def nothing_written():
    verbs = set()

    def note(execute, sql, *rest):
        verbs.add(sql.split()[0])
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        yield
    assert "SELECT" in verbs and not verbs & {"INSERT", "UPDATE", "DELETE"}


def test_every_page_opens_for_an_admin_and_needs_a_login(busy, admin):
    urls = [url for _, page, forms in every_row(busy) for url in (page, *forms)]
    urls = [url for url in urls if not url.endswith(("/reset/", "/deactivate/"))]  # nobody does these to themselves
    with nothing_written():
        for url in ("/admin/", "/admin/count/", "/admin/charts/", *every_list(), *urls):
            page = admin.open(url)
            assert page.status == 200, url
            assert "default-src 'none'" in page.response["Content-Security-Policy"]
            assert Client().get(url)["Location"].startswith("/admin/login/"), url


@pytest.mark.parametrize("is_instance_admin", [False, True])
def test_nobody_sees_the_work_of_another_company(busy, is_instance_admin):
    other = Team()
    stranger = other.member("admin", is_staff=True, is_superuser=is_instance_admin)
    stranger.person.user_permissions.set(Permission.objects.all())
    visitor = Visitor(stranger)
    managed = (Company, Membership, Person) if is_instance_admin else ()
    for model, page, forms in every_row(busy):
        if model not in managed and not (model is ApiKey and is_instance_admin):
            for url in (page, *forms):
                assert visitor.open(url).status == visitor.post(url, do="comment", text="Hi").status == 404, url
    for url in ("/admin/", *every_list(), at("issue", "add")):
        for query in ("", f"?company={busy.company.id}"):
            text = visitor.open(url + query).text
            assert not any(word in text for word in (f"{busy.company.issue_prefix}-", "Builder", "Team chat")), url
            assert is_instance_admin or busy.admin.person.username not in text.split(), url
    for url in (at("issue", Issue.objects.first().id, "news"), "/admin/autocomplete/", "/admin/r/1/1/"):
        assert visitor.open(url).status == 404
    assert visitor.open(at("company", busy.company.id, "policy")).status == (403 if is_instance_admin else 404)


def test_a_viewer_changes_nothing(busy, admin):
    viewer = Visitor(busy.member("viewer"))
    forms = [url for _, _, urls in every_row(busy) for url in urls]
    forms += [f"{url}add/" for url in every_list()]
    filled = {url: page.forms[-1]["fields"] for url in forms if (page := admin.open(url)).status == 200}
    issue = at("issue", Issue.objects.filter(status="in_review", lock__run__isnull=False).first().id)
    page = viewer.open(issue)
    assert "A viewer changes nothing" in page and len(page.buttons) == 7 and not any(page.buttons.values())
    with nothing_written():
        for url, fields in filled.items():
            assert viewer.post(url, **fields | {"name": "Changed", "title": "Changed"}).status in (403, 404), url
        for button in page.buttons:
            assert page.send(do=button, text="Let me").status == 403, button
    assert len(filled) > 25


def test_history_cannot_be_edited_and_nothing_deleted_by_a_stock_view(busy):
    root = Visitor(busy.member("admin", is_superuser=True, is_staff=True))
    with nothing_written():
        for model, page, forms in every_row(busy):
            if f"{page}delete/" not in forms:
                assert root.post(f"{page}delete/", post="yes").status == 404
            root.post(at(model._meta.model_name), action="delete_selected", _selected_action=page.split("/")[-2])
            if model in (Decision, Event):
                assert root.post(f"{page}change/").status == root.post(at(model._meta.model_name, "add")).status == 404


def test_odd_addresses_are_never_an_error(busy, admin):
    queries = [
        "q=%00",
        "p=-1&o=9.x&all=1&_facets=1&_to_field=x&_popup=1",
        "p=99999999&q=%ff'\"%5C(",
        "company=1&status=x",
    ]
    for url in every_list():
        for query in queries:
            assert admin.open(f"{url}?{query}").status in (200, 400), (url, query)
        for reference in ("%00", "x", "9" * 30, "%C2%B2", uuid4()):
            assert admin.open(f"{url}{reference}/").status in (400, 404), (url, reference)
    issue = at("issue", Issue.objects.filter(hold=None).earliest("number").id)
    for url in (f"{issue}?before={'9' * 40}", f"{issue}?before=x", f"{issue}news/?seen=x", f"{issue}change/?next=//x"):
        page = admin.open(url)
        assert page.status == 200 and 'href="//x' not in page.html


def test_a_list_takes_no_lookup_from_its_address(team, admin):
    for start in ("md5", "nothing"):
        assert "1 to 1 of 1" in admin.open(f"{at('person')}?password__startswith={start}")


def test_odd_input_in_any_field_is_never_an_error(busy):
    root = Visitor(busy.member("admin", is_superuser=True))
    forms = [url for _, _, urls in every_row(busy) for url in urls if not url.endswith(("delete/", "remove/"))]
    forms += [f"{url}add/?company={busy.company.id}" for url in every_list()]
    for url in forms:
        if (page := root.open(url)).status == 200:
            for odd in ("a\0b", "9" * 3_000) if "/add/" in url else ["a\0b"]:
                assert page.send(**dict.fromkeys(page.forms[-1]["fields"], odd)).status < 500, url


@pytest.fixture
def log_in(team):
    member = team.member("viewer")
    member.person.set_password(PASSWORD)
    member.person.save()
    usual = {"username": member.person.username, "password": PASSWORD}
    return lambda address="127.0.0.1", **given: Client().post("/admin/login/", usual | given, REMOTE_ADDR=address)


def test_logins_are_rate_limited(log_in, settings):
    assert log_in().status_code == 302
    for _ in range(settings.AXES_FAILURE_LIMIT):
        log_in(password="wrong")
    refused = log_in()
    assert refused.status_code == 429 and b"Wait 5 min" in refused.content
    assert log_in(address="127.0.0.2").status_code == 302


@pytest.mark.parametrize("given", [{"username": "x" * 300}, {"username": "\0"}, {"password": "no", "next": "\0"}])
def test_odd_logins_are_refused(log_in, given):
    assert log_in(**given).status_code in (200, 400)
