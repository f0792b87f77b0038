"""Handing the pinned seat to somebody else."""

from datetime import timedelta

import pytest
from django.db.models.functions import Now

from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import A_MOMENT_AGO, ok, outcome, overlapping, refused, stage


def escalate(issue):
    Issue.objects.filter(id=issue).update(deadline_at=A_MOMENT_AGO)
    sweep()


def test_hung_review_goes_to_an_agent_that_was_not_listed(team):
    issue, spare = team.review(), team.bot()
    hung, policy = team.qa.take(issue), team.read(issue)["executionPolicy"]
    handed = ok(team.admin.delegate(issue, spare, comment=f"{team.qa.link} hangs"))
    assert (handed["assigneeAgentId"], handed["checkoutRunId"], handed["executionPolicy"]) == (spare.id, None, policy)
    assert spare.inbox()[issue]["wakeReasons"] == ["execution_review_requested"]
    assert "issue.delegated" in team.actions(issue)

    assert refused(hung.approve(issue)) == "not_a_decider"
    run = spare.run()
    assert ok(run.claim_next())["id"] == issue
    assert ok(run.approve(issue))["grounds"] == "participant"
    assert team.read(issue)["status"] == "done"


def test_delegate_keeps_the_seat_in_the_next_round(team):
    issue, spare = team.review(), team.bot()
    ok(team.admin.delegate(issue, spare))
    ok(spare.take(issue).reject(issue))
    ok(team.dev.run().submit(issue))
    assert team.pinned(issue) == spare.id


def test_seat_returns_from_a_delegate_who_took_over_the_work(team):
    issue, spare = team.review(), team.bot()
    ok(team.admin.delegate(issue, spare))
    ok(spare.take(issue).reject(issue))
    ok(team.admin.edit(issue, assigneeAgentId=spare.id))
    ok(spare.run().submit(issue))
    assert team.pinned(issue) == team.qa.id


def test_seat_can_be_given_back(team):
    issue, spare = team.review(), team.bot()
    ok(team.admin.delegate(issue, spare))
    ok(team.admin.delegate(issue, team.qa))
    assert refused(spare.run().approve(issue)) == "not_a_decider"
    ok(team.qa.take(issue).approve(issue))


def test_pinned_person_hands_on_and_cannot_then_stand_in(team):
    person = team.member()
    issue = team.review(stage(person))
    ok(person.delegate(issue, team.qa))
    assert refused(person.approve(issue)) == "not_a_decider"
    assert issue not in person.inbox()


def test_nobody_else_hands_a_review_on(team):
    issue, spare = team.review(), team.bot()
    callers = team.member(), team.qa.take(issue), team.dev.run()
    assert {refused(caller.delegate(issue, spare)) for caller in callers} == {"forbidden"}


def test_seat_goes_only_to_someone_who_can_fill_it(team):
    voter, listed = team.member(), team.member()
    issue = team.review(stage(team.qa, voter, listed, approvalsNeeded=3))
    ok(voter.approve(issue))
    unfit = {
        team.dev: "self_review",
        voter: "already_decided",
        listed: "no_eligible_participant",
        team.bot(status="paused"): "no_eligible_participant",
        team.member("viewer"): "not_found",
        team.qa: "invalid_request",
    }
    assert {each: refused(team.admin.delegate(issue, each)) for each in unfit} == unfit


@pytest.mark.parametrize("both", [True, False])
def test_exactly_one_delegate_is_named(team, both):
    names = {"agentId": team.bot().id, "userId": team.admin.id} if both else {}
    assert refused(team.admin.post(f"/issues/{team.review()}/delegate", **names)) == "invalid_request"


def test_there_must_be_a_pending_stage(team):
    assert refused(team.admin.delegate(team.issue(), team.qa)) == "status_mismatch"


def test_escalated_review_goes_back_to_its_agent_with_a_new_deadline(team):
    issue = team.review(stage(team.qa, team.bot(), approvalsNeeded=2, deadlineSeconds=3600))
    Issue.objects.filter(id=issue).update(opened_at=Now() - timedelta(hours=2))
    escalate(issue)
    ok(team.admin.delegate(issue, team.qa))
    sweep()
    assert (team.pinned(issue), team.state(issue)["escalated"]) == (team.qa.id, False)
    ok(team.qa.take(issue).approve(issue))
    assert team.read(issue)["status"] == "in_review"


def test_escalated_review_goes_to_a_new_agent_in_the_seat_that_stalled(team):
    person, spare = team.member(), team.bot()
    issue = team.review(stage(team.qa, person, approvalsNeeded=2))
    escalate(issue)
    ok(team.admin.delegate(issue, spare))
    ok(spare.take(issue).approve(issue))
    assert team.pinned(issue) == person.id
    assert refused(team.qa.run().approve(issue)) == "not_a_decider"


def test_escalated_review_stays_escalated_with_another_person(team):
    issue, person = team.review(stage(team.qa, team.bot(), approvalsNeeded=2)), team.member()
    escalate(issue)
    assert ok(team.admin.delegate(issue, person))["executionState"]["escalated"]
    ok(person.approve(issue))
    assert team.read(issue)["status"] == "done"


@pytest.mark.parametrize("delegates_first", [True, False])
def test_late_vote_and_delegation_do_not_both_succeed(racing_team, delegates_first):
    team = racing_team
    issue, spare = team.review(stage(team.qa), stage(team.bot())), team.bot()
    slow = team.qa.take(issue)
    calls = [lambda: team.admin.delegate(issue, spare), lambda: slow.approve(issue)]
    results = [outcome(each) for each in overlapping(*(calls if delegates_first else calls[::-1]))]
    assert results == ["ok", "not_a_decider" if delegates_first else "stage_changed"]
