"""Merging in git: once, tested, with its approvals standing, and around whatever the user has not committed."""

import itertools
import os
import subprocess
import sys

import pytest

from tests.live import eventually
from tests.workspaces.repos import commit, git

pytestmark = pytest.mark.slow

WAITS = 'touch "$OUT/started"; until [ -e "$OUT/go" ]; do sleep 0.05; done'
RECORDS = 'git rev-parse "HEAD^{tree}" >> "$OUT/tested"'

# `baton`, killed with SIGKILL after the Nth step of one issue's merge that changes anything.
_DYING_BATON = """
import itertools, os, sys, threading
from tracker.cli.main import main
from tracker.client.http import Client
from tracker.duties.job import Job
from tracker.runner.journal import Entry
from tracker.workspaces.git import Git

issue, fatal, steps, doomed = sys.argv.pop(1), int(sys.argv.pop(1)), itertools.count(), threading.local()

def after(owner, name, then):
    original = getattr(owner, name)
    def call(*arguments, **options):
        answer = original(*arguments, **options)
        then(*arguments)
        return answer
    setattr(owner, name, call)

def step(counts=True):
    if counts and getattr(doomed, "is_on", False) and next(steps) == fatal:
        os.kill(os.getpid(), 9)

after(Job, "__init__", lambda job, *_: setattr(doomed, "is_on", job.issue["identifier"] == issue))
after(Git, "__call__", lambda git, verb, *_: step(verb in ("worktree", "merge", "commit", "push")))
after(Client, "request", lambda client, method, *_: step(method != "GET"))
after(Entry, "record", lambda *_: step())
main()
"""


def landed(repo):
    """The issue and the tree of each merge, oldest first."""
    rows = git(repo, "log", "--first-parent", "--merges", "--reverse", "--format=%s %T", "main").splitlines()
    return [(row.split()[1].rstrip(":"), row.split()[-1]) for row in rows]


@pytest.fixture(params=["local", "remote"])
def home(request, project):
    """Where the base is."""
    if request.param == "remote":
        project.add_remote()
    return getattr(project, "remote", project.repo)


def test_a_runner_killed_at_any_step_lands_the_issue_once_or_not_at_all(project, home):
    project.set_up("lander", lander=RECORDS, attempts=3)
    issues, words = [], ["up", "lander", "--until-idle", "--lease", "4"]
    for fatal in itertools.count():
        issues.append(project.submitted(f"file {fatal}"))
        command = [sys.executable, "-c", _DYING_BATON, issues[-1], str(fatal), *words]
        done = subprocess.run(command, cwd=project.repo, env=project.environment(), capture_output=True, timeout=90)
        merged = [issue for issue, _ in landed(home)]
        assert len(set(merged)) == len(merged) and project.git("status", "--porcelain") == ""
        assert {issue for issue in issues[-3:] if project.status(issue) == "done"} <= set(merged)
        if done.returncode != -9:
            break
    assert done.returncode == 0 and fatal >= 12, done.stderr
    assert sorted(merged) == sorted(issues) and all(project.outcomes(issue) == ["approved"] for issue in issues)
    assert {tree for _, tree in landed(home)} <= set(project.note("tested").split())
    assert any("is already in main" in project.decisions(issue)[0]["body"] for issue in issues)
    assert len(project.git("worktree", "list").splitlines()) == 1, "what the dead left is gone"


def test_two_runners_lose_no_commit_and_land_no_untested_tree(project, home):
    # Each waits until both are testing on top of the same commit, so that one of them has to start again.
    meets = 'touch "$OUT/at.$BATON_ISSUE"; until [ $(ls "$OUT" | grep -c ^at) -gt 1 ]; do sleep 0.05; done'
    project.set_up("lander", lander=f"{meets}; if [ -e left -a -e right ]; then exit 1; fi; {RECORDS}")
    issues = [project.submitted(name) for name in ("left", "right", "one", "two", "three", "four")]
    if home != project.repo:
        project.git("push", "-q", "origin", "--all")
    places = project.repo, project.repo if home == project.repo else project.clone("second")
    runners = [project.start("up", "lander", "--until-idle", cwd=place) for place in places]
    assert [runner.wait(120) for runner in runners] == [0, 0]
    done = [issue for issue in issues if project.status(issue) == "done"]
    assert sorted(issue for issue, _ in landed(home)) == sorted(done) and len(done) == 5
    assert len(git(home, "ls-tree", "--name-only", "main").split()) == 6
    assert {tree for _, tree in landed(home)} < set(project.note("tested").split())
    (loser,) = set(issues[:2]) - set(done)
    assert "Merged with the base, it fails" in project.decisions(loser)[0]["body"]


def test_an_approval_that_is_taken_back_during_the_tests_lands_nothing(project):
    project.set_up("admin", "lander", lander=WAITS)
    issue = project.submitted()
    approval = project.approve(issue)["id"]
    team = project.start("up", "--until-idle")
    eventually(lambda: project.note("started") is not None)
    project.post(f"/issues/{issue}/decisions/{approval}/withdraw")
    (project.out / "go").touch()
    assert (team.wait(60), landed(project.repo)) == (0, [])


def test_an_approval_cannot_be_taken_back_while_the_base_moves(project):
    project.add_remote()
    hook = project.remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\n{WAITS}\n")
    hook.chmod(0o755)
    project.set_up("admin", "lander")
    issue = project.submitted()
    approval = project.approve(issue)["id"]
    team = project.start("up", "--until-idle")
    eventually(lambda: project.note("started") is not None)
    with project.server.client() as admin:
        reply = admin.post(f"/issues/{issue}/decisions/{approval}/withdraw", json={}).json()
    (project.out / "go").touch()
    assert (reply.get("code"), team.wait(60), project.status(issue)) == ("merge_under_way", 0, "done")


def test_a_remote_that_says_no_reaches_a_person_and_one_that_is_away_is_an_outage(project):
    project.add_remote()
    project.set_up("lander")
    hook = project.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho main is protected >&2; exit 1\n")
    hook.chmod(0o755)
    issue, team = project.submitted(), project.start("up")
    eventually(lambda: "main is protected" in project.waits_for(issue))
    hook.unlink()
    away = project.remote.rename(project.directory / "away")
    project.post(f"/issues/{issue}/retry")
    eventually(lambda: "met an outage" in project.log)
    away.rename(project.remote)
    eventually(lambda: project.status(issue) == "done")
    team.terminate()
    assert team.wait(30) == 0


def test_uncommitted_work_is_never_touched(project):
    project.set_up("lander", lander="")
    commit(project.repo, ".gitignore", "local\n")
    project.git("config", "merge.autoStash", "true")
    project.git("switch", "-qc", "forced")
    (project.repo / "local").write_text("theirs\n")
    (
        project.git("add", "-f", "local"),
        project.git("commit", "-qm", "Add an ignored file"),
        project.git("switch", "-q", "main"),
    )
    project.submit(ignored := project.issue(), project.git("rev-parse", "forced"))
    edited, untracked, apart = (project.submitted(name, "theirs\n") for name in ("price", "notes", "tax"))
    for name in "price", "notes", "local", "staged":
        (project.repo / name).write_text("mine\n")
    project.git("add", "staged")
    before = project.git("status", "--porcelain", "--ignored")
    project.up()
    assert [issue for issue, _ in landed(project.repo)] == [apart]
    assert project.git("status", "--porcelain", "--ignored") == before and project.git("stash", "list") == ""
    assert {(project.repo / name).read_text() for name in ("price", "notes", "local")} == {"mine\n"}
    assert all("Commit or stash" in project.waits_for(issue) for issue in (edited, untracked, ignored))

    project.git("switch", "-qc", "elsewhere")
    project.post(f"/issues/{edited}/retry")
    project.up()
    assert (project.git("show", "main:price"), project.git("status", "--porcelain", "--ignored")) == ("theirs", before)


def test_a_base_that_is_being_rebased_does_not_move(project):
    project.set_up("lander", lander="")
    issue = project.submitted()
    stop = os.environ | {"GIT_SEQUENCE_EDITOR": "sed -i s/^pick/edit/"}
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(
        ["git", *identity, "rebase", "-qi", "--root"], cwd=project.repo, env=stop, check=True, capture_output=True
    )
    project.up()
    project.git("rebase", "--abort")
    assert (project.status(issue), landed(project.repo)) == ("in_review", [])


def test_what_the_base_has_dropped_does_not_come_back_unreviewed(project):
    commit(project.repo, "secret", "committed by mistake\n")
    project.set_up("reader", "admin", "lander")
    issue = project.file()
    project.up()
    project.git("reset", "-q", "--hard", "HEAD^")
    project.approve(issue)
    project.up("lander")
    assert landed(project.repo) == [] and "Write secret" in project.decisions(issue)[-1]["body"]
