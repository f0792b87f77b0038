"""Claiming and releasing work."""

import pytest

from reviews.models import CheckoutLock
from tests.cast import ok, refused, stage


@pytest.mark.parametrize("status", ["backlog", "todo", "blocked", "in_progress"])
@pytest.mark.parametrize("assigned", [True, False])
def test_checkout_locks_assigns_and_starts(team, status, assigned):
    issue, run = team.issue(status=status, assigneeAgentId=team.dev.id if assigned else None), team.dev.run()
    taken = ok(run.checkout(issue))
    assert (taken["status"], taken["assigneeAgentId"], taken["lockEpoch"]) == ("in_progress", team.dev.id, 1)
    assert taken["checkoutRunId"] == taken["executionRunId"] == run.id
    assert taken["startedAt"] and taken.items() <= team.read(issue).items()


def test_holder_asking_again_keeps_its_epoch_whatever_it_expects(team):
    issue = team.issue()
    assert ok(team.dev.take(issue).checkout(issue, expectedStatuses=["todo"]))["lockEpoch"] == 1


@pytest.mark.parametrize("expected", [["todo"], ["in_progress"]])
def test_second_run_is_told_who_holds_it(team, expected):
    issue = team.issue()
    holder = team.dev.take(issue)
    for run in team.dev.run(), team.qa.run():
        reply = run.checkout(issue, expectedStatuses=expected)
        assert (refused(reply), reply.json()["details"]["checkoutRunId"]) == ("issue_locked", holder.id)


def test_checkout_is_refused_for_the_wrong_caller_or_status(team):
    issue = team.issue()
    assert refused(team.qa.run().checkout(issue)) == "issue_locked"
    assert refused(team.dev.run().checkout(issue, agentId=team.qa.id)) == "forbidden"
    assert refused(team.admin.checkout(issue)) == "forbidden"
    assert refused(team.dev.run().checkout(issue, expectedStatuses=["backlog"])) == "status_mismatch"
    for closed in "done", "cancelled":
        assert refused(team.dev.run().checkout(team.issue(status=closed))) == "status_mismatch"


def test_epoch_grows_with_every_grant(team):
    issue = team.issue()
    ok(team.dev.take(issue).release(issue))
    team.dev.take(issue).lapse()
    assert ok(team.dev.run().checkout(issue))["lockEpoch"] == 3


def test_dead_holder_reads_as_none_before_anything_reaps_it(team):
    issue = team.issue()
    team.dev.take(issue).lapse()
    assert CheckoutLock.objects.get(issue=issue).run_id is not None
    (listed,) = team.admin.get(f"{team.url}/issues")
    assert team.read(issue)["checkoutRunId"] is listed["executionRunId"] is None
    assert team.admin.get(f"/issues/{issue}/active-run") is None


WRITES = {
    "edit": lambda run, issue: run.edit(issue, title="Mine"),
    "same_status": lambda run, issue: run.edit(issue, status="in_progress"),
    "submit": lambda run, issue: run.submit(issue),
    "document": lambda run, issue: run.write_document(issue),
    "release": lambda run, issue: run.release(issue),
}


@pytest.mark.parametrize("act", WRITES.values(), ids=WRITES)
def test_only_the_holder_writes_work_in_progress(team, act):
    issue = team.issue()
    holder = team.dev.take(issue)
    assert refused(act(team.dev.run(), issue)) == "issue_locked"
    assert refused(act(team.qa.run(), issue)) == "issue_locked"
    ok(act(holder, issue))


def test_assignees_run_adopts_a_dead_holders_lock(team):
    issue = team.issue()
    team.dev.take(issue).lapse()
    assert refused(team.qa.run().edit(issue, title="Mine")) == "issue_locked"
    heir = team.dev.run()
    adopted = ok(heir.edit(issue, title="Adopted"))
    assert (adopted["checkoutRunId"], adopted["lockEpoch"]) == (heir.id, 2)


def test_adoption_is_on_the_terms_of_a_checkout(team):
    issue = team.issue(status="in_progress", blockedByIssueIds=[team.issue()])
    assert refused(team.dev.run().edit(issue, title="Adopted")) == "blocked"


def test_release_returns_work_to_the_pool_and_can_be_repeated(team):
    issue = team.issue()
    run = team.dev.take(issue)
    for _ in range(2):
        released = ok(run.release(issue))
        assert (released["status"], released["assigneeAgentId"], released["checkoutRunId"]) == ("todo", None, None)
    assert team.actions(issue).count("issue.released") == 1


@pytest.mark.parametrize("change", ["status", "assignee", "submit"])
def test_lock_ends_with_the_holders_part_but_the_run_goes_on(team, change):
    issue = team.issue(stage(team.qa))
    run = team.dev.take(issue)
    edits = {
        "status": {"status": "blocked"},
        "assignee": {"assigneeAgentId": team.bot().id},
        "submit": {"status": "done"},
    }
    assert ok(team.admin.edit(issue, **edits[change]))["checkoutRunId"] is None
    assert CheckoutLock.objects.get(issue=issue).run_id is None
    assert ok(run.post(f"{run.url}/heartbeat"))["status"] == "running"


def test_only_a_person_forces_a_release(team):
    issue = team.issue()
    holder, path = team.dev.take(issue), f"/issues/{issue}/admin/force-release"
    assert refused(team.dev.run().post(path)) == refused(team.member("viewer").post(path)) == "forbidden"
    assert refused(team.member().post(path, lockEpoch=0)) == "issue_locked"
    forced = ok(team.member().post(path, lockEpoch=1))
    assert (forced["previous"]["checkoutRunId"], forced["issue"]["checkoutRunId"]) == (holder.id, None)
    assert (forced["issue"]["status"], team.actions(issue)[-1]) == ("in_progress", "issue.force_released")


def test_workspace_comes_from_the_run_unless_it_was_set(team):
    issue = team.issue()
    ok(team.dev.take(issue, workspace="first").finish())
    assert ok(team.dev.run(workspace="second").checkout(issue))["workspace"] == "second"
    assert ok(team.dev.run(workspace="mine").checkout(team.issue(workspace="set")))["workspace"] == "set"
