from datetime import UTC, datetime, time, timedelta

import pytest
from django.db import transaction
from procrastinate.contrib.django.models import ProcrastinateJob

from reviews.actions.sweep import sweep
from reviews.models import Event, Issue, UsageReport
from reviews.queries.stalls import stalled_ids
from tests.cast import ok, overlapping, refused, stage
from tests.costs.spending import allow, days_pass, exhaust, spend
from tests.waits.promise import check_promise_7
from tracker.jobs import mail


def is_over(bot):
    return bot.get("/agents/me")["overBudget"]


def alarms():
    return Event.objects.filter(action="agent.over_budget")


def settle():
    sweep()
    assert not stalled_ids(timedelta(minutes=15)), "the sweep would come back to it for ever"


def test_only_an_admin_sets_a_budget(team):
    made = ok(team.admin.post(f"{team.url}/agents", name="New", dailyBudgetUsd=20.5, dailyBudgetTokens=2_000_000))
    assert (made["dailyBudgetUsd"], made["dailyBudgetTokens"], made["overBudget"]) == (20.5, 2_000_000, False)
    for caller in team.member(), team.dev.run():
        assert refused(caller.send("PATCH", "/agents/dev", {"dailyBudgetUsd": None})) == "forbidden"
    for nothing in {"dailyBudgetUsd": 0}, {"dailyBudgetUsd": 1e-9}, {"dailyBudgetTokens": 0}:
        assert refused(team.admin.send("PATCH", "/agents/dev", nothing)) == "invalid_request"


@pytest.mark.parametrize("last", [{"costUsd": 0.1}, {"outputTokens": 1}])
def test_reaching_either_budget_ends_the_day(team, last):
    allow(team, team.dev, dailyBudgetUsd=0.8, dailyBudgetTokens=100)
    spend(team.dev, costUsd=0.7, inputTokens=90, outputTokens=9)
    spend(team.qa, costUsd=5)
    team.issue(), team.issue()
    assert not is_over(team.dev) and team.dev.is_offered()
    spend(team.dev, **last)
    assert is_over(team.dev) and not team.dev.is_offered()


def test_a_day_runs_from_midnight_to_midnight_in_utc(team):
    allow(team, team.dev, dailyBudgetUsd=1)
    spend(team.dev, costUsd=0.9)
    midnight = datetime.combine(datetime.now(UTC), time.min, UTC)
    UsageReport.objects.update(created_at=midnight - timedelta(microseconds=1))
    spend(team.dev, costUsd=0.9)
    assert not is_over(team.dev)
    UsageReport.objects.filter(created_at__gt=midnight).update(created_at=midnight)
    spend(team.dev, costUsd=0.1)
    until = team.dev.run().checkout(team.issue()).json()["details"]["until"]
    assert datetime.fromisoformat(until) == midnight + timedelta(days=1)


def test_no_other_way_takes_a_lock(team):
    work, review = team.issue(assigneeAgentId=team.qa.id), team.review()
    exhaust(team, team.qa)
    run = team.qa.run()
    for attempt in (
        run.checkout(work),
        run.checkout(review),
        run.edit(work, status="in_progress"),
        run.post(f"{team.url}/issues", title="More", status="in_progress", assigneeAgentId=team.qa.id),
    ):
        assert refused(attempt) == "over_budget"


def test_runs_at_work_finish(team):
    work, review = team.issue(assigneeAgentId=team.qa.id), team.review()
    worker, reviewer = team.qa.take(work), team.qa.take(review)
    exhaust(team, team.qa)
    settle()
    assert team.wait(work) == team.wait(review) == ("run", team.qa.id)
    ok(worker.checkout(work))
    assert ok(worker.submit(work))["status"] == "done"
    ok(reviewer.approve(review))


def assigned(team):
    return team.issue(assigneeAgentId=team.qa.id)


def pinned(team):
    return team.review()


def unassigned(team):
    """`dev` is needed to review it."""
    return team.issue(stage(team.dev), assigneeAgentId=None)


def begun_and_unassigned(team):
    issue = team.issue(stage(team.dev), status="in_progress", assigneeAgentId=None, assigneeUserId=team.admin.id)
    ok(team.admin.edit(issue, assigneeUserId=None))
    return issue


WAITING = [assigned, pinned, unassigned, begun_and_unassigned]
RELIEFS = {
    "new day": lambda team: days_pass(),
    "raised": lambda team: allow(team, team.qa, dailyBudgetUsd=2),
    "removed": lambda team: allow(team, team.qa, dailyBudgetUsd=None),
}


@pytest.mark.parametrize("waiting", WAITING)
def test_waiting_issue_goes_to_a_person_and_comes_back(team, waiting):
    issue = waiting(team)
    before = team.wait(issue)
    exhaust(team, team.qa)
    settle()
    assert team.wait(issue) == ("over_budget", team.admin.id)
    assert team.admin.inbox()[issue]["waitingFor"]["detail"] == "Qa"
    check_promise_7(team, [team.admin], [team.dev, team.qa])
    for relieve in RELIEFS.values():
        with transaction.atomic():
            relieve(team)
            settle()
            assert team.wait(issue) == before and team.qa.is_offered() == issue
            transaction.set_rollback(True)


@pytest.mark.parametrize("waiting", WAITING)
def test_issue_that_comes_later_says_so_at_once(team, waiting):
    exhaust(team, team.qa)
    assert team.wait(waiting(team)) == ("over_budget", team.admin.id)


def test_relief_needs_no_sweep(team):
    exhaust(team, team.dev)
    issue = team.issue()
    days_pass()
    assert team.dev.is_offered() == issue


def test_unassigned_work_waits_only_while_no_other_agent_can_take_it(team):
    issue = team.issue(assigneeAgentId=None)
    exhaust(team, team.dev)
    for agent, verb, reason in [
        ("qa", "resume", "offered"),
        ("qa", "pause", "over_budget"),
        ("dev", "pause", "no_agent"),
        ("dev", "resume", "over_budget"),
        ("qa", "resume", "offered"),
    ]:
        ok(team.admin.post(f"/agents/{agent}/{verb}"))
        settle()
        assert team.wait(issue)[0] == reason
    assert not team.dev.is_offered() and team.qa.is_offered() == issue


def test_back_off_outlasts_a_budget(team):
    issue, run = team.issue(), team.dev.run()
    ok(run.claim_next(maxAttempts=3, backoffSeconds=600))
    ok(run.finish("failed", settle=True))
    exhaust(team, team.dev)
    settle()
    assert team.wait(issue)[0] == "over_budget"
    allow(team, team.dev, dailyBudgetUsd=None)
    assert not team.dev.is_offered()
    settle()
    assert team.wait(issue)[0] == "back_off"


def test_last_attempt_is_still_handed_over(team):
    issue = team.issue()
    allow(team, team.dev, dailyBudgetUsd=1)
    team.dev.fail(usage={"costUsd": 3})
    settle()
    assert team.wait(issue)[0] == "attempts_exhausted"


def test_waiting_for_a_budget_is_no_long_outage(team):
    issue = team.issue()
    allow(team, team.dev, dailyBudgetUsd=1)
    team.dev.fail(outage=True, usage={"costUsd": 3})
    Issue.objects.exclude(outage_since=None).update(outage_since=datetime.now(UTC) - timedelta(days=1))
    days_pass()
    settle()
    assert team.wait(issue)[0] == "offered"


def test_people_are_mailed_once(team, settings, mailoutbox):
    settings.EMAIL_HOST = "unused"
    owner = team.member()
    issue = team.issue(by=owner)
    exhaust(team, team.dev)
    for _ in range(2):
        spend(team.dev, costUsd=1)
        ok(team.admin.edit(issue, title="Again"))
        settle()
    jobs = ProcrastinateJob.objects.filter(task_name="mail.send").order_by("id")
    for job in jobs:
        mail.send(**job.args)
    of_agent, of_issue = mailoutbox
    assert (of_agent.to, of_agent.subject) == ([team.admin.person.email], "Over budget: Dev")
    assert "daily budget of $1.00" in of_agent.body
    assert of_issue.to == [owner.person.email] and "Raise the agent's budget" in of_issue.body

    allow(team, team.dev, dailyBudgetUsd=None)
    settle()
    for job in jobs:
        mail.send(**job.args)
    assert len(mailoutbox) == 2, "stale news is dropped"


def test_each_crossing_is_told_though_no_issue_waits(team):
    spend(team.dev, costUsd=5)
    assert allow(team, team.dev, dailyBudgetUsd=4)["overBudget"]
    assert allow(team, team.dev, dailyBudgetUsd=5)["overBudget"]
    assert alarms().count() == 1
    days_pass()
    spend(team.dev, costUsd=5)
    assert alarms().count() == 2


@pytest.mark.parametrize("first", ["usage", "budget"])
def test_overlapping_changes_see_each_other(racing_team, first):
    team = racing_team
    allow(team, team.dev, dailyBudgetUsd=2 if first == "usage" else 100)
    one, other = team.dev.run(), team.dev.run()
    firsts = {
        "usage": lambda: ok(one.finish(usage={"costUsd": 1})),
        "budget": lambda: allow(team, team.dev, dailyBudgetUsd=1),
    }
    overlapping(firsts[first], lambda: ok(other.finish(usage={"costUsd": 1})))
    assert is_over(team.dev) and alarms().count() == 1


def test_asking_in_vain_tries_no_issue(team, django_assert_num_queries):
    """So it also notifies nobody, and a long poll sleeps."""
    team.issue(), team.issue(assigneeAgentId=None)
    exhaust(team, team.dev)
    run = team.dev.run()
    with django_assert_num_queries(6):
        assert run.claim_next().status_code == 204
