"""Forms that were opened before a login in another tab."""

import pytest
from django.test import Client

from reviews.models import Issue
from tests.desk.visitors import at
from tests.people.support import PASSWORD, Stranger, with_password

TEXT = 'First line\r\n\r\n<b>"second"</b> line'


@pytest.fixture
def browser():
    return Stranger(enforce_csrf_checks=True, HTTP_ORIGIN="http://testserver")


def test_a_second_login_tab_goes_on_or_asks_again(team, browser):
    name, other = (with_password(member).person.username for member in (team.admin, team.member()))
    tab = browser.open(at("agent"))
    browser.log_in(name)
    assert tab.send(username=name, password=PASSWORD).url == at("agent")
    assert tab.send(username=name, password=PASSWORD, next="//evil.example.com/").url == "/admin/"
    asked = tab.send(username=other, password=PASSWORD)
    assert f"You have logged in as {name} in another tab" in asked and PASSWORD not in asked.html
    again = asked.send(password=PASSWORD)
    assert again.url == at("agent") and other in again


def test_a_stale_form_is_kept_and_can_be_sent_again(team, browser):
    name = with_password(team.admin).person.username
    browser.log_in(name)
    form, password = browser.open(at("issue", "add")), browser.open(at("person", team.admin.id, "email"))
    del browser.client.cookies["csrftoken"]
    stale = form.send(title="Kept", description=TEXT)
    assert (
        stale.status == 403 and '<b>"second"</b> line' in stale and "<b>" not in stale.html and not Issue.objects.all()
    )
    stale.send()
    assert Issue.objects.get().title == "Kept"
    asked = password.send(email="new@example.com", current=PASSWORD)
    assert PASSWORD not in asked.html and "Saved" in asked.send(current=PASSWORD)


def test_another_sites_form_is_not_offered(team, browser):
    browser.log_in(with_password(team.admin).person.username)
    for origin in "https://evil.example.com", "null":
        browser.client.defaults["HTTP_ORIGIN"] = origin
        page = browser.post(at("company", team.company.id, "invite"), role="admin", email="mallory@example.com")
        assert page.status == 403 and "did not come from this site" in page and not page.forms
    assert Client(enforce_csrf_checks=True).post("/api/health").status_code in (403, 405)
