"""What a comment's reply says about its verdict. The grammar itself is tested in tests/grammar."""

from tests.cast import ok, stage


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


def test_status_wins_over_the_text_of_its_comment(team):
    issue = team.review()
    ok(team.qa.run().edit(issue, status="in_progress", comment="/approve"))
    assert team.decisions(issue) == ["changes_requested"]
