"""SIGKILL to the worker at each point of a journal."""

import itertools
import os
import signal

import pytest
from django.db import connection

from reviews.core import outbound
from tests.cascades.support import Hook, held, start, started_tree, statuses, work
from tests.live import eventually

pytestmark = pytest.mark.slow


def killed_at(moment):
    """Work in a child process that is killed at its `moment`-th point: before or after any commit or call."""
    connection.close()
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    points = itertools.count()

    def point():
        if next(points) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def around(function):
        def wrapper(*arguments):
            point()
            result = function(*arguments)
            point()
            return result

        return wrapper

    try:
        connection.commit, outbound.post_signed = around(connection.commit), around(outbound.post_signed)
        os._exit(0 if work() else 1)
    finally:
        os._exit(1)


@pytest.mark.parametrize("fails", [False, True])
def test_a_cancel_ends_fully_applied_or_fully_undone_wherever_its_worker_dies(racing_team, hook, fails):
    team = racing_team
    hook.script({"rollback b": 422} if fails else {})
    issues = started_tree(team, "ab")
    for moment in itertools.count():
        hook.calls.clear()
        url = start(team, issues[0], "cancel")
        killed = killed_at(moment)
        assert work()
        last_calls = {workspace: action for action, workspace in map(str.split, hook.log)}
        ending = team.admin.get(url)["status"], last_calls, statuses(team, issues), held(team, issues)
        if fails:
            undone = "rolled_back", {"a": "restore", "b": "restore"}, ["todo", "in_progress", "in_progress"]
            assert ending == (*undone, [False] * 3), moment
        else:
            assert ending == ("applied", {"a": "rollback", "b": "rollback"}, ["cancelled"] * 3, [False] * 3), moment
            issues = started_tree(team, "ab")
        if not killed:
            break
    assert moment >= (26 if fails else 14)


def test_a_new_worker_finishes_what_a_killed_one_started(start_server):
    server = start_server(env={"BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS": "2"})
    company = f"/companies/{server.credentials['companyId']}"
    with Hook() as hook, server.client() as admin:
        victims = [eventually(lambda: "jobs" in server.log and server.child("jobs"))]
        hook.answer = lambda action, workspace: victims.pop().kill() if victims and workspace == "b" else None
        admin.patch(company, json={"workspaceHookUrl": hook.url}).raise_for_status()
        root = admin.post(f"{company}/issues", json={"title": "Plan"}).json()["id"]
        for name in "abc":
            child = {"title": name, "parentId": root, "workspace": name, "status": "in_progress"}
            admin.post(f"{company}/issues", json=child).raise_for_status()
        admin.post(f"/issues/{root}/tree-holds", json={"mode": "cancel"}).raise_for_status()
        eventually(lambda: admin.get(f"/issues/{root}").json()["status"] == "cancelled", 60)
    assert hook.log == ["rollback a", "rollback b", "rollback b", "rollback c"]
