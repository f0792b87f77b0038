"""What a comment's reply says about its verdict. The grammar itself is tested in tests/grammar."""

import pytest

from tests.cast import ok, refused, stage


def verdict(reply):
    found = ok(reply)["verdict"]
    assert found is None or found["reason"]
    return found and (found["outcome"], found["applied"])


def test_comment_is_the_decisions_reason_exactly_as_sent(team):
    issue, text = team.review(), "  Ran C:\\new\\tests, naïve 审批\r\n\r\n/approve\r\n"
    reply = team.qa.run().say(issue, text)
    assert verdict(reply) == ("approved", True)
    assert team.decisions(issue, "commentId") == [ok(reply)["id"]]
    assert team.decisions(issue, "body") == [comment["body"] for comment in team.qa.get(f"/issues/{issue}/comments")]
    assert team.decisions(issue, "body") == [text]


def test_reply_says_what_each_verdict_did(team):
    other = team.bot()
    issue = team.review(stage(team.qa, other, approvalsNeeded=2), stage(team.admin))
    said = [ok(who.say(issue, "/lgtm"))["verdict"]["reason"] for who in (team.qa.run(), other.run(), team.admin)]
    assert ["needs more" in said[0], "next one is open" in said[1], "is done" in said[2]] == [True] * 3


def test_verdict_that_cannot_count_is_kept_as_a_plain_comment(team):
    issue, unsubmitted = team.review(), team.issue()
    assert verdict(team.bot().run().say(issue, "/approve")) == ("approved", False)
    assert verdict(team.dev.run().say(issue, "/request-changes")) == ("changes_requested", False)
    assert verdict(team.qa.run().say(unsubmitted, "/approve")) == ("approved", False)
    assert (len(team.qa.get(f"/issues/{issue}/comments")), team.decisions(issue)) == (2, [])


def test_near_miss_gets_a_hint_only_from_someone_who_could_decide(team):
    issue = team.review()
    assert verdict(team.qa.run().say(issue, "LGTM")) == (None, False)
    assert verdict(team.dev.run().say(issue, "LGTM")) is None
    assert verdict(team.qa.run().say(team.issue(), "LGTM")) is None
    assert verdict(team.qa.run().say(issue, "Still reading")) is None


@pytest.mark.parametrize(
    ("status", "outcome", "comment"),
    [
        ("done", "approved", "## Review: CHANGES REQUESTED\n\nIt loses rows."),
        ("in_progress", "changes_requested", "/approve"),
    ],
)
def test_decision_whose_comment_disagrees_is_refused_whole(team, status, outcome, comment):
    issue = team.review()
    run, before = team.qa.take(issue), team.actions(issue)
    assert refused(run.edit(issue, status=status, comment=comment)) == "contradictory_verdict"
    assert refused(run.approve(issue, outcome=outcome, comment=comment)) == "contradictory_verdict"
    assert team.actions(issue) == before


def test_submission_may_speak_of_the_changes_that_were_requested(team):
    issue = team.issue(stage(team.qa))
    assert ok(team.dev.run().submit(issue, comment="## Review: CHANGES REQUESTED\n\nDone."))["status"] == "in_review"


def test_approve_cancel_takes_back_all_of_the_writers_approvals(team):
    person = team.member()
    issue = team.review(stage(person), stage(person, team.qa, approvalsNeeded=2))
    for _ in range(2):
        ok(person.approve(issue, openingId=team.state(issue)["openingId"]))
    assert not ok(team.admin.say(issue, "/approve cancel"))["verdict"]["applied"]
    assert ok(person.say(issue, "> /approve cancel"))["verdict"] is None

    verdict = ok(person.say(issue, "/approve cancel"))["verdict"]
    assert (verdict["outcome"], verdict["applied"]) == ("withdrawn", True)
    assert (team.state(issue)["currentStageIndex"], team.state(issue)["standingDecisionIds"]) == (0, [])
