"""Wakes, and the inbox that shows them."""

from reviews.models import CheckoutLock, Run
from tests.cast import ok, refused, stage


def reasons(bot, issue):
    return bot.inbox()[issue]["wakeReasons"]


def test_assignment_wakes_but_starts_no_run_and_takes_no_lock(team):
    issue = team.issue(status="backlog")
    assert team.dev.inbox() == {}
    ok(team.admin.edit(issue, status="todo"))
    assert reasons(team.dev, issue) == ["issue_assigned"]
    assert not Run.objects.exists() and CheckoutLock.objects.get().run_id is None


def test_review_and_changes_wake_each_side_in_turn(team):
    issue = team.review()
    assert (reasons(team.qa, issue), team.dev.inbox()) == (["execution_review_requested"], {})
    assert team.qa.get("/agents/me/inbox-lite")[0]["executionState"] == team.state(issue)
    decision = ok(team.member().reject(issue))
    assert (reasons(team.dev, issue), team.qa.inbox()) == (["execution_changes_requested"], {})
    assert team.dev.inbox()[issue]["wakeCommentId"] == decision["commentId"]
    ok(team.dev.run().submit(issue))
    assert reasons(team.qa, issue) == ["execution_review_requested"]


def test_wakes_merge_per_agent_and_issue_until_it_answers(team):
    issue = team.issue()
    ok(team.admin.say(issue, "@Dev have a look"))
    latest = ok(team.admin.say(issue, f"{team.dev.link} again"))
    (row,) = team.dev.get("/agents/me/inbox-lite")
    assert (row["wakeReasons"], row["wakeCommentId"]) == (["issue_assigned", "issue_comment_mentioned"], latest["id"])
    run = team.dev.take(issue)
    assert (reasons(team.dev, issue), team.dev.inbox()[issue]["activeRun"]["id"]) == ([], run.id)


def test_mention_brings_anothers_issue_into_the_inbox_until_answered_or_dismissed(team):
    issue, run = team.issue(), team.qa.run()
    for answer in lambda: run.say(issue, "Seen"), lambda: run.send("DELETE", f"/issues/{issue}/wakes"):
        ok(team.admin.edit(issue, comment="@qa what do you think?", status="cancelled"))
        assert reasons(team.qa, issue) == ["issue_comment_mentioned"]
        ok(answer())
        assert team.qa.inbox() == {}


def test_own_act_wakes_nobody(team):
    run = team.dev.run()
    issue = team.issue(by=run)
    ok(run.say(issue, f"@Dev note to self, {team.dev.link}"))
    ok(run.submit(team.issue(parentId=issue)))
    assert reasons(team.dev, issue) == []


def test_last_blocker_and_last_child_wake_the_assignee(team):
    parent = team.issue(assigneeAgentId=team.qa.id)
    first, second = team.issue(parentId=parent), team.issue(parentId=parent)
    waiting = team.issue(assigneeAgentId=team.qa.id, blockedByIssueIds=[first, second])
    ok(team.admin.submit(first))
    assert reasons(team.qa, parent) == reasons(team.qa, waiting) == ["issue_assigned"]
    assert team.qa.inbox()[waiting]["unresolvedBlockerIssueIds"] == [second]
    ok(team.admin.submit(second))
    assert reasons(team.qa, parent)[-1] == "issue_children_completed"
    assert (reasons(team.qa, waiting)[-1], team.qa.inbox()[waiting]["dependencyReady"]) == (
        "issue_blockers_resolved",
        True,
    )


def test_inbox_puts_reviews_first_and_includes_a_drifted_one(team):
    todo, started = team.issue(assigneeAgentId=team.qa.id, priority="critical"), team.issue(assigneeAgentId=team.qa.id)
    team.qa.take(started)
    review = team.review(stage(team.qa), priority="low")
    ok(team.admin.edit(review, assigneeAgentId=team.bot().id))
    assert list(team.qa.inbox()) == [review, started, todo]
    assert [row["id"] for row in team.qa.get("/me/inbox?limit=2")] == [review, started]
    assert refused(team.admin.send("GET", "/agents/me/inbox-lite")) == "forbidden"


def test_person_can_point_an_agent_at_an_issue(team):
    issue = team.issue()
    assert team.admin.post(f"/agents/{team.qa.id}/wakeup", payload={"issueId": issue}).status_code == 202
    assert reasons(team.qa, issue) == ["on_demand"]


def test_work_sent_back_to_another_agent_wakes_that_one_and_not_the_submitter(team):
    issue, other = team.review(), team.bot()
    ok(team.admin.edit(issue, status="in_progress", assigneeAgentId=other.id, comment="Take this over"))
    assert reasons(other, issue) == ["issue_assigned"]
    assert not team.dev.agent.wakes.exists()
