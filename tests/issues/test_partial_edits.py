"""Edits that must not undo, or be mistaken for, what somebody else has just done."""

from functools import partial

from tests.cast import ok, overlapping, refused, stage


def test_a_label_edit_that_waited_keeps_the_rivals(racing_team):
    team = racing_team
    issue, rival = team.issue(labels=["old", "keep"]), team.member()
    first = partial(rival.edit, issue, addLabels=["theirs"])
    for reply in overlapping(first, partial(team.admin.edit, issue, addLabels=["mine"], removeLabels=["OLD"])):
        ok(reply)
    assert team.read(issue)["labels"] == ["keep", "theirs", "mine"]


def test_label_edits_keep_the_rules_of_labels(team):
    issue = team.issue(labels=["money"])
    ok(team.admin.send("PATCH", team.url, {"reviewRules": [{"labels": ["money"], "stages": [stage(team.qa)]}]}))
    assert refused(team.member().edit(issue, removeLabels=["Money"])) == "policy_protected"
    assert refused(team.admin.edit(issue, addLabels=["a"], removeLabels=["A"])) == "invalid_request"
    assert refused(team.admin.edit(issue, addLabels=["a,b"])) == "invalid_request"
    assert refused(team.qa.run().edit(issue, addLabels=["a"])) == "forbidden"


def test_an_edit_is_refused_unless_what_it_expects_is_so(team):
    blocker = team.issue()
    issue = team.issue(blockedByIssueIds=[blocker])
    for expected in {"status": "backlog"}, {"blockedByIssueIds": []}:
        assert refused(team.admin.edit(issue, blockedByIssueIds=[], expected=expected)) == "stale_revision"
    ok(team.admin.edit(issue, blockedByIssueIds=[], expected={"status": "todo", "blockedByIssueIds": [blocker]}))
