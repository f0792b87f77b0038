"""Setting and protecting policies."""

from uuid import uuid4

import pytest

from tests.cast import Team, ok, refused, stage


def reviewers(team, issue):
    stages = (team.read(issue)["executionPolicy"] or {"stages": []})["stages"]
    return [[seat["agentId"] or seat["userId"] for seat in each["participants"]] for each in stages]


def set_default(team, *stages, **options):
    return team.admin.send("PATCH", team.url, {"defaultExecutionPolicy": {"stages": stages, **options}})


@pytest.mark.parametrize("editor", ["agent", "member"])
@pytest.mark.parametrize("edit", ["remove", "drop", "reorder", "swap", "widen", "stand_ins", "rounds"])
def test_only_an_admin_removes_or_alters_a_stage(team, editor, edit):
    other = team.bot()
    first, second = stage(team.qa, standIns=False), stage(team.admin)
    issue = team.issue(first, second)
    policy = {
        "remove": None,
        "drop": {"stages": [first]},
        "reorder": {"stages": [second, first]},
        "swap": {"stages": [stage(other, standIns=False), second]},
        "widen": {"stages": [stage(team.qa, other, standIns=False), second]},
        "stand_ins": {"stages": [stage(team.qa), second]},
        "rounds": {"stages": [first, second], "maxReviewRounds": 50},
    }[edit]
    caller = team.dev.take(issue) if editor == "agent" else team.member()
    assert refused(caller.edit(issue, executionPolicy=policy, status="done")) == "policy_protected"
    ok(team.admin.edit(issue, executionPolicy=policy))
    event = team.admin.get(f"/issues/{issue}/activity")[0]
    assert (event["action"], event["actorId"]) == ("issue.policy_changed", team.admin.id)
    assert bool(event["details"]["removedOrAlteredStageIds"]) == (edit not in ("reorder", "rounds"))


def test_anyone_who_may_edit_adds_stages(team):
    issue, other = team.issue(stage(team.qa)), team.bot()
    ok(team.dev.run().edit(issue, executionPolicy={"stages": [stage(other), stage(team.qa), stage(team.admin)]}))
    assert reviewers(team, issue) == [[other.id], [team.qa.id], [team.admin.id]]


def test_resending_a_policy_with_or_without_ids_changes_nothing(team):
    issue = team.review()
    before = team.read(issue)
    for policy in before["executionPolicy"], {"stages": [stage(team.qa)]}, {"stages": [stage(team.qa, id=uuid4())]}:
        ok(team.member().edit(issue, executionPolicy=policy))
        assert team.read(issue) == before


def test_edit_applies_from_the_next_submission_and_a_changed_stage_loses_its_approvals(team):
    second, third = team.bot(), team.bot()
    issue = team.review(stage(team.qa), stage(second), stage(third))
    ok(team.qa.run().approve(issue))
    ok(team.admin.edit(issue, executionPolicy={"stages": [stage(team.qa), stage(second, team.admin), stage(third)]}))
    ok(second.run().approve(issue))
    ok(third.run().reject(issue))
    resubmitted = ok(team.dev.run().submit(issue))["executionState"]
    assert (resubmitted["currentStageIndex"], len(resubmitted["completedStageIds"])) == (1, 1)


def test_removing_the_policy_does_not_end_a_pending_review(team):
    issue = team.review()
    removed = ok(team.admin.edit(issue, executionPolicy=None))
    assert (removed["status"], removed["executionPolicy"], team.pinned(issue)) == ("in_review", None, team.qa.id)


def test_default_binds_all_but_an_admin_who_says_otherwise(team):
    other = team.bot()
    ok(set_default(team, stage(team.qa)))
    for creator in team.dev.run(), team.member():
        for nothing in None, {"stages": []}:
            assert reviewers(team, team.issue(by=creator, executionPolicy=nothing)) == [[team.qa.id]]
        assert reviewers(team, team.issue(stage(other), by=creator)) == [[other.id], [team.qa.id]]
    assert reviewers(team, team.issue()) == [[team.qa.id]]
    assert reviewers(team, team.issue(stage(other))) == [[other.id]]
    assert reviewers(team, team.issue(executionPolicy={"stages": []})) == []


def test_policy_copied_from_another_issue_does_not_double_the_default(team):
    ok(set_default(team, stage(team.qa), maxReviewRounds=2))
    copied = team.read(team.issue())["executionPolicy"]
    assert team.read(team.issue(by=team.dev.run(), executionPolicy=copied))["executionPolicy"] == copied
    reply = team.member().post(f"{team.url}/issues", title="Loop", executionPolicy={"maxReviewRounds": 9})
    assert refused(reply) == "policy_protected"


@pytest.mark.parametrize("fault", ["empty", "twice", "quorum", "foreign", "viewer", "same_id"])
def test_policy_that_cannot_work_is_refused(team, fault):
    id = uuid4()
    stages = {
        "empty": lambda: [stage()],
        "twice": lambda: [stage(team.qa, team.qa)],
        "quorum": lambda: [stage(team.qa, approvalsNeeded=2)],
        "foreign": lambda: [stage(Team().qa)],
        "viewer": lambda: [stage(team.member("viewer"))],
        "same_id": lambda: [stage(team.qa, id=id), stage(team.admin, id=id)],
    }[fault]()
    created = team.admin.post(f"{team.url}/issues", title="Bad", executionPolicy={"stages": stages})
    edited = team.admin.edit(team.issue(), executionPolicy={"stages": stages})
    assert refused(created) == refused(edited) == refused(set_default(team, *stages)) == "invalid_policy"
