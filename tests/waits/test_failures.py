"""Attempts that fail, outages that are no failure, and what a run is told and leaves behind."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.db.models.functions import Now

from reviews import limits
from reviews.actions.retention import prune_logs
from reviews.actions.sweep import sweep
from reviews.models import Issue, LogChunk, Run
from tests.cast import ok, refused, stage
from tracker.runner import shipping


def log_of(team, run, offset=0):
    return team.admin.get(f"{run.url}/log?offset={offset}")


def write(run, content, **body):
    return ok(run.post(f"{run.url}/log", content=content, **body))["nextOffset"]


@pytest.mark.parametrize("role", ["author", "reviewer"])
def test_a_person_gets_the_last_lines_and_can_give_the_issue_back(team, role):
    issue, bot = (team.issue(), team.dev) if role == "author" else (team.review(), team.qa)
    for _ in range(3):
        assert bot.fail("starting\n" * 50 + "\x1b[31minvalid API key\x1b[0m\n\n", attempts=3)["spentAttempt"]
    wait = team.admin.inbox()[issue]["waitingFor"]
    assert wait["reason"] == "attempts_exhausted"
    assert wait["detail"] == "starting\n" * 19 + "invalid API key\n[Exit status 1.]"
    assert "    invalid API key" in team.admin.get(f"/issues/{issue}/comments?order=desc")[0]["body"]

    assert refused(bot.run().retry(issue)) == "forbidden"
    assert ok(team.admin.retry(issue))["waitingFor"]["agentId"] == bot.id
    assert ok(bot.run().claim_next(maxAttempts=3))["attempts"] == 1


def test_a_retry_says_why_it_would_not_help(team):
    issue = team.issue(blockedByIssueIds=[team.issue(status="backlog")])
    assert "a blocker is in the backlog" in team.admin.retry(issue).json()["error"]
    failed = team.issue(assigneeAgentId=team.qa.id)
    team.qa.fail()
    ok(team.admin.post(f"/agents/{team.qa.id}/pause"))
    assert refused(team.admin.retry(failed)) == "no_eligible_participant"


def test_a_member_does_not_end_an_escalation_that_is_not_theirs(team):
    issue = team.review()
    team.qa.fail()
    assert refused(team.member().retry(issue)) == "forbidden"


def test_a_retry_cuts_a_back_off_short(team):
    issue, run = team.issue(), team.dev.run()
    ok(run.claim_next(maxAttempts=3, backoffSeconds=600))
    ok(run.finish("failed", settle=True))
    assert (team.wait(issue), team.dev.is_offered()) == (("back_off", team.dev.id), None)
    ok(team.admin.retry(issue))
    assert team.dev.is_offered() == issue


def test_an_outage_spends_no_attempt_and_one_that_lasts_reaches_a_person_once(team):
    issue = team.issue()
    team.dev.fail(attempts=2)
    for _ in range(3):
        assert not team.dev.fail("rate limit", attempts=2, outage=True)["spentAttempt"]
    assert (team.wait(issue), team.read(issue)["attempts"]) == (("outage", team.dev.id), 1)
    assert issue not in team.admin.inbox()

    Issue.objects.update(outage_since=F("outage_since") - timedelta(minutes=15))
    for _ in range(2):
        team.dev.fail("rate limit", attempts=2, outage=True)
        assert "rate limit" in team.admin.inbox()[issue]["waitingFor"]["detail"]
    assert (team.wait(issue)[0], team.actions(issue).count("issue.stuck")) == ("long_outage", 1)
    assert team.dev.is_offered() == issue and issue not in team.admin.inbox()
    assert refused(team.dev.run().finish(outage=True)) == "invalid_request"


def test_an_outage_whose_worker_has_gone_reaches_a_person_and_holds_up_no_other_work(team):
    issue, other = team.issue(), team.issue()
    team.dev.fail(outage=True)
    Issue.objects.update(outage_since=F("outage_since") - timedelta(minutes=15))
    sweep()
    assert team.wait(issue) == ("long_outage", team.admin.id)
    assert [team.dev.is_offered(), team.dev.is_offered()] == [other, issue]


def test_a_run_that_was_stopped_spends_no_attempt(team):
    issue, run = team.issue(), team.dev.run()
    ok(run.claim_next(maxAttempts=1, backoffSeconds=0))
    assert not ok(run.finish("cancelled", settle=True))["spentAttempt"]
    assert team.dev.is_offered() == issue


@pytest.mark.parametrize("trick", ["delegating", "blocking", "handing on"])
def test_agents_that_go_round_in_circles_reach_a_person(team, monkeypatch, trick):
    monkeypatch.setattr(limits, "TURNS", 4)
    ok(team.admin.submit(done := team.issue()))
    issue = team.issue()
    for turn in range(4):
        run = (team.qa if trick == "handing on" and turn % 2 else team.dev).run()
        assert ok(run.claim_next(maxAttempts=1))["id"] == issue
        if trick == "delegating":
            ok(team.admin.submit(team.issue(by=run, parentId=issue)))
        elif trick == "blocking":
            ok(run.edit(issue, blockedByIssueIds=[]))
            ok(run.edit(issue, status="blocked", blockedByIssueIds=[done]))
        else:
            ok(run.edit(issue, assigneeAgentId=(team.dev if turn % 2 else team.qa).id))
        ok(run.finish(settle=True))
    assert team.dev.is_offered() is None
    sweep()
    assert team.wait(issue) == ("attempts_exhausted", team.admin.id)
    assert "4 runs in a row" in team.admin.get(f"/issues/{issue}/comments?order=desc")[0]["body"]


@pytest.mark.parametrize(
    "taking",
    [
        lambda team, issue: ok(team.admin.edit(issue, assigneeAgentId=team.qa.id)),
        lambda team, issue: ok(team.admin.edit(issue, status="cancelled")),
        lambda team, issue: ok(team.admin.post(f"/issues/{issue}/admin/force-release")),
        lambda team, issue: ok(team.admin.submit(issue)),
    ],
    ids=["reassigned", "cancelled", "forced", "submitted"],
)
def test_a_run_is_told_of_an_issue_that_was_taken_from_it(team, taking):
    run = team.dev.take(issue := team.issue(stage(team.qa)))
    ok(run.checkout(own_act := team.issue()))
    ok(run.submit(own_act))
    taking(team, issue)
    assert ok(run.post(f"{run.url}/heartbeat"))["lostIssueIds"] == [issue]


def test_a_run_that_takes_its_issue_again_has_not_lost_it(team):
    run = team.dev.take(issue := team.issue())
    ok(team.admin.post(f"/issues/{issue}/admin/force-release"))
    ok(run.checkout(issue))
    assert run.get(run.url)["lostIssueIds"] == []


def test_a_run_that_only_waited_can_be_forgotten(team):
    idle, busy = team.dev.run(), team.dev.take(team.issue())
    assert refused(busy.send("DELETE", idle.url)) == "forbidden"
    assert refused(busy.send("DELETE", busy.url)) == "status_mismatch"
    ok(idle.send("DELETE", idle.url))
    assert [run["id"] for run in team.admin.get(f"{team.url}/heartbeat-runs")] == [busy.id]


def test_a_log_is_read_from_an_offset_and_a_repeated_piece_is_stored_once(team):
    run = team.dev.run()
    assert [write(run, "één ", offset=0), write(run, "één 🙂", offset=0), write(run, "!")] == [4, 5, 6]
    assert log_of(team, run) == {"content": "één 🙂!", "nextOffset": 6}
    assert [log_of(team, run, offset)["content"] for offset in (4, 6, 99)] == ["🙂!", "", ""]
    assert LogChunk.objects.count() == 1
    assert refused(team.dev.run().post(f"{run.url}/log", content="x")) == "forbidden"
    assert refused(run.post(f"{run.url}/log", content="x" * (limits.LOG_CHUNK + 1))) == "invalid_request"


def test_a_long_log_keeps_its_start_and_its_end(team):
    assert (shipping.KEPT, shipping.CHUNK) == (limits.LOG_KEPT, limits.LOG_CHUNK)
    run, letters = team.dev.run(), "abcdefghijklm"
    for letter in letters:
        write(run, letter * limits.LOG_CHUNK)
    start, end = ("".join(letter * limits.LOG_CHUNK for letter in part) for part in (letters[:5], letters[-5:]))
    assert log_of(team, run) == {
        "content": f"{start}\n[300,000 characters were not kept]\n{end}",
        "nextOffset": 1_300_000,
    }


def test_logs_are_pruned_once_their_runs_have_long_ended(team):
    old, recent, live = (team.dev.run() for _ in range(3))
    for run in old, recent, live:
        write(run, "text")
    ok(old.finish()), ok(recent.finish())
    long_ago = Now() - timedelta(days=15)
    LogChunk.objects.update(created_at=long_ago)
    Run.objects.filter(id=old.id).update(finished_at=long_ago)
    prune_logs(timedelta(days=14))
    assert [log_of(team, run)["content"] for run in (old, recent, live)] == ["", "text", "text"]
