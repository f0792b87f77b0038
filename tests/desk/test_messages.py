"""The desk says what happened, and shows in green only what went as asked and still counts."""

import pytest

from tests.cast import ok, stage
from tests.desk.visitors import Visitor, at


def test_reassigning_under_review_leads_to_handing_on(team, admin):
    issue, spare = team.review(), team.bot("Spare")
    form = admin.open(at("issue", issue)).send(do="reassign", assignee=f"agent:{spare.id}")
    assert "The review has not moved: it waits for Qa" in form.warning and "reassigned" not in form
    assert "Waiting for Spare" in form.send()


def test_a_member_is_told_who_can_hand_on(team):
    issue, spare, member = team.review(), team.bot(), Visitor(team.member())
    page = member.open(at("issue", issue, "change")).send(assignee=f"agent:{spare.id}")
    assert "or an admin, may hand it on" in page.warning and "Waiting for Qa" in page


def test_a_reassignment_says_whether_it_changed_anything(team, admin):
    page = admin.open(at("issue", team.issue()))
    assert "was Dev already" in page.send(do="reassign").warning
    page = page.send(do="reassign", assignee=f"agent:{team.qa.id}")
    assert "reassigned to Qa" in page and not page.warning


@pytest.mark.parametrize("in_review", [True, False])
def test_a_released_run_is_shown_while_it_can_still_move_the_issue(team, admin, in_review):
    issue = team.review() if in_review else team.issue()
    run = (team.qa if in_review else team.dev).take(issue)
    page = admin.open(at("issue", issue)).send(do="force_release")
    assert "has not been stopped" in page.warning and at("run", run.id, "cancel") in page.html
    assert f"is still live, and can still {'decide' if in_review else 'take the issue again'}" in page
    ok(run.approve(issue) if in_review else run.submit(issue))
    assert "is still live" not in admin.open(at("issue", issue))


@pytest.mark.parametrize(("text", "counts"), [("/approve", True), ("LGTM", False), ("/approve cancel", False)])
def test_a_verdict_is_green_only_if_it_counted(team, admin, text, counts):
    page = admin.open(at("issue", issue := team.review())).send(do="comment", text=text)
    assert bool(team.decisions(issue)) == counts == (not page.warning)


def test_an_authors_verdict_is_not_green(team, admin):
    ok(team.admin.submit(issue := team.issue(stage(team.qa), assigneeAgentId=None)))
    assert "Stored as a plain comment" in admin.open(at("issue", issue)).send(do="comment", text="/approve").warning


def test_an_edit_says_what_else_came_of_it(team, admin):
    issue = team.issue(stage(team.qa), stage(team.member()))
    assert "in review, not done" in admin.open(at("issue", issue, "change")).send(status="done").warning
    ok(team.qa.run().approve(issue))
    assert 'li class="lapsed"' not in admin.open(at("issue", issue)).html
    assert not admin.open(at("issue", issue, "change")).send(labels="small").warning
    assert "did not count" in admin.open(at("issue", issue, "change")).send(comment="LGTM").warning
    page = admin.open(at("issue", issue, "change")).send(revision="second")
    assert "started again, with no approvals" in page.warning and "Qa approved (no longer counts)" in page
    assert 'li class="approved"' not in page.html
    page = admin.open(at("issue", issue, "policy")).send(**{"stage-0-ORDER": 3})
    assert "keeps the stages that it began with" in page.warning


def test_a_stage_whose_approval_was_withdrawn_after_done_is_not_green(team, admin):
    issue = team.review(stage(team.qa), stage(team.admin))
    ok(team.admin.post(f"/issues/{issue}/links", url="https://forge.example.com/a/b/pull/1"))
    ok(team.qa.run().approve(issue))
    page = admin.open(at("issue", issue)).send(do="approve", text="Fine").send(do="comment", text="/approve cancel")
    assert [step.state for step in page.response.context["steps"]] == ["passed", "no_longer_passed"]


def test_the_list_of_decisions_marks_an_approval_that_no_longer_counts(team):
    issue = team.review(stage(team.qa), stage(team.admin))
    approval = ok(team.qa.run().approve(issue))["id"]
    client = Visitor(team.admin).client
    assert b"no longer counts" not in client.get("/admin/reviews/decision/").content
    ok(team.admin.withdraw(issue, approval))
    assert b"no longer counts" in client.get("/admin/reviews/decision/").content
