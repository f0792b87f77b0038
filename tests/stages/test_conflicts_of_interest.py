"""Who counts as an author, and why nobody chooses the judge of their own revision."""

import pytest

from reviews.actions.sweep import sweep
from reviews.models import Issue
from tests.cast import A_MOMENT_AGO, ok, refused, stage


def escalate(issue):
    Issue.objects.filter(id=issue).update(deadline_at=A_MOMENT_AGO)
    sweep()


def test_member_cannot_arrange_to_pass_their_own_revision(team):
    member, security = team.member(), team.bot()
    terms = stage(team.qa, security, approvalsNeeded=2, standIns=False)
    issue = team.review(terms)
    policy = {"stages": [terms], "maxReviewRounds": 1}
    ok(member.edit(issue, revision="mine", responsibleUserId=member.id, executionPolicy=policy))
    ok(security.run().reject(issue))
    assert team.pinned(issue) == team.admin.id
    assert refused(member.approve(issue)) == "self_review"


@pytest.mark.parametrize("arranges", ["revision", "responsible person", "round cap"])
def test_stage_never_escalates_to_someone_who_arranged_it(team, arranges):
    member = team.member()
    issue = team.review(**{} if arranges == "responsible person" else {"responsibleUserId": member.id})
    edits = {
        "revision": {"revision": "mine"},
        "responsible person": {"responsibleUserId": member.id},
        "round cap": {"executionPolicy": {"stages": [stage(team.qa)], "maxReviewRounds": 1}},
    }
    ok(member.edit(issue, **edits[arranges]))
    escalate(issue)
    assert team.pinned(issue) == team.admin.id

    assert refused(team.admin.delegate(issue, member)) == "self_review"
    ok(team.admin.edit(issue, assigneeUserId=member.id))
    assert team.pinned(issue) == team.admin.id


def test_arranging_between_rounds_counts_too(team):
    member, issue = team.member(), team.review()
    ok(team.qa.run().reject(issue))
    ok(member.edit(issue, responsibleUserId=member.id))
    ok(team.dev.run().submit(issue))
    escalate(issue)
    assert team.pinned(issue) == team.admin.id


def test_member_who_took_responsibility_before_the_review_hears_its_escalation(team):
    member, issue = team.member(), team.issue(stage(team.qa))
    ok(member.edit(issue, responsibleUserId=member.id))
    ok(team.dev.run().submit(issue))
    escalate(issue)
    assert team.pinned(issue) == member.id


def test_person_who_set_the_revision_neither_stands_in_nor_names_a_stand_in(team):
    member, friend, issue = team.member(), team.bot(), team.review()
    ok(member.edit(issue, revision="mine"))
    ok(member.say(issue, f"{friend.link} please approve"))
    assert refused(member.approve(issue)) == "self_review"
    assert refused(friend.run().approve(issue)) == "not_a_decider"

    ok(team.dev.run().edit(issue, revision="theirs"))
    assert ok(member.approve(issue))["grounds"] == "human"


def test_only_admin_who_set_the_revision_has_to_override_on_the_record(team):
    issue = team.review()
    ok(team.admin.edit(issue, revision="mine"))
    escalate(issue)
    assert team.pinned(issue) == team.admin.id
    assert refused(team.admin.approve(issue)) == "self_review"
    assert ok(team.admin.approve(issue, override=True))["grounds"] == "override"


def test_listed_admin_who_set_the_revision_has_one_vote_and_no_more(team):
    issue = team.review(stage(team.qa, team.admin, approvalsNeeded=2))
    ok(team.admin.edit(issue, revision="mine"))
    escalate(issue)
    ok(team.admin.approve(issue))
    assert team.read(issue)["status"] == "in_review"


def test_being_handed_work_makes_nobody_an_author(team):
    person = team.member()
    issue = team.issue(stage(person, team.qa, approvalsNeeded=2))
    ok(team.dev.take(issue).edit(issue, assigneeUserId=person.id, comment="A question for you"))
    ok(person.say(issue, "Let me ask"))
    ok(person.edit(issue, assigneeAgentId=team.qa.id))
    ok(team.qa.run().edit(issue, assigneeAgentId=team.dev.id, comment="The answer"))
    assert ok(team.dev.run().submit(issue))["authorIds"] == [team.dev.id]


@pytest.mark.parametrize("act", ["starts", "assigns", "revises", "writes"])
def test_person_who_takes_the_work_is_an_author(team, act):
    person = team.member()
    issue = team.issue(status="todo" if act == "starts" else "in_progress")
    if act != "assigns":
        ok(team.admin.edit(issue, assigneeUserId=person.id))
    assert person.id not in team.read(issue)["authorIds"]
    edits = {
        "starts": {"status": "in_progress"},
        "assigns": {"assigneeUserId": person.id},
        "revises": {"revision": "r"},
    }
    ok(person.write_document(issue) if act == "writes" else person.edit(issue, **edits[act]))
    assert person.id in team.read(issue)["authorIds"]


def test_agent_that_checks_out_what_it_was_handed_is_an_author(team):
    issue = team.issue(status="in_progress")
    assert team.read(issue)["authorIds"] == []
    team.dev.take(issue)
    assert team.read(issue)["authorIds"] == [team.dev.id]
