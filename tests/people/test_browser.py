"""People and agents come and go, in real Chromium. Single sign-on is tried against a real Gitea."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from tests.cast import ok, refused, stage
from tests.desk.test_browser import browser, log_in, press, team, visit  # noqa: F401
from tests.desk.visitors import at
from tests.people.support import NEW, send_mail
from tests.webhooks import gitea

pytestmark = pytest.mark.slow
needs_gitea = pytest.mark.skipif(
    not (shutil.which("gitea") or os.environ.get("BATON_REQUIRE_GITEA")), reason="gitea is not on PATH"
)


@pytest.fixture
def stranger(browser, live_server, settings):  # noqa: F811
    settings.BATON_PUBLIC_URL = live_server.url
    with browser.new_context(base_url=live_server.url) as context:
        yield context.new_page()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose_password(page, button):
    page.get_by_label("New password", exact=True).fill(NEW)
    page.get_by_label("New password, again").fill(NEW)
    press(page, button)


def invite(page):
    page.goto(at("membership"))
    follow(page, "Invite someone")
    press(page, "Invite someone")
    return page.get_by_label("Invitation link").inner_text()


def says(page, text):
    expect(page.locator("main")).to_contain_text(text)


def test_a_colleague_joins_forgets_their_password_and_leaves(team, visit, stranger, outbox):  # noqa: F811
    admin, ada = visit(team.admin), stranger
    ada.goto(invite(admin))
    ada.get_by_label("Username").fill("ada")
    ada.get_by_label("E-mail address").fill("ada@example.com")
    choose_password(ada, "Make my login")
    says(ada, "You are now in")

    press(ada, "Log out")
    follow(ada, "Forgot your password?")
    ada.get_by_label("Username or e-mail address").fill("ada")
    press(ada, "Mail me a link")
    send_mail()
    ada.goto(outbox[0].body.split()[-1])
    choose_password(ada, "Set password")
    says(ada, "The password is changed")

    member = at("membership", team.company.memberships.get(user__username="ada").id)
    admin.goto(member)
    follow(admin, "Make a reset link")
    press(admin, "Make a reset link")
    link = admin.get_by_label("Reset link").inner_text()
    admin.goto(member)
    follow(admin, "Remove member")
    press(admin, "Remove member")
    says(admin, "Their login is deactivated")
    ada.goto(at("apikey"))
    expect(ada.get_by_role("heading", name="Log in")).to_be_visible()
    ada.goto(link)
    says(ada, "no longer valid")

    root = visit(team.member(is_superuser=True), at("membership", "add"))
    root.get_by_label("Username").fill("ada")
    root.get_by_label("Password", exact=True).fill(NEW)
    press(root, "Add a member")
    says(root, "The login ada is deactivated")


def test_retiring_an_agent_and_a_second_login_tab(team, visit):  # noqa: F811
    heir, issue = ok(team.admin.post(f"{team.url}/agents", name="Dev")), team.review()
    ok(team.admin.send("PATCH", team.url, {"defaultExecutionPolicy": {"stages": [stage(team.qa)]}}))
    team.bot("Idle", status="paused")
    key = ok(team.admin.post("/agents/qa/keys"))
    page = visit(team.admin, at("agent", team.qa.id))
    says(page, "Fix the cache"), says(page, key["prefix"])
    follow(page, "Retire agent")
    says(page, "Stage 1 of the default policy"), says(page, "Idle (agent, paused)")
    page.get_by_label("Successor").select_option(label="Dev (agent, dev-2)")

    page.context.clear_cookies()
    first, second = page.context.new_page(), page.context.new_page()
    first.goto("/admin/"), second.goto(at("issue"))
    log_in(first, team.admin), log_in(second, team.admin)
    expect(second.get_by_role("heading", name="Issues")).to_be_visible()
    page.evaluate("document.querySelector('main [name=csrfmiddlewaretoken]').value = 'a'.repeat(64)")  # however soon
    press(page, "Retire agent")
    press(page, f"Send it again, as {team.admin.person}")
    says(page, "Qa is retired")
    assert team.pinned(issue) == heir["id"] and refused(team.qa.send("GET", "/me")) == "unauthenticated"


@needs_gitea
def test_single_sign_on_with_gitea(team, visit, stranger, settings, live_server):  # noqa: F811
    with gitea.Gitea() as forge:
        callback = {"redirect_uris": [f"{live_server.url}/account/sso/callback/"], "confidential_client": True}
        client = forge.accounts["author"].call("POST", "/user/applications/oauth2", name="Baton", **callback)
        settings.BATON_OIDC_ISSUER, settings.BATON_OIDC_NAME = forge.url, "Gitea"
        settings.BATON_OIDC_CLIENT_ID, settings.BATON_OIDC_CLIENT_SECRET = client["client_id"], client["client_secret"]
        team.member(username="author", email="author@example.com")

        page = stranger
        page.goto("/admin/")
        page.get_by_role("button", name="Log in with Gitea").click()
        page.locator("#user_name").fill("author")
        page.locator("#password").fill(gitea.PASSWORD)
        page.get_by_role("button", name="Sign In").click()
        page.get_by_role("button", name="Authorize Application").click()
        says(page, "No login here belongs to that account")

        page.goto(invite(visit(team.admin)))
        page.get_by_role("button", name="Join with Gitea").click()
        says(page, f"You are now in {team.company}, as author-2")
        press(page, "Log out")
        page.goto(at("agent"))
        page.get_by_role("button", name="Log in with Gitea").click()
        expect(page.get_by_role("heading", name="Agents")).to_be_visible()
