"""An approval can be taken back, and a person who gave one can still object."""

import pytest
from django.db import IntegrityError, transaction

from reviews.actions.sweep import sweep
from reviews.models import Decision, Membership, Withdrawal
from tests.cast import FENCE, ok, outcome, overlapping, refused, stage

PULL_REQUEST = "https://forge.example.com/a/b/pull/1"


def vote(voter, issue):
    return ok(voter.approve(issue))["id"]


def test_withdrawn_approval_does_not_fill_the_quorum(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    approval = vote(first, issue)
    withdrawal = ok(first.withdraw(issue, approval, comment="I missed a case"))
    assert issue in first.inbox()

    vote(second, issue)
    assert (team.read(issue)["status"], team.pinned(issue)) == ("in_review", first.id)
    vote(first, issue)
    assert team.read(issue)["status"] == "done"
    assert team.decisions(issue, "withdrawal") == [withdrawal, None, None]
    assert team.state(issue)["standingDecisionIds"] == team.decisions(issue, "id")[1:]


def test_passed_stage_opens_again_and_other_votes_stand(team):
    first, second, third, fourth = (team.member() for _ in range(4))
    issue = team.review(stage(first, second, approvalsNeeded=2), stage(third, fourth, approvalsNeeded=2))
    approval = vote(first, issue)
    vote(second, issue), vote(third, issue)
    shown_to_fourth = team.state(issue)["openingId"]

    ok(first.withdraw(issue, approval))
    assert (team.state(issue)["currentStageIndex"], team.pinned(issue)) == (0, first.id)
    assert refused(fourth.approve(issue, openingId=shown_to_fourth)) == "stage_changed"
    assert refused(second.approve(issue, openingId=team.state(issue)["openingId"])) == "already_decided"

    vote(first, issue)
    assert team.pinned(issue) == fourth.id
    vote(fourth, issue)
    assert team.read(issue)["status"] == "done"


def test_override_goes_with_a_vote_that_it_may_have_relied_on(team):
    first, second, last = team.member(), team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2), stage(last))
    approval = vote(first, issue)
    ok(team.admin.approve(issue, override=True))
    ok(first.withdraw(issue, approval))
    assert (team.state(issue)["currentStageIndex"], team.state(issue)["standingDecisionIds"]) == (0, [])


def test_withdrawal_between_rounds_is_not_forgotten(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first), stage(second))
    approval = vote(first, issue)
    ok(second.reject(issue))
    ok(first.withdraw(issue, approval))
    assert ok(team.dev.run().submit(issue))["executionState"]["currentStageIndex"] == 0


def test_approval_from_an_earlier_submission_can_be_withdrawn(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first), stage(second))
    approval = vote(first, issue)
    ok(second.reject(issue))
    ok(team.dev.run().submit(issue))
    ok(first.withdraw(issue, approval))
    assert team.pinned(issue) == first.id


def test_only_the_voter_or_an_admin_withdraws(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    approval = vote(first, issue)
    assert refused(second.withdraw(issue, approval)) == refused(team.dev.run().withdraw(issue, approval)) == "forbidden"
    assert refused(first.withdraw(team.review(), approval)) == refused(first.withdraw(issue, "x")) == "not_found"
    assert ok(team.admin.withdraw(issue, approval))["actorUserId"] == team.admin.id


def test_only_an_approval_that_stands_is_withdrawn(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    twice = vote(first, issue)
    ok(first.withdraw(issue, twice))
    lapsed = vote(first, issue)
    ok(team.dev.run().edit(issue, revision="two"))
    objection = ok(first.reject(issue))["id"]
    assert {refused(first.withdraw(issue, id)) for id in (twice, lapsed, objection)} == {"status_mismatch"}


def test_hold_does_not_keep_an_approval_standing(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first), stage(second))
    approval = vote(first, issue)
    ok(team.admin.post(f"/issues/{issue}/tree-holds", mode="pause"))
    ok(first.withdraw(issue, approval))
    assert team.pinned(issue) == first.id


def test_withdrawal_leaves_the_decision_and_cannot_be_undone(team):
    person = team.member()
    issue = team.review(stage(person), stage(team.qa))
    ok(person.withdraw(issue, vote(person, issue)))
    assert team.decisions(issue) == ["approved"]
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        Withdrawal.objects.filter(decision__issue=issue).delete()


def test_agent_must_withdraw_before_it_objects(team):
    issue = team.review(stage(team.qa, team.member(), approvalsNeeded=2))
    run = team.qa.take(issue)
    approval = vote(run, issue)
    assert refused(team.qa.run().reject(issue)) == "already_decided"
    ok(run.withdraw(issue, approval))
    ok(run.reject(issue))
    assert team.read(issue)["status"] == "in_progress"


def test_run_that_reopened_a_stage_may_decide_it_and_its_late_sibling_may_not(team):
    issue = team.review(stage(team.qa), stage(team.admin))
    late = team.qa.take(issue)
    ok(late.release(issue))
    run = team.qa.take(issue)
    ok(run.withdraw(issue, vote(run, issue)))
    assert refused(late.approve(issue)) == "stage_changed"
    ok(run.reject(issue))


def test_sibling_of_the_holder_is_fenced_from_withdrawing(team):
    issue = team.review(stage(team.qa), stage(team.qa))
    first = team.qa.take(issue)
    approval = vote(first, issue)
    team.qa.take(issue)
    assert refused(first.withdraw(issue, approval)) == FENCE


def test_person_who_approved_can_object(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    vote(first, issue)
    ok(first.reject(issue))
    assert (team.read(issue)["status"], team.state(issue)["standingDecisionIds"]) == ("in_progress", [])
    assert [bool(each) for each in team.decisions(issue, "withdrawal")] == [True, False]


@pytest.mark.parametrize("names", ["nothing", "the pending opening", "the opening that they approved"])
def test_person_objects_after_their_stage_has_passed(team, names):
    first, second = team.member(), team.member()
    issue = team.review(stage(first), stage(second))
    approved = ok(first.approve(issue))["openingId"]
    opening = {"the pending opening": team.state(issue)["openingId"], "the opening that they approved": approved}
    assert ok(first.reject(issue, openingId=opening.get(names)))["openingId"] == approved
    assert (team.read(issue)["status"], team.read(issue)["assigneeAgentId"]) == ("in_progress", team.dev.id)
    assert ok(team.dev.run().submit(issue))["executionState"]["currentStageIndex"] == 0


@pytest.mark.parametrize("names", ["the pending opening", "the opening that they approved"])
def test_objection_is_stored_in_the_opening_that_it_names_when_the_stage_has_opened_again(team, names):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2), stage(team.qa))
    approved = ok(first.approve(issue))["openingId"]
    ok(second.withdraw(issue, vote(second, issue)))
    pending = team.state(issue)["openingId"]
    assert pending != approved
    named = pending if names == "the pending opening" else approved
    assert ok(first.reject(issue, openingId=named))["openingId"] == named
    assert (team.read(issue)["status"], team.state(issue)["standingDecisionIds"]) == ("in_progress", [])
    assert not team.row(issue).openings.filter(closed_at=None).exists()


def test_objection_in_a_later_stage_takes_back_the_earlier_approval(team):
    person = team.member()
    issue = team.review(stage(person), stage(person))
    vote(person, issue)
    ok(person.edit(issue, status="in_progress", comment="It drops a row"))
    assert (team.state(issue)["currentStageIndex"], team.state(issue)["completedStageIds"]) == (1, [])


def test_stand_in_objects_from_the_seat_that_they_filled(team):
    person, listed = team.member(), team.member()
    issue = team.review(stage(team.qa, listed, approvalsNeeded=2))
    vote(person, issue)
    assert ok(person.reject(issue))["seatId"] == team.qa.id


def test_objection_to_an_earlier_revision_is_stale(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2), revision="one")
    old = team.state(issue)["openingId"]
    ok(team.dev.run().edit(issue, revision="two"))
    vote(first, issue)
    assert refused(first.reject(issue, openingId=old)) == "stage_changed"
    assert refused(first.reject(issue, revision="one")) == "stale_revision"


def test_votes_of_a_stage_that_sent_the_work_back_lapse(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    vote(first, issue)
    ok(second.reject(issue))
    ok(team.dev.run().submit(issue))
    vote(second, issue)
    assert team.read(issue)["status"] == "in_review"


def test_done_is_final_without_a_pull_request(team):
    person = team.member()
    issue = team.review(stage(person))
    approval = vote(person, issue)
    assert refused(person.withdraw(issue, approval)) == "status_mismatch"
    assert refused(person.reject(issue)) == "stage_changed"
    assert (team.state(issue)["status"], team.read(issue)["flag"]) == ("completed", None)


@pytest.fixture
def unmerged(team):
    """A done issue with a pull request, its approver and its responsible person."""
    person, responsible = team.member(), team.member()
    issue = team.review(stage(person), responsibleUserId=responsible.id)
    ok(team.admin.post(f"/issues/{issue}/links", url=PULL_REQUEST))
    return issue, person, responsible, vote(person, issue)


@pytest.mark.parametrize(("cause", "review_status"), [("withdrawn", "idle"), ("objected", "changes_requested")])
def test_second_thoughts_after_done_reach_the_responsible_person(team, unmerged, cause, review_status):
    issue, person, responsible, approval = unmerged
    ok(person.withdraw(issue, approval) if cause == "withdrawn" else person.reject(issue))
    assert (team.read(issue)["status"], team.state(issue)["status"]) == ("done", review_status)
    assert responsible.inbox()[issue]["flag"]["cause"] == cause

    ok(responsible.edit(issue, status="todo"))
    assert issue not in responsible.inbox()


def test_dismissing_a_flag_restores_no_approval(team, unmerged):
    issue, person, responsible, approval = unmerged
    ok(person.withdraw(issue, approval))
    assert refused(person.send("DELETE", f"/issues/{issue}/flag")) == "forbidden"
    dismissed = ok(responsible.send("DELETE", f"/issues/{issue}/flag"))
    assert (dismissed["flag"], dismissed["executionState"]["status"]) == (None, "idle")


def test_flag_moves_on_when_its_person_leaves(team, unmerged):
    issue, person, responsible, approval = unmerged
    ok(person.withdraw(issue, approval))
    Membership.objects.filter(user=responsible.id).delete()
    sweep()
    assert issue in team.admin.inbox()


@pytest.mark.parametrize("withdraws_first", [True, False])
def test_withdrawal_and_the_last_vote_cannot_both_succeed_and_finish(racing_team, withdraws_first):
    team = racing_team
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    approval = vote(first, issue)
    calls = [lambda: first.withdraw(issue, approval), lambda: second.approve(issue)]
    results = [outcome(each) for each in overlapping(*(calls if withdraws_first else calls[::-1]))]
    expected = (["ok", "ok"], "in_review") if withdraws_first else (["ok", "status_mismatch"], "done")
    assert (results, team.read(issue)["status"]) == expected


def test_database_refuses_a_second_vote_beside_one_that_stands(team):
    first, second = team.member(), team.member()
    issue = team.review(stage(first, second, approvalsNeeded=2))
    ok(first.withdraw(issue, vote(first, issue)))
    copy = Decision.objects.get(id=vote(first, issue))
    copy.id, copy._state.adding = None, True
    with pytest.raises(IntegrityError, match="one_"), transaction.atomic():
        copy.save()
