"""A second live run of the assignee is refused at every way into a pending stage that its sibling holds."""

import pytest

from reviews.actions.comments import add_comment
from reviews.actors import Actor
from reviews.refusals import Refusal
from tests.cast import FENCE, ok, refused, stage

ENTRY_POINTS = {
    "patch_approve": lambda run, issue: run.edit(issue, status="done", comment="Fine"),
    "patch_request_changes": lambda run, issue: run.edit(issue, status="in_progress", comment="Not yet"),
    "patch_same_status": lambda run, issue: run.edit(issue, status="in_review"),
    "patch_comment": lambda run, issue: run.edit(issue, comment="/approve"),
    "decision_approve": lambda run, issue: run.approve(issue),
    "decision_reject": lambda run, issue: run.reject(issue),
    "comment_approve": lambda run, issue: run.say(issue, "/approve"),
    "comment_reject": lambda run, issue: run.say(issue, "/request-changes needs a test"),
    "release": lambda run, issue: run.release(issue),
    "document": lambda run, issue: run.write_document(issue),
}
every_entry_point = pytest.mark.parametrize("act", ENTRY_POINTS.values(), ids=ENTRY_POINTS)


@every_entry_point
def test_sibling_is_refused_and_changes_nothing(team, act):
    issue = team.review()
    holder, sibling = team.qa.take(issue), team.qa.run()
    before = team.read(issue), team.actions(issue)

    reply = act(sibling, issue)

    assert (reply.status_code, refused(reply)) == (409, FENCE)
    details = reply.json()["details"]
    assert (details["checkoutRunId"], details["holderAgentId"]) == (holder.id, team.qa.id)
    assert details["leaseExpiresAt"] == team.admin.get(holder.url)["leaseExpiresAt"]
    assert (team.read(issue), team.actions(issue)) == before


def test_sibling_cannot_restore_a_document(team):
    issue = team.review()
    revision = ok(team.qa.take(issue).write_document(issue))["latestRevisionId"]
    assert refused(team.qa.run().post(f"/issues/{issue}/documents/notes/revisions/{revision}/restore")) == FENCE


def test_assignee_with_no_run_counts_as_another_run(team):
    issue = team.review()
    team.qa.take(issue)
    with pytest.raises(Refusal) as refusal:
        add_comment(Actor.for_agent(team.qa.agent), team.row(issue), "/approve")
    assert refusal.value.code == FENCE


def test_naming_the_opening_does_not_pass_the_fence(team):
    issue = team.review()
    team.qa.take(issue)
    assert refused(team.qa.run().approve(issue, openingId=team.state(issue)["openingId"])) == FENCE


def test_fence_comes_before_the_need_for_a_comment(team):
    issue = team.review()
    team.qa.take(issue)
    assert refused(team.qa.run().edit(issue, status="done")) == FENCE


def test_fence_holds_in_a_later_stage(team):
    second = team.bot()
    issue = team.review(stage(team.qa), stage(second))
    ok(team.qa.take(issue).approve(issue))
    second.take(issue)
    assert refused(second.run().approve(issue)) == FENCE


def test_sibling_cannot_borrow_the_holders_stored_reply(team):
    issue = team.review()
    path = f"/issues/{issue}/documents/notes"
    holder, sibling = team.qa.take(issue), team.qa.run()
    ok(holder.send("PUT", path, {"body": "Mine"}, Idempotency_Key="k"))
    assert refused(sibling.send("PUT", path, {"body": "Mine"}, Idempotency_Key="k")) == FENCE
