"""Claiming a review, and drift between the pin and the assignee."""

import pytest

from reviews.issues.transaction import writing
from reviews.locks import ownership
from reviews.models import Issue
from reviews.refusals import Refusal
from tests.cast import ok, refused, stage


@pytest.fixture
def drift(team):
    """A review pinned to `qa`, and the agent outside the stage that it is assigned to."""
    issue, outsider = team.review(), team.bot()
    ok(team.admin.edit(issue, assigneeAgentId=outsider.id))
    assert team.pinned(issue) == team.qa.id
    return issue, outsider


def test_drifted_participant_takes_the_lock_and_nothing_else(team, drift):
    issue, _ = drift
    before, run = team.read(issue), team.qa.run()
    after = ok(run.checkout(issue))
    changed = {field for field in after if after[field] != before[field]}
    assert changed == {"checkoutRunId", "executionRunId", "executionLockedAt", "lockEpoch", "updatedAt", "waitingFor"}
    assert refused(run.edit(issue, title="Mine")) == refused(run.write_document(issue)) == "forbidden"


def test_siblings_of_a_drifted_participant_are_kept_apart_by_the_claim(team, drift):
    issue, _ = drift
    holder, sibling = team.qa.take(issue), team.qa.run()
    for reply in sibling.checkout(issue), sibling.approve(issue), sibling.say(issue, "/lgtm"), sibling.release(issue):
        assert refused(reply) == "issue_locked"
    ok(holder.approve(issue))


def test_pinned_participant_displaces_a_holder_who_may_not_decide(team, drift):
    issue, outsider = drift
    displaced, run = outsider.take(issue), team.qa.run()
    assert ok(run.checkout(issue))["checkoutRunId"] == run.id
    assert refused(displaced.checkout(issue)) == "issue_locked"


def test_pinned_participant_does_not_displace_a_holder_who_may_decide(team, drift):
    issue, outsider = drift
    ok(team.admin.say(issue, f"{outsider.link} may stand in"))
    outsider.take(issue)
    assert refused(team.qa.run().checkout(issue)) == "issue_locked"


def test_only_the_pinned_participant_or_the_assignee_claims_a_review(team):
    listed = team.bot()
    issue = team.review(stage(team.qa, listed))
    for bot in listed, team.bot(), team.dev:
        assert refused(bot.run().checkout(issue)) == "issue_locked"


@pytest.mark.parametrize("moved", ["pin", "stage"])
def test_update_itself_asserts_the_pin_and_the_stage(team, drift, moved):
    issue, outsider = drift
    elsewhere = {"pin": {"pinned_agent": outsider.agent}, "stage": {"opening": team.row(team.review()).opening}}
    with pytest.raises(Refusal, match="reserved"), writing(team.qa.run().actor, team.row(issue)) as write:  # noqa: PT012
        Issue.objects.filter(id=issue).update(**elsewhere[moved])
        ownership.claim(write)


def test_release_of_a_review_frees_the_lock_and_nothing_else(team):
    issue = team.review()
    before = team.read(issue)
    holder = team.qa.take(issue)
    assert refused(team.bot().run().release(issue)) == "issue_locked"
    after = ok(holder.release(issue))
    assert {field for field in after if after[field] != before[field]} == {"lockEpoch", "updatedAt", "waitingFor"}
    assert refused(team.bot().run().release(issue)) == "forbidden"


def test_reassigning_to_a_listed_participant_moves_the_pin_and_frees_the_lock(team):
    other = team.bot()
    issue = team.review(stage(team.qa, other))
    team.qa.take(issue)
    assert ok(team.member().edit(issue, assigneeAgentId=other.id))["checkoutRunId"] is None
    assert team.pinned(issue) == other.id


def test_pin_does_not_move_to_someone_who_has_voted(team):
    other = team.bot()
    issue = team.review(stage(team.qa, other, approvalsNeeded=2))
    ok(other.run().approve(issue))
    ok(team.admin.edit(issue, assigneeAgentId=other.id))
    assert team.pinned(issue) == team.qa.id
