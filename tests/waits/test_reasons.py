"""Every open issue says what it waits for, and what only a person can move is in that person's inbox."""

import pytest

from reviews.actions.sweep import sweep
from reviews.models import WaitReason
from reviews.models.waits import NEEDS_PERSON
from tests.cascades.support import cascade
from tests.cast import ok, refused, stage
from tracker.wording import REMEDIES


def pause(team, bot, verb="pause"):
    ok(team.admin.post(f"/agents/{bot.id}/{verb}"))


def test_an_issue_says_whom_it_waits_for_all_its_life(team):
    issue = team.issue(stage(team.qa), stage(team.admin), status="backlog")
    run, waits = team.dev.run(), [team.wait(issue)]
    for step in (
        lambda: team.admin.edit(issue, status="todo"),
        lambda: run.checkout(issue),
        lambda: run.submit(issue),
        lambda: team.qa.take(issue).approve(issue),
        lambda: team.admin.approve(issue),
    ):
        ok(step())
        waits.append(team.wait(issue))
    dev, qa, admin = team.dev.id, team.qa.id, team.admin.id
    assert waits == [("backlog", None), ("offered", dev), ("run", dev), ("offered", qa), ("review", admin), None]


def test_talking_about_an_issue_does_not_reset_how_long_it_has_waited(team):
    issue = team.issue()
    since = team.read(issue)["waitingFor"]["since"]
    ok(team.admin.edit(issue, title="Other", comment="Soon?"))
    assert team.read(issue)["waitingFor"]["since"] == since
    assert ok(team.admin.edit(issue, assigneeAgentId=team.qa.id))["waitingFor"]["since"] > since


def blocked(team):
    ok(team.dev.take(issue := team.issue()).edit(issue, status="blocked"))
    return issue, lambda: ok(team.admin.retry(issue))


def blocker_cancelled(team):
    issue = team.issue(blockedByIssueIds=[blocker := team.issue(assigneeAgentId=team.qa.id)])
    ok(team.admin.edit(blocker, status="cancelled"))
    return issue, lambda: ok(team.admin.edit(issue, blockedByIssueIds=[]))


def blocker_in_backlog(team):
    issue = team.issue(blockedByIssueIds=[blocker := team.issue(status="backlog")])
    return issue, lambda: ok(team.admin.submit(blocker))


def children_in_backlog(team):
    run = team.dev.take(issue := team.issue())
    child = team.issue(by=run, parentId=issue, status="backlog")
    ok(run.finish())
    return issue, lambda: ok(team.admin.edit(child, status="cancelled"))


def agent_paused(team):
    issue = team.review()
    pause(team, team.dev)
    ok(team.qa.take(issue).reject(issue))
    return issue, lambda: pause(team, team.dev, "resume")


def assignee_left(team):
    member = team.member()
    issue = team.issue(stage(team.qa), assigneeAgentId=None, assigneeUserId=member.id)
    ok(member.submit(issue))
    member.membership.delete()
    ok(team.qa.take(issue).reject(issue))
    return issue, lambda: ok(team.admin.edit(issue, assigneeAgentId=team.dev.id))


def assignee_must_review(team):
    issue = team.issue(stage(team.dev))
    return issue, lambda: ok(team.admin.edit(issue, executionPolicy={"stages": [stage(team.dev, team.qa)]}))


def no_agent(team):
    issue = team.issue(stage(team.qa), assigneeAgentId=None)
    pause(team, team.dev)
    return issue, lambda: pause(team, team.dev, "resume")


def attempts_exhausted(team):
    issue = team.issue()
    team.dev.fail()
    return issue, lambda: ok(team.admin.retry(issue))


def recovery(team):
    ok(team.admin.send("PATCH", f"/agents/{team.dev.id}", {"onLostRun": "confirm", "reportsTo": team.qa.id}))
    run = team.dev.take(issue := team.issue())
    run.lapse()
    return issue, lambda: ok(run.finish("failed"))


def on_hold(team):
    cascade(team, issue := team.issue(), "pause")
    return issue, lambda: cascade(team, issue, "resume")


STALLS = [blocked, blocker_cancelled, blocker_in_backlog, children_in_backlog, agent_paused, assignee_left]
STALLS += [assignee_must_review, no_agent, attempts_exhausted, recovery, on_hold]


@pytest.mark.parametrize("stall", STALLS)
def test_a_stall_goes_to_a_person_once_and_ends_with_its_cause(team, stall):
    issue, mend = stall(team)
    sweep()
    sweep()
    assert team.wait(issue) == (stall.__name__, team.admin.id)
    assert team.admin.inbox()[issue]["waitingFor"]["reason"] == stall.__name__
    told = [each for each in team.actions(issue) if each in ("issue.stuck", "issue.handed_to_person")]
    assert len(told) == (stall is not on_hold)
    if stall not in (agent_paused, no_agent):
        assert team.dev.is_offered() is None
    mend()
    assert team.dev.is_offered() == issue, "at once, with no sweep"
    assert issue not in team.admin.inbox()


def test_every_reason_that_needs_a_person_says_what_to_do():
    assert set(REMEDIES) == set(NEEDS_PERSON) < set(WaitReason.values)


def test_pausing_an_agent_brings_its_waiting_work_to_a_person_until_it_is_resumed(team):
    issue = team.issue()
    for verb, wait in ("pause", ("agent_paused", team.admin.id)), ("resume", ("offered", team.dev.id)):
        pause(team, team.dev, verb)
        sweep()
        assert team.wait(issue) == wait


def test_a_stall_is_the_responsible_persons_and_an_admins_once_they_have_left(team):
    member = team.member()
    issue = team.issue(stage(team.dev), by=member)
    assert issue in member.inbox() and issue not in team.admin.inbox()
    member.membership.delete()
    sweep()
    assert issue in team.admin.inbox() and team.actions(issue).count("issue.stuck") == 2


def test_work_that_its_holder_unassigns_is_shown_to_a_person_and_any_agent_may_take_it(team):
    issue = team.issue()
    ok(team.dev.take(issue).edit(issue, assigneeAgentId=None))
    assert team.admin.inbox()[issue]["waitingFor"]["reason"] == "unassigned"
    assert team.qa.is_offered() == issue and issue not in team.admin.inbox()


@pytest.mark.parametrize("status", ["todo", "backlog", "done"])
def test_only_the_top_of_a_paused_subtree_is_in_the_inbox(team, status):
    middle = team.issue(parentId=(root := team.issue(status=status)))
    child = team.issue(parentId=middle)
    cascade(team, root, "pause")
    sweep()
    assert (list(team.admin.inbox()), team.wait(child)) == ([root if status == "todo" else middle], ("on_hold", None))


@pytest.mark.parametrize("kind", ["work", "review", "check"])
def test_a_worker_claims_only_its_kind(team, kind):
    issues = {
        "review": team.review(stage(team.qa, type="approval")),
        "check": team.review(stage(team.qa, type="check"), revision="abc"),
        "work": team.issue(assigneeAgentId=None),
    }
    assert [team.qa.is_offered(only=[kind]) for _ in range(2)] == [issues[kind], None]
    assert refused(team.qa.run().claim_next(only=["reviews"])) == "invalid_request"


def test_the_status_has_what_runs_what_waits_and_what_is_stuck(team):
    run = team.dev.take(running := team.issue())
    waiting, stuck = [team.issue(assigneeAgentId=team.qa.id) for _ in range(2)], team.issue(status="blocked")
    team.issue(status="backlog")
    status = team.admin.get(f"{team.url}/status?limit=1")
    shown = {name: (status[name]["count"], status[name]["issues"][0]["id"]) for name in ("running", "waiting", "stuck")}
    assert shown == {"running": (1, running), "waiting": (2, waiting[0]), "stuck": (1, stuck)}
    assert (status["running"]["issues"][0]["runId"], status["backlog"]) == (run.id, 1)
    assert status["absentAgentIds"] == [team.qa.id]
    assert [each["id"] for each in team.admin.get(f"{team.url}/issues?waitingFor=blocked,question")] == [stuck]
