import pytest

from tests.cast import ok, refused, stage


def override(who, issue, **fields):
    return who.edit(issue, **{"status": "done", "override": True, "comment": "Mended by hand", **fields})


def test_every_stage_is_overridden_on_the_record_and_the_policy_stays(team):
    stages = {"type": "check", "checks": ["tests"]}, stage(team.admin, type="approval"), {"type": "merge", "auto": True}
    issue = team.issue(*stages)
    assert refused(team.admin.submit(issue)) == "revision_required"
    assert "override" in team.admin.submit(issue, revision="r1").json()["error"]
    closed = ok(override(team.admin, issue))
    assert (closed["status"], closed["comment"]["body"]) == ("done", "Mended by hand")
    assert team.decisions(issue, "grounds") == ["override"] * 3 and len(closed["executionPolicy"]["stages"]) == 3
    assert refused(override(team.admin, issue)) == "status_mismatch"


def test_an_override_makes_an_author_only_of_the_assignee(team):
    issue = team.issue(stage(team.admin))
    ok(override(team.admin, issue))
    ok(team.admin.edit(issue, status="todo", assigneeAgentId=team.dev.id, assigneeUserId=None))
    ok((run := team.dev.run()).checkout(issue))
    ok(run.submit(issue))
    ok(team.admin.approve(issue))
    assert team.decisions(issue, "grounds") == ["override", "participant"]
    own = team.issue(stage(team.qa), assigneeAgentId=None, assigneeUserId=team.admin.id)
    assert ok(override(team.admin, own))["authorIds"] == [str(team.admin.id)]


def test_votes_that_were_cast_stand(team):
    issue = team.review(stage(team.qa), stage(team.member()))
    first = team.state(issue)["openingId"]
    ok(team.qa.run().approve(issue))
    assert refused(override(team.admin, issue, openingId=first)) == "stage_changed"
    ok(override(team.admin, issue))
    assert team.decisions(issue, "grounds") == ["participant", "override"]


def test_without_stages_the_reason_is_kept(team):
    assert ok(override(team.admin, team.issue()))["comment"]["body"] == "Mended by hand"


def test_only_an_admin_overrides(team):
    for issue in team.issue(), team.issue(stage(team.qa)):
        assert refused(override(team.member(), issue)) == refused(override(team.dev.run(), issue)) == "forbidden"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"comment": " "}, "comment_required"),
        ({"comment": "/request-changes"}, "contradictory_verdict"),
        ({"title": "Other"}, "invalid_request"),
        ({"status": "todo"}, "invalid_request"),
        ({"expected": {"status": "backlog"}}, "stale_revision"),
    ],
)
def test_a_refused_override_changes_nothing(team, fields, code):
    issue = team.issue(stage(team.admin))
    before = team.read(issue)
    assert refused(override(team.admin, issue, **fields)) == code
    assert team.read(issue) == before
