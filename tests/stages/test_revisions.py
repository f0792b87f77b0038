"""Approvals belong to a revision."""

import pytest

from tests.cast import ok, refused, stage


@pytest.fixture
def second(team):
    return team.bot()


@pytest.fixture
def issue(team, second):
    """At revision `a`, past `qa`'s stage and pending in `second`'s."""
    issue = team.review(stage(team.qa), stage(second), revision="a")
    ok(team.qa.run().approve(issue))
    return issue


@pytest.mark.parametrize(
    ("sent", "index"), [({}, 1), ({"revision": None}, 1), ({"revision": "a"}, 1), ({"revision": "b"}, 0)]
)
def test_resubmission_resumes_unless_the_revision_is_new(team, second, issue, sent, index):
    ok(second.run().reject(issue))
    assert ok(team.dev.run().submit(issue, **sent))["executionState"]["currentStageIndex"] == index


def test_revision_set_before_resubmitting_counts_as_new(team, second, issue):
    ok(second.run().reject(issue))
    run = team.dev.run()
    ok(run.edit(issue, revision="b"))
    assert ok(run.submit(issue))["executionState"]["completedStageIds"] == []


def test_new_revision_restarts_a_pending_review(team, second, issue):
    reader, opening = second.take(issue), team.state(issue)["openingId"]
    restarted = ok(team.dev.run().edit(issue, revision="b"))
    assert (restarted["checkoutRunId"], restarted["executionState"]["currentStageIndex"]) == (None, 0)
    assert refused(reader.approve(issue)) == refused(team.admin.approve(issue, openingId=opening)) == "stage_changed"
    assert refused(team.qa.run().approve(issue, revision="a")) == "stale_revision"
    assert ok(team.qa.run().approve(issue, revision="b"))["revision"] == "b"


def test_retry_does_not_approve_the_revision_that_came_after(team):
    issue, run = team.review(stage(team.qa), stage(team.bot()), revision="a"), team.qa.run()
    ok(run.approve(issue))
    ok(team.dev.run().edit(issue, revision="b"))
    assert refused(run.approve(issue)) == "already_decided"


def test_same_revision_again_changes_nothing(team, issue):
    before = team.read(issue)
    assert ok(team.dev.run().edit(issue, revision="a"))["changes"] == {}
    assert team.read(issue) == before


def test_reviewer_names_a_revision_but_never_sets_one(team, second, issue):
    run = second.run()
    assert refused(run.edit(issue, revision="b")) == "forbidden"
    assert refused(run.edit(issue, status="done", comment="Fine", revision="b")) == "stale_revision"
    assert ok(run.edit(issue, status="done", comment="Fine", revision="a"))["status"] == "done"


@pytest.mark.parametrize(
    ("quorum", "status", "told"), [(1, "done", "the issue is done"), (2, "in_review", "The stage needs more")]
)
def test_verdict_sent_with_a_new_revision_counts_in_the_restarted_stage(team, quorum, status, told):
    issue = team.review(stage(team.admin, team.qa, approvalsNeeded=quorum), revision="a")
    reply = ok(team.admin.edit(issue, revision="b", comment="/approve"))
    assert (reply["status"], team.decisions(issue, "revision")) == (status, ["b"])
    assert told in reply["comment"]["verdict"]["reason"]
    assert team.pinned(issue) == (team.qa.id if quorum == 2 else None)
