"""From submission to done, and back."""

import pytest
from django.db import IntegrityError, transaction

from reviews.models import Decision, Event, Issue
from tests.cast import ok, refused, stage


@pytest.mark.parametrize("status", ["done", "in_review"])
def test_submission_pins_and_assigns_the_first_participant_who_is_no_author(team, status):
    issue = team.issue(stage(team.dev, team.qa))
    submitted = ok(team.dev.take(issue).edit(issue, status=status, reviewRequest={"instructions": "Mind the index"}))
    state = submitted["executionState"]
    assert (submitted["status"], submitted["assigneeAgentId"]) == ("in_review", team.qa.id)
    assert (state["status"], state["currentStageIndex"], state["escalated"]) == ("pending", 0, False)
    assert (state["currentParticipant"]["agentId"], state["returnAssignee"]["agentId"]) == (team.qa.id, team.dev.id)
    assert state["currentStageId"] == submitted["executionPolicy"]["stages"][0]["id"]
    assert state["reviewRequest"] == {"instructions": "Mind the index"}


def test_without_a_policy_done_is_done_and_review_is_refused(team):
    issue = team.issue()
    run = team.dev.take(issue)
    assert refused(run.edit(issue, status="in_review")) == "no_eligible_participant"
    done = ok(run.submit(issue))
    assert (done["status"], done["executionState"], done["checkoutRunId"]) == ("done", None, None)
    assert done["completedAt"]


def test_any_understaffed_stage_refuses_the_submission_whole(team):
    issue = team.issue(stage(team.qa), stage(team.qa, team.dev, approvalsNeeded=2))
    run = team.dev.take(issue)
    before = team.read(issue), team.actions(issue)
    assert refused(run.submit(issue, comment="Ready", title="Renamed")) == "no_eligible_participant"
    assert (team.read(issue), team.actions(issue)) == before


def test_stages_pass_in_order_and_each_opening_is_new(team):
    person = team.member()
    issue = team.review(stage(team.qa), stage(person, type="approval"))
    first = team.state(issue)
    ok(team.qa.take(issue).approve(issue))
    second = team.state(issue)
    assert second["openingId"] != first["openingId"]
    assert (second["currentStageType"], second["completedStageIds"]) == ("approval", [first["currentStageId"]])
    done = ok(person.edit(issue, status="done", comment="Ship it"))
    assert (done["status"], done["executionState"]["status"], done["assigneeUserId"]) == (
        "done",
        "completed",
        person.id,
    )
    assert team.decisions(issue, "body") == ["Looks right", "Ship it"]


@pytest.mark.parametrize("status", ["in_progress", "todo", "backlog", "blocked"])
def test_any_other_status_requests_changes(team, status):
    issue = team.review()
    returned = ok(team.member().edit(issue, status=status, comment="Not yet"))
    assert (returned["status"], returned["assigneeAgentId"]) == ("in_progress", team.dev.id)
    assert returned["executionState"]["status"] == returned["executionState"]["lastDecisionOutcome"]
    assert team.decisions(issue) == ["changes_requested"]


@pytest.mark.parametrize("comment", [None, "", " \n"])
def test_decision_needs_a_reason(team, comment):
    issue, run = team.review(), team.qa.run()
    assert refused(run.approve(issue, comment=comment)) == "comment_required"
    assert refused(run.edit(issue, status="in_progress", comment=comment)) == "comment_required"


@pytest.mark.parametrize("status", ["done", "in_review"])
def test_creating_a_finished_issue_is_a_submission(team, status):
    for creator in team.admin, team.dev.run():
        created = team.read(team.issue(stage(team.qa), status=status, by=creator))
        assert created["status"] == "in_review"
        assert created["authorIds"] == [getattr(creator, "bot", creator).id]


def test_person_who_submits_is_an_author_and_can_only_override(team):
    issue = team.issue(stage(team.qa))
    ok(team.admin.submit(issue))
    assert refused(team.admin.approve(issue)) == "self_review"
    assert refused(team.member().approve(issue, override=True)) == "forbidden"
    assert refused(team.qa.run().approve(issue, override=True)) == "forbidden"
    assert ok(team.admin.approve(issue, override=True))["grounds"] == "override"
    assert team.read(issue)["status"] == "done"


def test_override_settles_one_stage_even_when_retried(team):
    issue = team.review(stage(team.qa, team.bot(), approvalsNeeded=2), stage(team.member()))
    ok(team.admin.approve(issue, override=True))
    assert refused(team.admin.approve(issue, override=True)) == "already_decided"
    ok(team.admin.reject(issue, override=True, openingId=team.state(issue)["openingId"]))
    assert team.read(issue)["status"] == "in_progress"


@pytest.mark.parametrize("how", ["checkout", "revision", "document"])
def test_each_kind_of_work_makes_an_author(team, how):
    issue, run = team.issue(stage(team.qa, team.member()), assigneeAgentId=team.qa.id), team.qa.run()
    ok(
        {
            "checkout": lambda: run.checkout(issue),
            "revision": lambda: run.edit(issue, revision="a"),
            "document": lambda: run.write_document(issue),
        }[how]()
    )
    ok(team.admin.edit(issue, assigneeAgentId=team.dev.id))
    ok(team.dev.run().submit(issue))
    assert refused(run.approve(issue)) == "self_review"


def test_reviewers_notes_do_not_make_an_author(team):
    issue = team.review()
    run = team.qa.take(issue)
    ok(run.write_document(issue))
    ok(run.approve(issue))


def test_reviewer_who_takes_over_is_not_carried_by_their_earlier_vote(team):
    other, person = team.bot(), team.member()
    issue = team.review(stage(team.qa, other), stage(person))
    ok(team.qa.run().approve(issue))
    ok(person.reject(issue))
    ok(team.admin.edit(issue, assigneeAgentId=team.qa.id))
    ok(team.qa.run().submit(issue))
    assert team.pinned(issue) == other.id


def test_reopening_clears_approvals_and_returns_it_to_the_submitter(team):
    issue = team.review()
    ok(team.qa.run().approve(issue))
    ok(team.admin.say(issue, "Is this really fixed?"))
    assert team.read(issue)["status"] == "done"
    assert refused(team.dev.run().edit(issue, status="todo")) == "forbidden"
    assert refused(team.admin.edit(issue, revision="later")) == "status_mismatch"
    reopened = ok(team.member().edit(issue, status="todo"))
    assert (reopened["assigneeAgentId"], reopened["executionState"], reopened["completedAt"]) == (
        team.dev.id,
        None,
        None,
    )
    assert ok(team.dev.run().submit(issue))["status"] == "in_review"


def test_reopen_flag_works_for_a_person_only(team):
    issue = team.issue(status="done")
    assert refused(team.dev.run().say(issue, "Again", reopen=True)) == "forbidden"
    ok(team.admin.say(issue, "Again", reopen=True))
    assert team.read(issue)["status"] == "todo"
    assert ok(team.admin.edit(team.issue(status="cancelled"), reopen=True))["status"] == "todo"


def test_cancelled_issue_reaches_done_only_through_its_stages(team):
    issue = team.review()
    holder = team.qa.take(issue)
    assert refused(holder.edit(issue, status="cancelled", comment="Pointless")) == "policy_protected"
    cancelled = ok(team.member().edit(issue, status="cancelled"))
    assert (cancelled["checkoutRunId"], cancelled["executionState"]["status"]) == (None, "idle")
    assert refused(holder.approve(issue)) == "stage_changed"
    assert ok(team.member().submit(issue))["status"] == "in_review"


def test_database_refuses_a_bypass_a_second_vote_and_a_rewritten_history(team):
    issue = team.review(stage(team.qa, team.bot(), approvalsNeeded=2))
    ok(team.qa.run().approve(issue))
    vote = Decision.objects.values().get()
    vote.pop("id")
    past_review = {"review_status": "", "opening": None, "pinned_agent": None}
    for forbidden in (
        lambda: Issue.objects.filter(id=issue).update(status="done", **past_review),
        lambda: Decision.objects.create(**vote | {"actor_agent_id": team.dev.id}),
        lambda: Decision.objects.create(**vote | {"seat": team.dev.id}),
        lambda: Decision.objects.update(outcome="changes_requested"),
        lambda: Decision.objects.all().delete(),
        lambda: Event.objects.update(action="issue.nothing"),
        lambda: Event.objects.all().delete(),
    ):
        with pytest.raises(IntegrityError), transaction.atomic():
            forbidden()
