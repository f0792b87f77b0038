"""Yield, resume and the delete fence."""

from datetime import timedelta

import pytest
from django.db.models import F

from reviews.actions.sweep import sweep
from reviews.models import Recovery, Run
from reviews.workspaces import cleanup
from tests.cascades.support import start, work
from tests.cast import ok, refused


def yields(run):
    return run.post(f"{run.url}/yield")


def ended(team):
    run = team.dev.run(workspace="a", cleanup="delete")
    ok(run.finish())
    return run


def pass_the_grace():
    Run.objects.update(finished_at=F("finished_at") - timedelta(minutes=1))


def clean_up():
    pass_the_grace()
    sweep()
    assert work()


def test_yield_frees_the_locks_and_resume_issues_a_new_token(team, hook):
    issue = team.issue()
    run = team.dev.take(issue, workspace="a", cleanup="delete")
    assert ok(yields(run))["status"] == ok(yields(run))["status"] == "paused"
    # Nothing writes to the issue, so its lock is still unreaped at the resume.
    assert (team.read(issue)["checkoutRunId"], refused(run.checkout(team.issue()))) == (None, "run_not_live")

    token = ok(team.dev.post(f"{run.url}/resume"))["token"]
    assert refused(run.checkout(issue)) == "unauthenticated"
    assert refused(team.dev.post(f"{run.url}/resume")) == "status_mismatch"
    assert (team.read(issue)["checkoutRunId"], Recovery.objects.count()) == (None, 0)
    run.token = token
    assert ok(run.checkout(issue))["lockEpoch"] == 2


def test_only_the_run_yields_and_only_its_agents_key_resumes(team):
    run, sibling = team.dev.run(), team.dev.run()
    assert {refused(caller.post(f"{run.url}/yield")) for caller in (sibling, team.admin)} == {"forbidden"}
    ok(yields(run))
    assert {refused(caller.post(f"{run.url}/resume")) for caller in (run, sibling, team.qa, team.admin)} == {
        "forbidden"
    }
    ok(team.admin.post(f"{run.url}/cancel"))
    assert refused(team.dev.post(f"{run.url}/resume")) == "status_mismatch"


@pytest.mark.parametrize("end", ["cancelled", "cancelled itself", "lapsed", "reported late", "asked to stop"])
def test_a_yield_never_revives_a_run_that_was_stopped(team, end):
    run = team.dev.run()
    if end in ("cancelled", "asked to stop"):
        ok(team.admin.post(f"{run.url}/cancel", graceSeconds=0 if end == "cancelled" else 60))
    if end in ("lapsed", "reported late"):
        run.lapse()
    if end in ("cancelled itself", "reported late"):
        ok(run.finish("cancelled" if end == "cancelled itself" else "succeeded"))
    assert refused(yields(run)) == ("status_mismatch" if end == "asked to stop" else "run_not_live")


@pytest.mark.parametrize("yield_first", [True, False])
def test_a_run_that_yields_and_exits_keeps_its_workspace_in_either_order(team, hook, yield_first):
    run = team.dev.run(workspace="a", cleanup="delete")
    for report in [yields, type(run).finish][:: 1 if yield_first else -1]:
        ok(report(run))
    clean_up()
    assert (run.row.status, hook.log) == ("paused", [])


def test_the_delete_waits_for_the_grace_and_is_marked_before_it_is_sent(team, hook, settings):
    settings.BATON_CLEANUP_GRACE_SECONDS = 59
    ok(team.dev.run(workspace="kept").finish())
    run = ended(team)
    sweep()
    assert run.row.delete_cleanup_dispatched_at is None
    pass_the_grace()
    sweep()
    assert (bool(team.admin.get(run.url)["deleteCleanupDispatchedAt"]), hook.log) == (True, [])
    assert refused(yields(run)) == refused(team.dev.post("/agents/me/runs", workspace="a")) == "cleanup_dispatched"
    assert refused(team.dev.run().checkout(team.issue(workspace="a"))) == "cleanup_dispatched"
    clean_up()
    assert (hook.log, hook.calls[0].json["runId"]) == (["delete a"], run.id)
    assert (team.admin.get(run.url)["cleanupState"], refused(yields(run))) == ("deleted", "cleanup_dispatched")
    team.dev.run(workspace="a")


def test_a_superseded_attempt_marks_nothing(team, hook):
    run = ended(team)
    pass_the_grace()
    ((run_id, attempt),) = cleanup.due(10).items()
    ok(yields(run))
    run.token = ok(team.dev.post(f"{run.url}/resume"))["token"]
    ok(run.finish())
    pass_the_grace()
    cleanup.dispatch(run_id, attempt)
    assert run.row.delete_cleanup_dispatched_at is None
    cleanup.dispatch(run_id, attempt + 1)
    cleanup.dispatch(run_id, attempt + 1)
    assert (work(), hook.log) == (True, ["delete a"])


def test_the_workspace_of_an_uncertain_run_stays_until_its_process_is_gone(team, hook):
    run = team.dev.run(workspace="a", cleanup="delete")
    run.lapse()
    sweep()
    clean_up()
    assert hook.log == []
    ok(team.admin.post(f"{run.url}/confirm"))
    clean_up()
    assert hook.log == ["delete a"]


@pytest.mark.parametrize("use", ["names it", "is paused in it", "holds an issue that has it"])
def test_a_workspace_stays_while_another_run_uses_it(team, hook, use):
    ended(team)
    other = team.dev.take(team.issue(workspace="a")) if use.startswith("holds") else team.dev.run(workspace="a")
    if use == "is paused in it":
        ok(yields(other))
    clean_up()
    assert hook.log == []
    ok(team.admin.post(f"{other.url}/cancel") if use == "is paused in it" else other.finish())
    clean_up()
    assert hook.log == ["delete a"]
    assert use != "names it" or refused(yields(other)) == "cleanup_dispatched"


def test_a_workspace_stays_while_a_cascade_uses_it(team, hook):
    issue = team.issue()
    ok(team.dev.take(issue, workspace="a", cleanup="delete").finish())
    start(team, issue, "cancel")
    clean_up()
    assert hook.log == ["rollback a"]
    clean_up()
    assert hook.log == ["rollback a", "delete a"]


def test_a_failed_delete_is_reported_and_can_be_retried(team, hook):
    run = ended(team)
    hook.script({"delete a": 500})
    clean_up()
    assert (hook.log, run.row.cleanup_state) == (["delete a"] * 3, "failed")
    assert "500" in team.admin.get(f"{team.url}/activity")[0]["details"]["error"]
    assert refused(team.dev.run().post(f"{run.url}/retry-cleanup")) == "forbidden"
    ok(team.admin.post(f"{run.url}/retry-cleanup"))
    assert refused(yields(run)) == "cleanup_dispatched"
    hook.script({"delete a": 404})
    clean_up()
    assert (run.row.cleanup_state, refused(team.admin.post(f"{run.url}/retry-cleanup"))) == (
        "deleted",
        "status_mismatch",
    )


def test_with_no_hook_the_cleanup_is_skipped_and_the_run_can_still_yield(team):
    run = ended(team)
    clean_up()
    assert (run.row.cleanup_state, ok(yields(run))["status"]) == ("skipped", "paused")
