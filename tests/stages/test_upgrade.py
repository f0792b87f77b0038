"""Reviews and work that were under way in the first release."""

import pytest

from reviews.actions.sweep import sweep
from reviews.models import Blocker
from tests.cast import ok, refused, stage
from tests.migrating import migrate_again

pytestmark = pytest.mark.slow


def stored_approvals_stand_and_can_be_withdrawn(team):
    first, second, third = team.member(), team.member(), team.member()
    issue = team.review(stage(first), stage(second, third, approvalsNeeded=2), revision="one")
    void = ok(first.approve(issue))["id"]
    ok(team.admin.edit(issue, revision="two"))
    standing = [ok(voter.approve(issue, openingId=team.state(issue)["openingId"]))["id"] for voter in (first, second)]

    yield

    assert team.state(issue)["standingDecisionIds"] == standing
    assert refused(first.withdraw(issue, void)) == "status_mismatch"
    ok(second.withdraw(issue, standing[1]))
    ok(third.approve(issue))
    assert team.read(issue)["status"] == "in_review"
    ok(second.approve(issue))
    assert team.read(issue)["status"] == "done"


def person_who_had_set_the_revision_cannot_stand_in(team):
    member, bystander = team.member(), team.member()
    issue = team.review(stage(team.bot()))
    ok(member.edit(issue, revision="mine"))

    yield

    assert refused(member.approve(issue)) == "self_review"
    ok(bystander.approve(issue))


def stored_documents_are_told_from_notes(team):
    reviewer, issue = team.member(), team.issue(stage(team.member()))
    run = team.dev.take(issue)
    plan = ok(run.write_document(issue, "plan"))
    ok(run.submit(issue))
    notes = ok(reviewer.write_document(issue, "notes"))

    yield

    ok(reviewer.write_document(issue, "notes", body="More", baseRevisionId=notes["latestRevisionId"]))
    assert "issue.review_restarted" not in team.actions(issue)
    ok(reviewer.write_document(issue, "plan", body="Other", baseRevisionId=plan["latestRevisionId"]))
    assert "issue.review_restarted" in team.actions(issue)


def work_that_waited_unseen_is_found(team):
    failing, lost = team.bot(), team.bot(on_lost_run="confirm")
    handed, uncertain = team.issue(assigneeAgentId=failing.id), team.issue(assigneeAgentId=lost.id)
    failing.fail()
    lost.take(uncertain).lapse()
    sweep()
    blocker, stranded = team.issue(), team.issue(status="blocked")
    ok(team.admin.submit(blocker))
    Blocker.objects.create(issue_id=stranded, blocked_by_id=blocker)
    resting = team.issue(status="backlog")

    yield

    sweep()
    assert team.wait(handed) == ("attempts_exhausted", team.admin.id)
    assert ok(team.admin.retry(handed))["assigneeAgentId"] == failing.id
    assert refused(lost.run().checkout(uncertain)) == "needs_recovery"
    assert [team.wait(each)[0] for each in (uncertain, stranded, resting)] == ["recovery", "offered", "backlog"]


def test_reviews_go_on_after_the_upgrade(team):
    """Each story is set up, and goes on from its `yield` after the one migration that they share."""
    stories = [
        stored_approvals_stand_and_can_be_withdrawn(team),
        person_who_had_set_the_revision_cannot_stand_in(team),
        stored_documents_are_told_from_notes(team),
        work_that_waited_unseen_is_found(team),
    ]
    for story in stories:
        next(story)
    migrate_again("0009")
    for story in stories:
        assert next(story, "ended") == "ended"
