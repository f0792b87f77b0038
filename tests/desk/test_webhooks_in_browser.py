"""Looking after webhooks, in real Chromium."""

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.cast import race
from tests.desk.test_browser import PHONE, browser, press, team, visit  # noqa: F401
from tests.desk.visitors import at
from tests.webhooks.receiver import Receiver
from tests.webhooks.test_sender_names import say
from tests.webhooks.wiring import Source, run_jobs

pytestmark = pytest.mark.slow


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).click()


def work():
    """On a thread of its own, since Playwright has an event loop on this one."""
    race(run_jobs)


def test_a_receiver_is_added_fails_is_mended_and_a_sender_is_mapped(team, visit, settings):  # noqa: F811
    settings.BATON_ALLOWED_OUTBOUND_HOSTS = ["127.0.0.1"]
    with Receiver(*50 * [404]) as wrong, Receiver(*50 * [503]) as right:
        page = visit(team.admin, at("subscription", "add"), **PHONE)
        page.get_by_label("Name", exact=True).fill("Deploys")
        page.get_by_label("Receiver's address").fill(wrong.url)
        page.locator("summary", has_text="Issues").click()
        page.get_by_label("issue.created").check()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        press(page, "Add a subscription")
        old_secret = page.locator("output").inner_text()

        team.review()
        work()
        page.goto("/admin/")
        expect(page.locator("#failures")).to_contain_text("1 will be tried again. The receiver answered 404.")
        follow(page, "To Deploys")
        follow(page, "Edit")
        expect(page.get_by_label("issue.created")).to_be_checked()
        page.get_by_label("Receiver's address").fill(right.url)
        press(page, "Save")
        expect(page.get_by_text("What waited is being sent to the new address.")).to_be_visible()
        work()
        assert right.calls

        subscription = page.url
        follow(page, "Rotate secret")
        press(page, "Rotate secret")
        new_secret = page.locator("output").inner_text()
        right.statuses.clear()
        page.goto(subscription)
        follow(page, "Send now")
        press(page, "Send now")
        work()
    assert old_secret != new_secret
    for secret in (old_secret, new_secret):
        assert Webhook(secret).verify(right.calls[-1].body, dict(right.calls[-1].headers))["type"] == "issue.created"
    page.goto("/admin/")
    expect(page.locator("#failures")).to_contain_text("No webhook has failed.")

    [delivery] = race(lambda: say(Source(team, issue=team.review()), "mira"))
    page.goto(at("incomingdelivery", delivery.id))
    expect(page.get_by_text(f"mira ({delivery.sender})")).to_be_visible()
    follow(page, "Map this sender")
    expect(page.get_by_label("Login name")).to_have_value("mira")
    page.get_by_label("Acts as").select_option(f"user:{team.admin.id}")
    press(page, "Map a sender")
    page.goto(at("forgeidentity"))
    expect(page.get_by_role("link", name=f"mira ({delivery.sender})")).to_be_visible()
