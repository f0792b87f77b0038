"""Editing, comparing, cascades and what the desk says of them, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.cascades.support import statuses
from tests.cast import ok, stage
from tests.desk import test_browser
from tests.desk.test_browser import PHONE, press
from tests.desk.test_change import diff_of, report
from tests.desk.test_comparing import write
from tests.desk.visitors import at

pytestmark = pytest.mark.slow

browser, team, visit = test_browser.browser, test_browser.team, test_browser.visit


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).click()


def expect_warning(page, text):
    expect(page.locator(".notice.wait[role=status]:visible")).to_contain_text(text)
    expect(page.locator(".notice.good")).to_have_count(0)


def test_taking_a_review_from_an_agent(team, visit):
    run, spare = team.qa.take(issue := team.review()), team.bot("Spare")
    page = visit(team.admin, at("issue", issue))
    press(page, "Force-release")
    expect(page.locator(".notice.split")).to_contain_text("can still decide this stage")
    follow(page, "Cancel run")
    press(page, "Cancel run")
    expect(page.get_by_text("can still decide")).to_have_count(0)
    assert run.row.status == "cancelled"

    page.get_by_label("Assignee").select_option(f"agent:{spare.id}")
    press(page, "Reassign")
    expect_warning(page, "The review has not moved")
    press(page, "Hand on the review")
    assert team.pinned(issue) == spare.id

    page.get_by_label("Your comment").fill("LGTM")
    press(page, "Comment")
    expect_warning(page, "This comment decided nothing")


def test_editing_while_others_edit_and_decide(team, visit):
    issue = team.review(stage(team.qa), stage(team.admin), description="At first")
    page = visit(team.admin, at("issue", issue, "change"))
    expect(page.get_by_label("Status").locator("option")).to_have_text(["In review", "Cancelled"])
    page.get_by_label("Description").fill("Mine")
    page.get_by_label("Comment").fill("/approve")
    ok(team.member().edit(issue, description="Theirs", title="Their title"))
    ok(team.qa.run().approve(issue))
    press(page, "Save")
    expect(page.locator(".conflict pre")).to_have_text("Theirs")
    expect(page.get_by_label("Description")).to_have_value("Mine")
    page.get_by_label("Description").fill("Theirs and mine")
    press(page, "Save")
    expect_warning(page, "Saved. The verdict in your comment did not count")
    row = team.row(issue)
    assert (row.title, row.description, team.decisions(issue)) == ("Their title", "Theirs and mine", ["approved"])


def test_cancelling_and_restoring_what_was_shown(team, visit):
    root = team.review(stage(team.qa), stage(team.admin))
    ok(team.qa.run().approve(root))
    page = visit(team.admin, at("issue", root, "cancel"))
    team.dev.take(late := team.issue(parentId=root, title="Filed since"))
    press(page, "Cancel subtree")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    expect(page.locator("#affected li").last).to_contain_text("In progress becomes Cancelled")
    assert statuses(team, [root, late]) == ["in_review", "in_progress"]
    press(page, "Cancel subtree")
    follow(page, "Restore subtree")
    expect(page.locator("#affected li")).to_contain_text(["It loses 1 approval", "Cancelled becomes Todo"])
    press(page, "Restore subtree")
    assert statuses(team, [root, late]) == ["in_review", "todo"]


def test_reading_a_third_round_on_a_phone(team, visit):
    issue = team.issue(stage(team.qa), stage(team.admin))
    for number, reviewer in enumerate([team.admin, team.qa.run(), None], 1):
        run = team.dev.take(issue)
        for key in "abcdef"[: 1 if number == 3 else None]:
            write(run, issue, f"Round {number} of {key}", key)
        ok(run.submit(issue, revision=f"r{number}", comment=f"Summary {number}"))
        report(team, issue, diff_of("a.txt", ["base"], [f"r{number}"]), f"r{number}")
        if reviewer:
            ok(reviewer.reject(issue))
    ok(team.qa.run().approve(issue, comment="The review"))
    for number in range(21):
        team.issue(parentId=issue, title=f"Child {number + 1}")
    page = visit(team.admin, at("issue", issue), **PHONE)
    approve = page.get_by_role("button", name="Approve").bounding_box()["y"]
    assert all(page.get_by_text(text, exact=True).bounding_box()["y"] < approve for text in ("Summary 3", "The review"))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    expect(page.locator(".document .diff > *")).to_contain_text(["Round 1 of a", "Round 3 of a", "Round 1 of f"])
    follow(page, "Next children")
    expect(page.locator("#children li")).to_contain_text(["Child 21"])

    follow(page, "Show what changed")
    expect(page.locator(".diff > *")).to_have_text(["Round 1 of b", "Round 2 of b"])
    page.get_by_label("From").fill("2")
    page.get_by_label("To", exact=True).fill("1")
    press(page, "Compare")
    expect(page.locator(".diff ins")).to_have_text("Round 1 of b")

    page.goto(at("issue", issue))
    page.get_by_text("Compare two revisions").click()
    page.locator("[name=since]").select_option("r1")
    page.locator(".compare [name=revision]").select_option("r2")
    press(page, "Compare")
    expect(page.locator(".code :is(.removed, .added) code")).to_have_text(["r1", "r2"])
