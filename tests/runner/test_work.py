import os
import pty
import subprocess
from contextlib import suppress

from tests.live import eventually, is_gone
from tests.runner.team import SLEEPER, script


def test_commands_run_side_by_side_up_to_the_concurrency(team):
    issues = [team.issue() for _ in range(3)]
    command = script('touch "up.$BATON_ISSUE"; until [ -e go ]; do sleep 0.05; done; baton issue submit $BATON_ISSUE')
    worker = team.start("work", "--concurrency", "2", "--until-idle", *command)
    eventually(lambda: len(list(team.directory.glob("up.*"))) == 2)
    assert sorted(team.read(issue)["status"] for issue in issues) == ["in_progress", "in_progress", "todo"]
    (team.directory / "go").touch()
    assert worker.wait(60) == 0
    assert {team.read(issue)["status"] for issue in issues} == {"done"}
    assert "3 succeeded" in team.log
    assert "running" not in {run["status"] for run in team.runs()}


def test_an_issue_that_never_moves_goes_to_a_person_whatever_the_exit_status(team):
    issue = team.issue()
    command = script("test -e tries; again=$?; echo x >> tries; exit $again")
    worker = team.start("work", "--max-attempts", "2", "--backoff", "1", *command)
    eventually(lambda: team.read(issue)["status"] == "blocked")
    worker.terminate()
    assert worker.wait(30) == 0
    assert team.read(issue)["assigneeUserId"] == team.server.credentials["userId"]
    assert (team.directory / "tries").read_text() == "x\nx\n"
    assert "1 failed, 1 made no progress" in team.log and "succeeded" not in team.log


def test_it_waits_out_a_pause_and_stops_its_commands_when_told_to(team):
    team.post(f"/agents/{team.dev['id']}/pause")
    worker = team.start("work", "--concurrency", "2", *SLEEPER)
    eventually(lambda: "Still trying" in team.log)
    team.post(f"/agents/{team.dev['id']}/resume")
    eventually(lambda: "Waiting for work as Dev" in team.log)
    team.issue()
    processes = team.sleepers()
    worker.terminate()
    assert worker.wait(20) == 0
    assert all(map(is_gone, processes))
    assert ([run["status"] for run in team.runs()], team.entries()) == (["cancelled"], []), "the idle run is gone"


def test_a_restarted_worker_stops_the_old_command_before_it_takes_the_issue_again(team):
    issue = team.issue()
    team.baton("work", "--backoff", "0", *SLEEPER, dies=("after", "started"))
    old = team.sleepers()
    team.start("work", "--backoff", "0", *SLEEPER)
    team.sleepers()
    assert all(map(is_gone, old))
    assert team.read(issue)["lockEpoch"] == 2


def test_a_wrong_key_ends_it(team):
    assert team.baton("work", "true", env={"BATON_AGENT_KEY": "wrong"}) == 1
    assert "unauthenticated" in team.log
    assert team.baton("work", "true", env={"BATON_AGENT_KEY": team.server.credentials["token"]}) == 1
    assert "a person's key" in team.log


def test_each_issue_gets_a_worktree(team):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q", "repo"], cwd=team.directory, check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], cwd=team.directory / "repo", check=True)
    issues, escaping = [team.issue(), team.issue()], team.issue(workspace="../outside")
    command = script("echo $BATON_ISSUE >> made; baton issue submit $BATON_ISSUE")
    assert team.baton("work", "--worktrees", "repo", "--until-idle", "--backoff", "600", *command) == 0
    for issue in issues:
        assert (team.directory / "repo.worktrees" / issue / "made").read_text() == f"{issue}\n"
        assert team.read(issue)["workspace"] == issue
    assert team.read(escaping)["status"] == "in_progress"
    assert "not a usable name" in team.log


def test_a_terminal_gets_a_live_table_in_which_text_stays_text(team):
    issue = team.issue(title="[blink]A[/] \x1b]0;title\x07")
    ours, theirs = pty.openpty()
    command = script(r"printf 'out \033]0;output\007\n'; sleep 0.6; baton issue submit $BATON_ISSUE")
    env = {"TERM": "xterm", "COLUMNS": "120"}
    worker = team.start("work", "--until-idle", *command, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert worker.wait(30) == 0
    for expected in ("1 of 1 busy", "Lease", r"[blink]A[/] \x1b]0;title\x07", f"{issue} | ", r"out \x1b]0;output"):
        assert expected.encode() in shown
    assert b"\x1b]0;" not in shown
