"""Real threads on real PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection

from reviews.jobs.journals import advance_journal
from reviews.models import CLOSED, CheckoutLock, Issue, Run, live_run
from reviews.workspaces import cleanup
from tests.cascades.support import ask, jobs, start, started_tree, statuses, work
from tests.cast import ok, on_own_connection, outcome, overlapping, race
from tests.live import eventually


@pytest.fixture
def due_run(racing_team, hook, settings):
    settings.BATON_CLEANUP_GRACE_SECONDS = 0

    def make(workspace="a"):
        run = racing_team.dev.run(workspace=workspace, cleanup="delete")
        ok(run.finish())
        return run, partial(cleanup.dispatch, run.row.id, 0)

    return make


def test_a_yield_and_the_delete_have_exactly_one_winner(racing_team, hook, due_run):
    def result(run, reply):
        assert work()
        row = run.row
        return outcome(reply), row.status, bool(row.delete_cleanup_dispatched_at), f"delete {row.workspace}" in hook.log

    yield_won, delete_won = ("ok", "paused", False, False), ("cleanup_dispatched", "succeeded", True, True)
    run, dispatch = due_run("yield-first")
    assert result(run, overlapping(partial(run.post, f"{run.url}/yield"), dispatch)[0]) == yield_won
    run, dispatch = due_run("delete-first")
    assert result(run, overlapping(dispatch, partial(run.post, f"{run.url}/yield"))[1]) == delete_won
    for round in range(8):
        run, dispatch = due_run(f"round-{round}")
        assert result(run, race(partial(run.post, f"{run.url}/yield"), dispatch, dispatch)[0]) in (
            yield_won,
            delete_won,
        )
    assert len(hook.log) == len(set(hook.log))


@pytest.mark.parametrize("way_in", ["new run", "checkout", "edit", "create"])
def test_entering_a_workspace_and_deleting_it_exclude_each_other(racing_team, due_run, way_in):
    def enter(name):
        if way_in == "new run":
            return partial(racing_team.dev.post, "/agents/me/runs", workspace=name)
        if way_in == "edit":
            issue = racing_team.issue()
            return partial(racing_team.dev.take(issue).edit, issue, workspace=name)
        if way_in == "create":
            fields = {"title": "Started at once", "status": "in_progress", "workspace": name}
            return partial(racing_team.dev.run().post, f"{racing_team.url}/issues", **fields)
        return partial(racing_team.dev.run().checkout, racing_team.issue(workspace=name))

    run, dispatch = due_run("a")
    assert (outcome(overlapping(enter("a"), dispatch)[0]), run.row.cleanup_state) == ("ok", "waiting")
    run, dispatch = due_run("b")
    assert outcome(overlapping(dispatch, enter("b"))[1]) == "cleanup_dispatched"


@pytest.mark.parametrize("report", ["heartbeat", "finish", "yield"])
def test_a_report_that_a_resume_overtakes_does_not_touch_the_new_process(racing_team, report):
    run = racing_team.dev.run()
    ok(run.post(f"{run.url}/yield"))
    late = run.finish if report == "finish" else partial(run.post, f"{run.url}/{report}")
    _, reply = overlapping(partial(racing_team.dev.post, f"{run.url}/resume"), late)
    assert (outcome(reply), run.row.status) == ("run_not_live", "running")


def test_a_write_just_before_a_cancel_is_caught_and_one_just_after_is_refused(racing_team):
    team = racing_team
    outside = team.issue()

    def writes(root):
        child, review = team.issue(parentId=root), team.review(parentId=root)
        return {
            "child": partial(team.admin.post, f"{team.url}/issues", title="Late", parentId=child),
            "move": partial(team.admin.edit, outside, parentId=child),
            "checkout": partial(team.dev.run().checkout, child),
            "decision": partial(team.qa.run().reject, review),
        }

    for name in ("child", "move", "checkout", "decision"):
        root = team.issue()
        write, cancel = overlapping(writes(root)[name], partial(ask, team, root, "cancel"))
        assert (outcome(write), outcome(cancel)) == ("ok", "ok")
        assert set(Issue.objects.exclude(parent=None).values_list("status", flat=True)) == {"cancelled"}
        assert not Run.objects.filter(live_run(), claims__issue__parent=root, claims__issue__review_status="").exists()
    for name in ("child", "move", "checkout", "decision"):
        root = team.issue()
        assert outcome(overlapping(partial(ask, team, root, "pause"), writes(root)[name])[1]) == "tree_held"


@pytest.mark.parametrize("workspaces", ["", "ab"])
def test_a_crowd_racing_cascades_causes_no_deadlock_and_no_escape(racing_team, hook, workspaces):
    team = racing_team
    for round in range(3):
        root, *_ = started_tree(team, [f"{name}{round}" for name in workspaces])
        todo = [team.issue(parentId=root) for _ in range(3)]
        reviews = [team.review(parentId=parent) for parent in todo]
        worker, reviewer = team.dev.run(), team.qa.run()
        cancel, *others = race(
            partial(ask, team, root, "cancel"),
            partial(ask, team, todo[0], "cancel"),
            *(partial(worker.checkout, issue) for issue in todo),
            *(partial(reviewer.approve, issue) for issue in reviews),
            *(partial(reviewer.post, f"{team.url}/issues", title="Late", parentId=issue) for issue in reviews),
        )
        assert work()
        assert {outcome(reply) for reply in others} <= {
            "ok",
            "tree_held",
            "run_not_live",
            "stage_changed",
            "status_mismatch",
            "issue_locked",
        }
        hold = team.admin.get(f"/issues/{root}/tree-holds/{ok(cancel)['hold']['id']}")
        # A child may be added to a cancelled issue once the cascade is over.
        assert hold["status"] == "applied"
        assert (
            not Issue.objects.filter(created_at__range=(team.row(root).created_at, hold["appliedAt"]))
            .exclude(status__in=CLOSED)
            .exists()
        )
        assert not CheckoutLock.objects.filter(live_run("run__")).exists()
        assert [status == "done" for status in statuses(team, reviews)] == [outcome(r) == "ok" for r in others[4:7]]


def test_workers_that_get_the_same_job_make_one_call(racing_team, hook):
    start(racing_team, started_tree(racing_team, "a")[0], "cancel")
    race(*[partial(advance_journal, **jobs().get().args)] * 4)
    assert hook.log == ["rollback a"]


def test_a_slow_worker_locks_nothing_and_its_late_outcome_is_dropped(racing_team, hook):
    url = start(racing_team, started_tree(racing_team, "a")[0], "cancel")
    thaw = threading.Event()
    hook.answer = lambda *_: thaw.wait(60) and 422
    with ThreadPoolExecutor(1) as thread, connection.cursor() as cursor:
        slow = thread.submit(on_own_connection, partial(advance_journal, **jobs().get().args))
        eventually(lambda: hook.log)
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity"
            " WHERE datname = current_database() AND state LIKE 'idle in transaction%%'"
        )
        open_transactions = cursor.fetchone()[0]
        hook.script({})
        took_over = work()
        thaw.set()
        slow.result(60)
    assert (open_transactions, took_over, work()) == (0, True, True)
    assert (racing_team.admin.get(url)["status"], hook.log) == ("applied", ["rollback a"] * 2)
