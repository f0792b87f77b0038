"""Finding things, and keeping what was typed, in real Chromium."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from reviews.models import Issue, Membership
from reviews.queries import queue
from tests.cast import Team, ok, stage
from tests.desk import test_browser
from tests.desk.test_browser import PASSWORD, PHONE, log_in, press
from tests.desk.visitors import at
from tests.factories import MembershipFactory

pytestmark = pytest.mark.slow
browser, team, visit = test_browser.browser, test_browser.team, test_browser.visit


def follow(within, name):
    within.get_by_role("link", name=name).first.click()


def expire():
    Session.objects.all().delete()


def colleague_of(team):
    member = team.member()
    member.person.set_password(PASSWORD)
    member.person.save()
    return member


def test_the_menu_and_the_board_on_a_phone(team, visit):
    for _ in range(16):
        team.issue()
    team.review(stage(team.admin, type="approval"), title="W" * 200)
    page = visit(team.admin, **PHONE)
    page.get_by_text("Menu").click()
    follow(page, "Set-up")
    follow(page, "Webhook sources")
    expect(page).to_have_url(at("webhooksource"))
    page.get_by_text("Menu").click()
    follow(page, "Board")
    follow(page.get_by_label("Columns"), "Approval 1")
    expect(page.locator("#approval li")).to_be_in_viewport()
    expect(page.locator("#approval li")).to_contain_text(f"{team.admin.person.username} (you)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    team.review(title="Just in")
    page.clock.fast_forward(11_000)
    expect(page.locator("#review li")).to_contain_text("Qa")
    follow(page, "See all 16")
    expect(page.locator("tbody tr")).to_have_count(16)


def test_searching_filtering_and_following_links_in_two_companies(team, visit):
    second = Team()
    MembershipFactory(company=second.company, user=team.admin.person)
    for _ in range(queue.SHOWN + 1):
        second.issue(assigneeAgentId=None, assigneeUserId=team.admin.id)
    run = team.dev.take(team.issue(title="Read UTF-8 names"))
    ok(team.admin.post(f"/agents/{team.dev.id}/pause"))
    page = visit(team.admin)
    follow(page.locator("#assigned"), "See all")
    expect(page.locator("tbody tr")).to_have_count(queue.SHOWN + 1)
    page.goto(at("issue"))
    page.get_by_label("Assignee").select_option(label="Any agent")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.goto(at("issue"))
    page.get_by_role("searchbox").fill("UTF-8")
    press(page, "Search")
    expect(page.locator("tbody tr")).to_contain_text("Read UTF-8 names")
    page.goto(at("run", run.id))
    expect(page.locator("#why-stopped")).to_contain_text("paused its agent")
    follow(page, "Read UTF-8 names")


def test_a_new_issue_and_its_stages_outlive_the_login_and_are_kept_until_taken(team, visit):
    page = visit(team.admin, at("issue", "add"))
    page.get_by_label("Title").fill("A long thought")
    page.get_by_label("Description").fill("Two\nlines")
    page.get_by_label("Priority").select_option("high")
    page.get_by_label("Parent").fill("NONE-1")
    page.get_by_role("button", name="Add a stage").click()
    page.locator(".chips").get_by_text("Qa (agent)").click()
    press(page, "File an issue")
    page.get_by_label("Parent").fill("")  # which it was refused for
    expire()
    press(page, "File an issue")
    log_in(page, team.admin)
    expect(page.get_by_text("Your unsent text is back")).to_be_visible()
    press(page, "File an issue")
    issue = team.read(Issue.objects.get().id)
    assert (issue["title"], issue["description"], issue["priority"]) == ("A long thought", "Two\nlines", "high")
    assert issue["executionPolicy"]["stages"][0]["participants"][0]["agentId"] == team.qa.id
    page.goto(at("issue", "add"))
    expect(page.get_by_label("Title")).to_be_empty()

    # A draft is never put over somebody else's edit.
    page.goto(at("issue", issue["id"], "change"))
    page.get_by_label("Description").fill("Mine")
    ok(team.member().edit(issue["id"], description="Theirs"))
    page.reload()
    page.get_by_label("Title").fill("Also mine")
    page.reload()
    expect(page.get_by_label("Description")).to_have_value("Theirs")
    expect(page.get_by_label("What you wrote")).to_have_value("Mine")
    page.get_by_text("Discard it").click()
    page.reload()
    expect(page.locator(".draft")).to_have_count(0)


def test_an_answer_and_a_finding_outlive_the_login(team, visit):
    issue = team.issue(revision="r1")
    run, diff = team.dev.take(issue), "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1 @@\n+first = 1\n"
    ok(run.send("PUT", f"/issues/{issue}/changes/r1", {"paths": ["a.py"], "diff": diff}))
    ok(run.ask(issue))
    page = visit(team.admin, at("issue", issue))
    page.get_by_text("first =").click()
    page.get_by_label("Your finding").fill("A poor name")
    page.get_by_label("Your answer").fill("To even")
    expire()
    press(page, "Answer")
    log_in(page, team.admin)
    expect(page.get_by_label("Your answer")).to_have_value("To even")
    expect(page.get_by_label("What you wrote")).to_have_value("A poor name")
    page.get_by_text("first =").click()
    expect(page.get_by_label("Your finding")).to_have_value("A poor name")
    press(page, "Add the finding")
    expect(page.get_by_label("What you wrote")).to_have_count(0)
    expect(page.get_by_label("Your answer")).to_have_value("To even")


def test_nobody_else_gets_an_unsent_reason(team, visit):
    url, colleague = at("issue", team.review()), colleague_of(team)
    page = visit(team.admin, url)
    reason, other_tab = page.get_by_label("Your comment"), page.context.new_page()
    other_tab.goto(url)
    for tab in (page, other_tab):
        tab.get_by_label("Your comment").fill("Private")
    press(page, "Log out")
    for tab in (page, other_tab):
        expect(tab.get_by_role("heading", name="Log in")).to_be_visible()
        assert "Private" not in tab.evaluate("JSON.stringify(sessionStorage)")
    log_in(page, colleague)
    page.go_back()
    page.go_back()
    expect(page).to_have_url(url)
    expect(reason).to_be_empty()

    # Nor after a login that merely expired, in this tab or in one that stayed open.
    other_tab.goto(url)
    for tab in (page, other_tab):
        tab.get_by_label("Your comment").fill("Private")
    expire()
    press(page, "Comment")
    log_in(page, team.admin)
    expect(reason).to_be_empty()
    other_tab.clock.fast_forward(6_000)
    expect(other_tab).to_have_url("/admin/")
    for tab in (page, other_tab):
        tab.wait_for_load_state()
        assert "Private" not in tab.evaluate("JSON.stringify(sessionStorage)")


def test_a_page_says_why_it_is_out_of_date(team, visit):
    issue = team.review()
    page = visit(team.admin)
    notices = page.locator("#trouble :visible:is(p)")
    page.context.set_offline(True)
    page.clock.fast_forward(6_000)
    expect(notices).to_have_text(["This page cannot reach Baton, so it may be out of date."])
    page.context.set_offline(False)
    expire()
    page.clock.fast_forward(61_000)
    expect(notices).to_contain_text(["Your login has expired"])
    expect(page.locator("#offline")).to_be_hidden()
    follow(page, "log in again")
    log_in(page, team.admin)
    expect(page.locator("#waiting")).to_be_visible()

    # A login in another tab serves this one too.
    page.goto(at("issue", issue))
    page.get_by_label("Your comment").fill("Still mine")
    expire()
    page.clock.fast_forward(6_000)
    expect(notices).to_have_count(1)
    (other_tab := page.context.new_page()).goto("/admin/")
    log_in(other_tab, team.admin)
    page.clock.fast_forward(6_000)
    expect(notices).to_have_count(0)
    press(page, "Comment")
    expect(page.locator(".timeline")).to_contain_text("Still mine")
    Membership.objects.filter(user=team.admin.person).delete()
    page.clock.fast_forward(6_000)
    expect(notices).to_contain_text(["no longer open to you"])
