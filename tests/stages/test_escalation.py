"""A stage that nobody can decide goes to a person."""

from datetime import timedelta

import pytest

from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import A_MOMENT_AGO, ok, refused, stage


def pause(team, bot):
    ok(team.admin.post(f"/agents/{bot.id}/pause"))
    sweep()


def miss_deadline(issue):
    Issue.objects.filter(id=issue).update(deadline_at=A_MOMENT_AGO)
    sweep()


def bounce(team, issue, reviewer, **resubmission):
    ok(reviewer.reject(issue))
    ok(team.dev.run().submit(issue, **resubmission))


def test_paused_participants_are_passed_over_at_opening_and_mid_stage(team):
    second, third = team.bot(), team.bot()
    pause(team, team.qa)
    issue = team.review(stage(team.qa, second, third))
    assert team.pinned(issue) == second.id
    second.take(issue)
    pause(team, second)
    assert (team.pinned(issue), team.read(issue)["checkoutRunId"]) == (third.id, None)
    pause(team, third)
    assert (team.pinned(issue), team.state(issue)["escalated"]) == (team.admin.id, True)
    assert "issue.escalated" in team.actions(issue)
    assert issue in team.admin.inbox()


def test_approval_is_kept_when_nobody_is_left_for_the_next_seat_or_stage(team):
    gone = team.bot()
    pause(team, gone)
    for stages in [stage(team.qa), stage(gone)], [stage(team.qa, gone, approvalsNeeded=2)]:
        issue = team.review(*stages)
        ok(team.qa.run().approve(issue))
        assert (team.decisions(issue), team.pinned(issue)) == (["approved"], team.admin.id)


@pytest.mark.parametrize("leaves", ["PATCH", "DELETE"])
def test_person_who_can_no_longer_decide_is_passed_over(team, leaves):
    person = team.member()
    issue = team.review(stage(person, team.qa))
    ok(team.admin.send(leaves, f"{team.url}/members/{person.id}", {"role": "viewer"} if leaves == "PATCH" else None))
    sweep()
    assert team.pinned(issue) == team.qa.id


def test_default_deadline_is_a_day_and_for_agents_only(team):
    for_agent, stated = team.row(team.review()), team.row(team.review(stage(team.admin, deadlineSeconds=90)))
    assert for_agent.deadline_at - for_agent.opened_at == timedelta(hours=24)
    assert stated.deadline_at - stated.opened_at == timedelta(seconds=90)
    assert team.row(team.review(stage(team.admin))).deadline_at is None


def test_after_the_deadline_only_the_responsible_person_decides_and_settles_the_stage(team):
    responsible, other = team.member(), team.bot()
    issue = team.review(stage(team.qa, other, approvalsNeeded=2), responsibleUserId=responsible.id)
    holder = team.qa.take(issue)
    sweep()
    assert team.pinned(issue) == team.qa.id
    miss_deadline(issue)
    assert (team.pinned(issue), team.read(issue)["checkoutRunId"]) == (responsible.id, None)
    for too_late in holder, other.run(), team.member():
        assert refused(too_late.approve(issue)) == "not_a_decider"
    assert ok(responsible.approve(issue))["grounds"] == "participant"
    assert team.read(issue)["status"] == "done"


def test_escalation_avoids_an_author_if_there_is_a_choice(team):
    issue = team.issue(stage(team.qa))
    ok(team.admin.submit(issue))
    other_admin = team.member("admin")
    miss_deadline(issue)
    assert team.pinned(issue) == other_admin.id


def test_with_no_choice_it_goes_to_an_admin_who_can_override(team):
    responsible = team.member()
    issue = team.issue(stage(team.qa), assigneeAgentId=None, assigneeUserId=responsible.id)
    ok(responsible.edit(issue, status="in_progress"))
    ok(team.admin.edit(issue, responsibleUserId=responsible.id, status="done"))
    miss_deadline(issue)
    assert team.pinned(issue) == team.admin.id
    assert refused(team.admin.approve(issue)) == "self_review"
    ok(team.admin.approve(issue, override=True))


def test_neither_a_new_revision_nor_a_reassignment_hands_the_stage_back(team):
    second = team.bot()
    issue = team.review(stage(team.qa), stage(second))
    ok(team.qa.run().approve(issue))
    miss_deadline(issue)
    ok(team.admin.edit(issue, assigneeAgentId=second.id))
    assert team.pinned(issue) == team.admin.id
    ok(team.dev.run().edit(issue, revision="b"))
    ok(team.qa.take(issue).approve(issue))
    assert (team.pinned(issue), team.state(issue)["escalated"]) == (team.admin.id, True)


def test_only_an_admin_or_the_person_pinned_hands_an_escalated_stage_on(team):
    issue, person = team.review(), team.member()
    miss_deadline(issue)
    ok(person.edit(issue, assigneeUserId=person.id))
    assert team.pinned(issue) == team.admin.id
    colleague = team.member()
    ok(team.admin.edit(issue, assigneeUserId=colleague.id))
    assert team.pinned(issue) == colleague.id


@pytest.mark.parametrize(("cap", "rounds"), [(None, 3), (1, 1), (4, 4)])
def test_round_cap_escalates_instead_of_returning(team, cap, rounds):
    issue = team.review(stage(team.qa))
    ok(team.admin.edit(issue, executionPolicy={"stages": [stage(team.qa)], "maxReviewRounds": cap}))
    for _ in range(rounds - 1):
        bounce(team, issue, team.qa.run())
    ok(team.qa.run().reject(issue))
    assert (team.read(issue)["status"], team.pinned(issue)) == ("in_review", team.admin.id)
    assert team.decisions(issue) == ["changes_requested"] * rounds


def test_persons_request_ends_the_escalation_and_the_count(team):
    issue = team.review()
    bounce(team, issue, team.qa.run())
    miss_deadline(issue)
    bounce(team, issue, team.admin)
    assert (team.pinned(issue), team.state(issue)["changesRequestedCount"]) == (team.qa.id, 0)


def test_passing_the_stage_that_objected_ends_the_count(team):
    issue = team.review(stage(team.qa), stage(team.bot()))
    bounce(team, issue, team.qa.run())
    ok(team.qa.run().approve(issue))
    assert team.state(issue)["changesRequestedCount"] == 0


@pytest.mark.parametrize("shape", ["two_stages", "one_quorum"])
def test_approvals_in_between_do_not_hide_a_loop(team, shape):
    critic = team.bot()
    stages = [stage(team.qa), stage(critic)] if shape == "two_stages" else [stage(team.qa, critic, approvalsNeeded=2)]
    issue = team.review(*stages)
    for revision in "bc":
        ok(team.qa.run().approve(issue))
        bounce(team, issue, critic.run(), revision=revision)
    ok(team.qa.run().approve(issue))
    ok(critic.run().reject(issue))
    assert team.state(issue)["escalated"]


def test_escalated_stage_is_brought_up_again_each_day(team):
    issue = team.review()
    miss_deadline(issue)
    miss_deadline(issue)
    sweep()
    assert team.actions(issue)[-2:] == ["issue.escalated", "issue.review_overdue"]
    assert team.state(issue)["deadlineAt"]
