"""What claim-next hands out, and what it holds back."""

from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import A_MOMENT_AGO, ok, refused, stage


def claimed(run, **options):
    issue = ok(run.claim_next(**options))
    return issue and issue["id"]


def test_reviews_then_abandoned_work_then_todo_by_priority(team):
    mine = {"assigneeAgentId": team.qa.id}
    low, own = team.issue(priority="low", **mine), team.issue(**mine)
    pooled, urgent = team.issue(assigneeAgentId=None), team.issue(priority="critical", assigneeAgentId=None)
    abandoned = team.issue(priority="low", **mine)
    team.qa.take(abandoned).lapse()
    review, urgent_review = team.review(priority="low"), team.review(priority="high")
    run = team.qa.run()
    assert [claimed(run) for _ in range(8)] == [urgent_review, review, abandoned, urgent, own, pooled, low, None]
    assert (team.read(review)["status"], team.read(review)["checkoutRunId"]) == ("in_review", run.id)


def test_what_is_not_ready_or_not_its_own_is_held_back(team):
    others = team.issue(assigneeAgentId=team.qa.id)
    for status in "backlog", "blocked", "done", "cancelled":
        team.issue(status=status)
    team.issue(blockedByIssueIds=[others])
    team.issue(assigneeAgentId=None, assigneeUserId=team.admin.id)
    team.dev.take(team.issue())
    ok(team.admin.edit(team.review(), assigneeAgentId=team.dev.id))
    assert team.dev.run().claim_next().status_code == 204


def test_agent_is_never_handed_work_that_needs_it_as_a_reviewer(team):
    other = team.bot()
    team.issue(stage(team.qa), assigneeAgentId=None)
    team.issue(stage(team.admin), stage(team.qa, other, approvalsNeeded=2), assigneeAgentId=team.qa.id)
    last_one_left = team.issue(stage(team.qa, other), assigneeAgentId=None)
    ok(other.take(last_one_left).release(last_one_left))
    assert claimed(team.qa.run()) is None
    can_spare_it = team.issue(stage(team.qa, other), assigneeAgentId=None)
    assert claimed(team.qa.run()) == can_spare_it


def test_drifted_participant_is_handed_its_review(team):
    issue, outsider = team.review(), team.bot()
    ok(team.admin.edit(issue, assigneeAgentId=outsider.id))
    outsider.take(issue)
    assert claimed(team.qa.run()) == issue


def test_unconfirmed_recovery_does_not_hide_the_work_behind_it(team):
    careful = team.bot(on_lost_run="confirm")
    careful.take(team.issue(assigneeAgentId=careful.id)).lapse()
    behind = team.issue(assigneeAgentId=careful.id)
    assert claimed(careful.run()) == behind


def test_only_a_live_run_claims_and_asking_renews_its_lease(team):
    run = team.dev.run(leaseSeconds=30)
    before = run.row.lease_expires_at
    reply = run.claim_next(waitSeconds=5)
    assert run.row.lease_expires_at > before
    assert reply.wait.retry == 10
    run.lapse()
    assert refused(run.claim_next()) == "run_not_live"
    assert (refused(team.admin.post("/agents/me/claim-next")), refused(team.dev.post("/agents/me/claim-next"))) == (
        "forbidden",
        "run_token_required",
    )


def attempt(bot, issue, then):
    """One counted claim that ends as `then` says. Returns how long the issue then waits."""
    run = bot.run()
    assert claimed(run, maxAttempts=3, backoffSeconds=60) == issue
    then(run)
    assert claimed(bot.run()) is None
    sweep()
    waiting = Issue.objects.filter(id=issue, retry_at__isnull=False)
    seconds = [(row.retry_at - row.updated_at).total_seconds() for row in waiting]
    waiting.update(retry_at=A_MOMENT_AGO)
    sweep()
    return seconds


def test_work_that_keeps_failing_backs_off_and_then_goes_to_a_person(team):
    issue = team.issue()
    assert attempt(team.dev, issue, lambda run: ok(run.finish("failed"))) == [60]
    assert attempt(team.dev, issue, lambda run: ok(run.release(issue))) == [120]
    attempt(team.dev, issue, lambda run: run.lapse())
    handed = team.read(issue)
    assert (handed["status"], handed["assigneeUserId"], handed["attempts"]) == ("blocked", team.admin.id, 0)
    assert "issue.handed_to_person" in team.actions(issue)


def test_review_that_is_never_decided_is_escalated(team):
    issue = team.review()
    for _ in range(3):
        attempt(team.qa, issue, lambda run: ok(run.finish()))
    assert team.state(issue)["escalated"]


def test_moving_the_issue_ends_the_count(team):
    issue = team.issue(stage(team.qa))
    run = team.dev.run()
    assert ok(run.claim_next(maxAttempts=1))["attempts"] == 1
    assert ok(run.submit(issue))["attempts"] == 0
    assert claimed(team.qa.run()) == issue
