"""Which check and merge stages a policy may have, and who may add them."""

import pytest

from tests.cast import ok, refused, stage
from tests.landing.forge import AUTO, CHECK, MERGE
from tests.webhooks.senders import A


def create(team, *stages, by=None):
    return (by or team.admin).post(f"{team.url}/issues", title="x", executionPolicy={"stages": stages})


def test_terms_that_make_no_sense_are_refused_by_name(team):
    qa, admin = stage(team.qa), stage(team.admin)
    for stages, words in [
        ([MERGE, qa], "must be the last"),
        ([MERGE, MERGE], "must be the last"),
        ([{"type": "check"}], "either the names"),
        ([qa | CHECK], "not both"),
        ([CHECK | {"checks": ["Baton/Review"]}], "own status"),
        ([CHECK | {"standIns": True}], "no stand-ins"),
        ([CHECK | {"approvalsNeeded": 2}], "needs 2 approval"),
        ([CHECK | {"auto": True}], "takes no auto"),
        ([qa | {"checks": ["tests"]}], "takes no checks"),
        ([qa | AUTO], "not by both"),
        ([admin | MERGE], "agents only"),
        ([MERGE | {"method": "squash"}], "needs auto"),
        ([stage()], "0 participant"),
    ]:
        reply = create(team, *stages)
        assert (refused(reply), words in reply.json()["error"]) == ("invalid_policy", True), reply.json()


def test_a_policy_that_was_read_can_be_sent_back_unchanged(team):
    issue = team.issue(CHECK, stage(team.qa), AUTO | {"method": "squash"})
    policy = team.read(issue)["executionPolicy"]
    ok(team.dev.run().edit(issue, executionPolicy=policy))
    assert team.read(issue)["executionPolicy"] == policy
    assert "issue.policy_changed" not in team.actions(issue)
    assert not {"checks", "auto", "method"} & policy["stages"][1].keys()


@pytest.mark.parametrize("last", [CHECK, MERGE])
def test_a_submission_needs_a_revision(team, last):
    issue = team.issue(stage(team.qa), last)
    assert refused(team.dev.run().submit(issue)) == "revision_required"
    assert ok(team.dev.run().submit(issue, revision=A))["status"] == "in_review"


def test_only_an_admin_has_baton_merge_or_shows_green_without_a_review(team):
    run, qa = team.dev.run(), stage(team.qa)
    assert refused(create(team, qa, AUTO, by=run)) == refused(create(team, MERGE, by=run)) == "policy_protected"
    issue = team.issue(qa)
    assert refused(run.edit(issue, executionPolicy={"stages": [qa, AUTO]})) == "policy_protected"
    ok(run.edit(issue, executionPolicy={"stages": [qa, MERGE]}))


def test_an_agents_own_stages_leave_the_merge_last(team):
    ok(team.admin.send("PATCH", team.url, {"defaultExecutionPolicy": {"stages": [stage(team.admin)]}}))
    made = ok(create(team, CHECK, MERGE, by=team.dev.run()))
    assert [each["type"] for each in made["executionPolicy"]["stages"]] == ["check", "review", "merge"]
    ok(team.admin.send("PATCH", team.url, {"defaultExecutionPolicy": {"stages": [stage(team.admin), AUTO]}}))
    assert ok(create(team, CHECK, by=team.dev.run()))["executionPolicy"]["stages"][-1]["auto"]
    assert refused(create(team, CHECK, MERGE, by=team.dev.run())) == "invalid_policy"
