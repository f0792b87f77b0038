"""Real threads on real connections."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
from django.db import connection, transaction

from reviews.actions.runs import cancel_run
from reviews.actions.sweep import sweep
from reviews.models import CheckoutLock, Event, Issue, Recovery, Run, Wake
from tests.cast import FENCE, ok, on_own_connection, outcome, race, refused, somebody_waits_for_us, stage
from tests.live import eventually


@pytest.fixture
def team(racing_team):
    return racing_team


def tally(calls):
    return Counter(outcome(reply) for reply in race(*calls))


@contextmanager
def queued_behind(*calls):
    """Start the calls inside a transaction's life, and let it commit only once they all wait for its locks."""

    def waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_stat_clear_snapshot()")
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
            )
            return cursor.fetchone()[0] == len(calls)

    replies, started = [], threading.Event()
    with ThreadPoolExecutor(1) as background:
        with transaction.atomic():
            yield replies
            racing = background.submit(race, *calls)
            racing.add_done_callback(lambda _: started.set())
            eventually(lambda: waiting() or started.is_set())
        replies += racing.result(60)


@pytest.mark.parametrize("kind", ["work", "review", "dead_holder"])
def test_racing_checkouts_have_one_winner(team, kind):
    issue, bot = (team.review(), team.qa) if kind == "review" else (team.issue(), team.dev)
    if kind == "dead_holder":
        bot.take(issue).lapse()
    epoch = team.read(issue)["lockEpoch"]
    assert tally([partial(bot.run().checkout, issue) for _ in range(8)]) == {"ok": 1, "issue_locked": 7}
    assert team.read(issue)["lockEpoch"] == epoch + 1


def test_racing_approvals_record_one_decision(team):
    issue = team.review()
    run = team.qa.take(issue)
    by_each_door = [
        partial(run.approve, issue),
        partial(run.reject, issue),
        partial(run.say, issue, "/approve"),
        partial(run.edit, issue, status="done", comment="Fine"),
    ]
    assert tally(by_each_door * 2) == {"ok": 1, "stage_changed": 7}
    assert len(team.decisions(issue)) == 1


def test_holder_beats_racing_siblings(team):
    issue = team.review(stage(team.qa), stage(team.admin))
    holder = team.qa.take(issue)
    replies = race(partial(holder.approve, issue), *(partial(team.qa.run().approve, issue) for _ in range(6)))
    assert outcome(replies[0]) == "ok"
    assert {outcome(reply) for reply in replies[1:]} <= {FENCE, "stage_changed", "not_a_decider"}
    assert team.decisions(issue, "createdByRunId") == [holder.id]


def test_stand_in_who_waited_does_not_decide_the_next_stage(team):
    issue, person = team.review(stage(team.qa), stage(team.bot())), team.member()
    holder = team.qa.take(issue)
    with queued_behind(partial(person.approve, issue), partial(person.say, issue, "/approve")) as replies:
        ok(holder.approve(issue))
    assert [refused(reply) for reply in replies] == ["stage_changed"] * 2


def test_approval_that_waited_does_not_submit_returned_work(team):
    issue, person = team.review(), team.member()
    holder = team.qa.take(issue)
    with queued_behind(partial(person.edit, issue, status="done", comment="Fine")) as replies:
        ok(holder.reject(issue))
    assert (refused(replies[0]), team.read(issue)["status"]) == ("stage_changed", "in_progress")


def test_racing_voters_fill_exactly_the_quorum(team):
    voters = [team.bot() for _ in range(5)]
    issue = team.review(stage(*voters, approvalsNeeded=3))
    assert tally([partial(voter.run().approve, issue) for voter in voters for _ in range(2)])["ok"] == 3
    assert len(set(team.decisions(issue, "seatId"))) == 3
    assert team.read(issue)["status"] == "done"


def test_write_that_waited_sees_the_cancel(team):
    issue = team.review()
    run, actor = team.qa.take(issue), team.admin.actor
    with queued_behind(partial(run.approve, issue)) as replies:
        cancel_run(actor, run.row)
    assert (refused(replies[0]), team.decisions(issue)) == ("run_not_live", [])


def test_clock_is_read_after_the_wait(team):
    issue = team.issue()
    run = team.dev.take(issue)
    Run.objects.filter(id=run.id).update(lease_seconds=1)
    ok(run.post(f"{run.url}/heartbeat"))
    with ThreadPoolExecutor(1) as background:
        with transaction.atomic():
            Run.objects.select_for_update().get(id=run.id)
            waited = background.submit(race, partial(run.edit, issue, title="Late"))
            eventually(lambda: team.admin.get(run.url)["status"] == "timed_out")
        assert refused(waited.result(60)[0]) == "run_not_live"


def test_reaper_that_waited_sees_the_renewed_lease(team):
    issue = team.issue()
    holder, rival = team.dev.take(issue), team.dev.run()
    good_until = holder.row.lease_expires_at
    holder.lapse()
    # As a heartbeat does that read the clock just in time, and has yet to commit.
    with queued_behind(partial(rival.checkout, issue)) as replies:
        Run.objects.filter(id=holder.id).update(lease_expires_at=good_until)
    assert (refused(replies[0]), holder.row.status) == ("issue_locked", "running")


def test_racing_reapers_open_one_recovery(team):
    issue = team.issue()
    team.dev.take(issue).lapse()
    race(sweep, sweep, sweep, partial(team.admin.say, issue, "Anyone there?"))
    assert Recovery.objects.count() == team.actions(issue).count("issue.lock_reaped") == 1
    assert CheckoutLock.objects.get(issue=issue).run_id is None


def test_locked_issue_does_not_keep_the_sweep_from_the_others(team):
    issues, run = [team.issue() for _ in range(3)], team.dev.run()
    for issue in issues:
        ok(run.checkout(issue))
    run.lapse()
    with transaction.atomic():
        Issue.objects.select_for_update().get(id=issues[0])
        race(sweep)
    assert [str(lock.issue_id) for lock in CheckoutLock.objects.exclude(run=None)] == issues[:1]


def test_runs_that_hold_each_others_issues_do_not_deadlock(team):
    first, second = team.issue(), team.issue()
    one, other = team.dev.take(first), team.dev.take(second)
    assert tally([partial(one.say, second, "Hello"), partial(other.say, first, "Hello")] * 6) == {"ok": 12}


def test_run_opened_during_a_pause_does_not_outlive_it(team):
    with queued_behind(partial(team.dev.post, "/agents/me/runs")) as replies:
        ok(team.admin.post(f"/agents/{team.dev.id}/pause"))
    assert refused(replies[0]) == "forbidden"


@pytest.mark.parametrize("link", ["blocker", "parent"])
def test_two_requests_cannot_close_a_cycle_together(team, link):
    def point(issue, at):
        return team.admin.edit(issue, **({"parentId": at} if link == "parent" else {"blockedByIssueIds": [at]}))

    a, b, c, d = (team.issue() for _ in range(4))
    ok(point(a, b))
    ok(point(c, d))
    with queued_behind(partial(point, d, a)) as replies:
        ok(point(b, c))
    assert refused(replies[0]) == "cycle"


def test_last_two_blockers_closing_together_still_wake(team):
    first, second = team.issue(), team.issue()
    waiting = team.issue(assigneeAgentId=team.qa.id, blockedByIssueIds=[first, second])
    with queued_behind(partial(team.admin.submit, second)) as replies:
        ok(team.admin.submit(first))
    ok(replies[0])
    assert Wake.objects.filter(issue=waiting, reason="issue_blockers_resolved").count() == 1


def test_claim_next_hands_each_issue_out_once(team):
    issues = {team.issue(assigneeAgentId=None) for _ in range(5)}
    replies = race(*(bot.run().claim_next for bot in (team.dev, team.qa) for _ in range(4)))
    claimed = [ok(reply)["id"] for reply in replies if reply.status_code != 204]
    assert sorted(claimed) == sorted(issues)


def test_claim_next_passes_over_a_busy_issue_but_waits_for_the_last(team):
    busy, free = team.issue(priority="high"), team.issue()
    first, second = team.dev.run(), team.dev.run()
    with queued_behind(second.claim_next) as replies:
        ok(team.admin.say(busy, "Still thinking"))
        assert ok(race(first.claim_next)[0])["id"] == free
    assert ok(replies[0])["id"] == busy


def test_racing_retries_make_one_issue(team):
    create = partial(team.admin.send, "POST", f"{team.url}/issues", {"title": "Once"}, Idempotency_Key="k")
    assert len({ok(reply)["id"] for reply in race(*[create] * 6)}) == len(team.admin.get(f"{team.url}/issues")) == 1


def test_retry_that_arrives_before_the_first_has_committed_gets_its_reply(team):
    comment = partial(team.admin.say, team.issue(), "Once", idempotencyKey="k")
    with queued_behind(comment) as replies:
        first = ok(comment())
    assert ok(replies[0]) == first


def test_racing_creates_get_consecutive_numbers(team):
    replies = race(*[partial(team.admin.post, f"{team.url}/issues", title="Again")] * 6)
    assert sorted(ok(reply)["issueNumber"] for reply in replies) == [1, 2, 3, 4, 5, 6]


def test_a_create_that_waited_for_its_number_has_the_later_time(team):
    create = partial(team.admin.post, f"{team.url}/issues", title="Again", assigneeAgentId=team.dev.id)
    with ThreadPoolExecutor(1) as thread:
        with transaction.atomic():
            ok(create())
            late = thread.submit(on_own_connection, create)
            eventually(somebody_waits_for_us)
            second = team.row(ok(create())["id"])
        third = team.row(ok(late.result(60))["id"])
    (event,) = Event.objects.filter(issue=third, action="issue.created")
    assert (second.number, third.number, event.details["identifier"]) == (2, 3, third.identifier)
    assert second.created_at < third.created_at == third.updated_at == event.created_at


def test_racing_document_writes_lose_no_revision(team):
    issue = team.issue()
    base = ok(team.admin.write_document(issue))["latestRevisionId"]
    calls = [partial(team.admin.write_document, issue, baseRevisionId=base)] * 4
    assert tally(calls) == {"ok": 1, "stale_revision": 3}


def test_checkout_comment_and_decision_take_no_lock_on_the_company(team):
    elsewhere, issue = team.review(), team.review()
    mine, run = team.qa.run(), team.qa.run()
    with transaction.atomic():
        team.issue(parentId=elsewhere)
        ok(mine.approve(elsewhere))
        for call in partial(run.checkout, issue), partial(run.say, issue, "Reading"), partial(run.approve, issue):
            ok(race(call)[0])
