"""Cascades that call the workspace hook, and how they are undone."""

import threading

import pytest
from standardwebhooks import Webhook

from reviews.actions.sweep import sweep
from reviews.cascades import changes
from reviews.models import Issue
from tests.cascades.support import ask, cascade, held, start, started_tree, statuses, work
from tests.cast import ok, refused
from tests.workspaces.repos import do_awkward_work, do_work, picture

ROLLBACKS = ["rollback a", "rollback b", "rollback c"]
RESTORES = ["restore c", "restore b", "restore a"]


def all_issues():
    """But for how long each has waited, which a hold begins anew."""
    sweep()
    return [row | {"waiting_since": None} for row in Issue.objects.order_by("number").values()]


def test_each_started_workspace_is_rolled_back_once_and_restored_newest_first(team, hook):
    root, *children = started_tree(team, "abac")
    team.issue(parentId=root, workspace="unstarted")
    ok(team.dev.take(team.issue(parentId=root, workspace="b")).submit(Issue.objects.latest("number").id))
    started = ok(ask(team, root, "cancel"))
    assert (started["hold"]["status"], started["preview"]["workspaces"]) == ("applying", ["a", "b", "c"])
    assert "shares the workspace b" in started["preview"]["warnings"][0]
    assert refused(team.dev.run().checkout(children[0])) == "tree_held"
    assert work()
    assert (hook.log, set(statuses(team, [root, *children]))) == (ROLLBACKS, {"cancelled"})
    call = Webhook(hook.secret).verify(hook.calls[0].body, dict(hook.calls[0].headers))
    run = team.admin.get(f"/issues/{children[0]}/runs")[0]
    assert (call["issueId"], call["runId"], call["snapshotId"]) == (children[0], run["id"], started["hold"]["id"])

    assert cascade(team, root, "restore")["status"] == "applied"
    assert sorted(hook.log[3:]) == sorted(RESTORES)
    assert {call.json["snapshotId"] for call in hook.calls} == {started["hold"]["id"]}
    assert set(statuses(team, [root, *children])) == {"todo"}


def test_a_cancel_that_fails_at_its_third_child_leaves_every_file_and_issue_as_it_was(team, git_hook, directory, repo):
    paths = [directory.ensure(name, repo) for name in "abcd"]
    for path in paths:
        do_work(path)
        do_awkward_work(path)
    root, *_ = started_tree(team, "abcd")
    sweep()
    before = [picture(path) for path in paths], all_issues()
    # The third rollback gets as far as moving the files away, and then cannot move its branch.
    (stale_lock := repo / ".git/refs/heads/baton/c.lock").touch()

    url = start(team, root, "cancel")
    while team.admin.get(url)["status"] == "applying":
        work(1)
    assert [(path / "script").exists() for path in paths] == [False, False, False, True]
    stale_lock.unlink()
    assert work()

    hold = team.admin.get(url)
    assert (hold["status"], hold["undoFailures"]) == ("rolled_back", [])
    assert hold["error"] == "The rollback of workspace c failed. The hook answered 503."
    assert ([picture(path) for path in paths], all_issues()) == before


def test_restoring_a_tree_restores_its_worktrees_also_after_a_failed_try(team, git_hook, directory, repo):
    paths = [directory.ensure(name, repo) for name in "ab"]
    fresh = [picture(path) for path in paths]
    for path in paths:
        do_work(path)
    worked = [picture(path) for path in paths]
    issues = started_tree(team, "ab")
    assert cascade(team, issues[0], "cancel")["status"] == "applied"
    assert [picture(path) for path in paths] == fresh

    (paths[0] / ".git").rename(paths[0] / "moved")
    assert cascade(team, issues[0], "restore")["status"] == "rolled_back"
    (paths[0] / "moved").rename(paths[0] / ".git")
    assert ([picture(path) for path in paths], set(statuses(team, issues))) == (fresh, {"cancelled"})

    assert cascade(team, issues[0], "restore")["status"] == "applied"
    assert ([picture(path) for path in paths], set(statuses(team, issues))) == (worked, {"todo"})


@pytest.mark.parametrize(("status", "tries"), [(422, 1), (404, 1), (302, 1), (500, 3)])
def test_every_step_tried_is_undone_newest_first(team, hook, status, tries):
    issues = started_tree(team, "abcd")
    hook.script({"rollback c": status, "restore b": 404, "restore a": 410})
    hold = cascade(team, issues[0], "cancel")
    assert hook.log == ROLLBACKS[:2] + ["rollback c"] * tries + RESTORES
    assert len({call.headers["webhook-id"] for call in hook.calls}) == 6
    assert hook.calls[0].json["sequence"] < hook.calls[-1].json["sequence"]
    assert (hold["status"], str(status) in hold["error"], held(team, issues)) == ("rolled_back", True, [False] * 5)
    steps = [(step["status"], step["absent"]) for step in hold["steps"]]
    assert steps == [("undone", True), ("undone", True), ("undone", False), ("pending", False)]


def test_a_call_that_times_out_or_fails_briefly_is_tried_again(team, hook, settings):
    root, _ = started_tree(team, "a")
    url = start(team, root, "cancel")
    answered = threading.Event()
    hook.answer = lambda *_: answered.wait(30) and 200
    settings.BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS = 0.05
    work(1)
    answered.set()
    settings.BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS = 30
    hook.script({"rollback a": 503})
    work(1)
    assert team.admin.get(url)["steps"][0]["status"] == "started"
    hook.script({})
    assert work()
    assert team.admin.get(url)["status"] == "applied"


def test_a_workspace_that_has_gone_does_not_stop_a_cancel(team, git_hook):
    hold = cascade(team, started_tree(team, "a")[0], "cancel")
    assert (hold["status"], hold["steps"][0]["absent"]) == ("applied", True)


def test_failed_undos_are_named_stay_held_and_can_be_retried_or_dismissed(team, hook):
    root, a, b, c = issues = started_tree(team)
    hook.script({"rollback c": 422, "restore c": 409, "restore b": 500})
    url = start(team, root, "cancel")
    assert refused(team.admin.post(f"{url}/release")) == refused(team.admin.post(f"{url}/retry")) == "status_mismatch"
    assert work()
    hold = team.admin.get(url)
    assert (hold["status"], "422" in hold["error"], hook.log[-1]) == ("undo_failed", True, "restore a")
    failures = [(failure["issueId"], failure["workspace"], failure["error"][-4:]) for failure in hold["undoFailures"]]
    assert failures == [(b, "b", "500."), (c, "c", "409.")]
    assert held(team, issues) == [False, False, True, True]
    assert refused(team.dev.post("/agents/me/runs", workspace="b")) == "tree_held"
    ok(team.dev.run(workspace="a").checkout(a))

    hook.calls.clear()
    hook.script({"restore c": 409})
    assert ok(team.admin.post(f"{url}/retry"))["status"] == "unwinding"
    assert work()
    assert (hook.log, team.admin.get(url)["error"]) == (RESTORES[:2], hold["error"])
    assert held(team, issues) == [False, False, False, True]

    dismissed = ok(team.admin.post(f"{url}/release"))
    assert (dismissed["status"], len(dismissed["undoFailures"])) == ("released", 1)
    ok(team.dev.run(workspace="c").checkout(c))


def test_a_fault_in_the_last_transaction_unwinds_too(team, hook, monkeypatch):
    def cancel_then_fail(*arguments, cancel=changes.cancel):
        cancel(*arguments)
        raise KeyError

    issues = started_tree(team)
    monkeypatch.setattr(changes, "cancel", cancel_then_fail)
    hold = cascade(team, issues[0], "cancel")
    assert (hold["status"], "KeyError" in hold["error"], hook.log) == ("rolled_back", True, ROLLBACKS + RESTORES)
    assert "cancelled" not in statuses(team, issues)


def test_a_rollback_waits_for_word_from_the_process(team, hook):
    issue = team.issue(workspace="a")
    run = team.dev.take(issue)
    url = start(team, issue, "cancel")
    assert (work(3), hook.log) == (False, [])
    ok(run.finish("cancelled", cancelRequestId=ok(run.post(f"{run.url}/heartbeat"))["cancelRequest"]["id"]))
    assert work()
    assert (team.admin.get(url)["status"], hook.log) == ("applied", ["rollback a"])


@pytest.mark.parametrize("doubt", ["silent holder", "lost earlier", "names the workspace", "holds an issue outside"])
def test_a_cancel_fails_rather_than_roll_back_under_a_process(team, hook, doubt):
    root, child = started_tree(team, "a")
    if doubt == "names the workspace":
        run = team.dev.run(workspace="a")
    else:
        run = team.dev.take(team.issue(workspace="a") if doubt == "holds an issue outside" else child)
    if doubt == "lost earlier":
        run.lapse()
        ok(team.dev.take(child).finish())
    hold = cascade(team, root, "cancel", graceSeconds=0)
    assert (hold["status"], run.id in hold["error"], hook.log) == ("rolled_back", True, [])
    assert (statuses(team, [root, child]), held(team, [root, child])) == (["todo", "in_progress"], [False, False])

    ok(run.finish())
    assert cascade(team, root, "cancel")["status"] == "applied"


def test_nobody_enters_a_workspace_that_a_cascade_is_at_work_on(team, hook):
    root, _ = started_tree(team, "a")
    other_root, outside = started_tree(team, "a")
    paused, wanderer = team.dev.run(workspace="a"), team.dev.run()
    ok(paused.post(f"{paused.url}/yield"))
    start(team, root, "cancel")
    attempts = [
        team.dev.post("/agents/me/runs", workspace="a"),
        team.dev.post(f"{paused.url}/resume"),
        wanderer.post(f"{wanderer.url}/heartbeat", workspace="a"),
        wanderer.checkout(outside),
        ask(team, other_root, "cancel"),
    ]
    assert {refused(attempt) for attempt in attempts} == {"tree_held"}


def test_a_restore_needs_the_hook_that_rolled_back(team, hook):
    root, _ = started_tree(team, "a")
    cascade(team, root, "cancel")
    ok(team.admin.send("PATCH", team.url, {"workspaceHookUrl": None}))
    assert refused(ask(team, root, "restore")) == "status_mismatch"
