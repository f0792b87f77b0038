"""Waiting for blockers and for children."""

import pytest

from reviews.actions.sweep import sweep
from reviews.issues import transaction
from tests.cascades.support import cascade
from tests.cast import ok, overlapping


def elsewhere(team, **fields):
    return team.issue(assigneeAgentId=team.qa.id, **fields)


def delegating(team, parent, **fields):
    """A run that has claimed the parent, for its only attempt, and the child that it has filed."""
    run = team.dev.run()
    assert ok(run.claim_next(maxAttempts=1))["id"] == parent
    return run, elsewhere(team, by=run, parentId=parent, **fields)


def test_blocked_work_is_offered_when_its_last_blocker_is_done(team):
    blockers = [elsewhere(team), elsewhere(team)]
    issue = team.issue(status="blocked", blockedByIssueIds=blockers)
    ok(team.admin.submit(blockers[0]))
    assert team.read(issue)["waitingFor"]["detail"] == team.read(blockers[1])["identifier"]
    assert team.dev.is_offered() is None
    ok(team.admin.submit(blockers[1]))
    assert team.dev.inbox()[issue]["wakeReasons"][-1] == "issue_blockers_resolved"
    assert team.dev.is_offered() == issue


def test_a_blocker_that_was_done_long_ago_does_not_unblock_it_again(team):
    ok(team.admin.submit(blocker := elsewhere(team)))
    issue = team.issue(status="blocked", blockedByIssueIds=[blocker])
    ok(team.dev.take(issue).edit(issue, status="blocked"))
    assert team.wait(issue) == ("blocked", team.admin.id)


def test_dependants_past_the_first_few_are_left_to_the_sweep(team, monkeypatch):
    monkeypatch.setattr(transaction, "REASSESSED_AT_ONCE", 1)
    blocker = elsewhere(team)
    issues = [team.issue(blockedByIssueIds=[blocker]) for _ in range(3)]
    ok(team.admin.submit(blocker))
    sweep()
    assert {team.wait(issue)[0] for issue in issues} == {"offered"}


def test_a_cascade_reaches_those_that_wait_outside_it(team):
    issue = team.issue(blockedByIssueIds=[elsewhere(team, parentId=(root := elsewhere(team)))])
    for mode, reason in ("cancel", "blocker_cancelled"), ("restore", "blockers"):
        cascade(team, root, mode)
        sweep()
        assert team.wait(issue)[0] == reason


@pytest.mark.parametrize(("stop", "go_on"), [("pause", "resume"), ("cancel", "restore")])
def test_a_blocker_that_is_done_during_a_cascade_counts_after_it(team, stop, go_on):
    issue = team.issue(status="blocked", blockedByIssueIds=[blocker := elsewhere(team)])
    cascade(team, issue, stop)
    ok(team.admin.submit(blocker))
    assert team.read(issue)["status"] != "todo"
    cascade(team, issue, go_on)
    sweep()
    assert team.dev.is_offered() == issue


@pytest.mark.parametrize("ending", ["finished", "settled", "lost", "blocked", "todo"])
def test_a_parent_waits_for_its_children_as_often_as_it_delegates(team, ending):
    parent = team.issue()
    for _ in range(3):
        run, child = delegating(team, parent)
        if ending in ("blocked", "todo"):
            ok(run.edit(parent, status=ending))
        run.lapse() if ending == "lost" else ok(run.finish(settle=ending == "settled"))
        assert team.dev.is_offered() is None
        sweep()
        assert team.wait(parent) == ("children", None)
        ok(team.qa.take(child).submit(child))
    assert team.dev.is_offered() == parent


def test_a_child_that_is_done_before_its_parents_run_ends_is_progress_too(team):
    run, child = delegating(team, parent := team.issue())
    ok(team.qa.take(child).submit(child))
    assert not ok(run.finish(settle=True))["spentAttempt"]
    assert team.dev.fail()["spentAttempt"] and team.wait(parent)[0] == "attempts_exhausted"


def test_filing_a_blocker_is_progress(team):
    issue, run = team.issue(), team.dev.run()
    ok(run.claim_next(maxAttempts=1))
    ok(run.edit(issue, blockedByIssueIds=[elsewhere(team, by=run)]))
    ok(run.finish(settle=True))
    assert team.wait(issue)[0] == "blockers"


def test_a_parent_does_not_wait_for_a_child_that_waits_for_it(team):
    parent, between = team.issue(), elsewhere(team)
    run, _ = delegating(team, parent, blockedByIssueIds=[between])
    ok(run.finish(settle=True))
    assert team.wait(parent)[0] == "children"
    ok(team.admin.edit(between, blockedByIssueIds=[parent]))
    assert team.dev.is_offered() == parent


def test_two_last_blockers_that_close_at_once_unblock_it(racing_team):
    team = racing_team
    first, second = elsewhere(team), elsewhere(team)
    issue = team.issue(status="blocked", blockedByIssueIds=[first, second])
    overlapping(lambda: ok(team.admin.submit(first)), lambda: ok(team.admin.submit(second)))
    sweep()
    assert team.dev.is_offered() == issue


def test_a_dependant_whose_row_is_busy_holds_nobody_up_and_is_not_forgotten(racing_team):
    team = racing_team
    issue = team.issue(blockedByIssueIds=[blocker := elsewhere(team)])
    overlapping(lambda: ok(team.admin.say(issue, "Soon?")), lambda: ok(team.admin.submit(blocker)))
    assert team.wait(issue)[0] == "blockers"
    sweep()
    assert team.dev.is_offered() == issue


@pytest.mark.parametrize("is_new", [True, False])
def test_a_blocker_that_closes_as_it_is_added_is_not_waited_for(racing_team, is_new):
    team = racing_team
    blocker, old = elsewhere(team), None if is_new else team.issue()

    def add():
        fields = {"blockedByIssueIds": [blocker]}
        return team.issue(**fields) if is_new else ok(team.admin.edit(old, **fields))["id"]

    _, issue = overlapping(lambda: ok(team.admin.submit(blocker)), add)
    sweep()
    assert team.wait(issue)[0] == "offered"
