import json
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.live import eventually, is_gone
from tests.runner.team import SLEEPER, Team


def holding(team, *options, command=SLEEPER, **start_options):
    """A runner whose command is up: the runner, its issue, its run's id and the command's processes."""
    issue = team.issue()
    runner = team.start("run", "--issue", issue, *options, "--", *command, **start_options)
    processes = team.sleepers()
    return runner, issue, team.read(issue)["checkoutRunId"], processes


def test_the_command_gets_the_run_token_and_never_the_agent_key(team):
    issue = team.issue()
    show = "import json, os; print(json.dumps(dict(os.environ)))"
    inherited = {"PAPERCLIP_API_KEY": "old", "BATON_REVISION": "old", "HEADER": f"Bearer {team.dev['key']}"}
    runner = team.start(
        "run", "--issue", issue, "--", sys.executable, "-c", show, env=inherited, stdout=subprocess.PIPE
    )
    output = runner.communicate(timeout=60)[0]
    seen = json.loads(output)
    assert team.dev["key"] not in output
    assert "BATON_REVISION" not in seen
    (run,) = team.runs()
    assert seen["BATON_RUN_ID"] == seen["PAPERCLIP_RUN_ID"] == run["id"]
    assert (seen["BATON_ISSUE"], seen["PAPERCLIP_TASK_ID"]) == (issue, team.read(issue)["id"])
    assert seen["BATON_TOKEN"] == seen["PAPERCLIP_API_KEY"]
    with team.server.client(seen["BATON_TOKEN"]) as client:
        assert client.get("/me").json()["runId"] == run["id"]


@pytest.mark.parametrize(
    ("script", "exit_status", "status"),
    [("cat", 0, "succeeded"), ("cat; exit 7", 7, "failed"), ("cat; kill $$", 143, "failed")],
)
def test_the_streams_and_the_exit_status_are_the_commands(team, script, exit_status, status):
    runner = team.start("run", "sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert runner.communicate("hello\n", timeout=60)[0] == "hello\n"
    assert (runner.returncode, team.log) == (exit_status, "")
    assert [(run["status"], run["process"]["state"]) for run in team.runs()] == [(status, "completed")]
    assert team.entries() == []


def test_heartbeats_outlast_the_lease_and_a_sibling_does_not_start(team):
    _, issue, run_id, (shell, _) = holding(team, "--lease", "3")
    time.sleep(3.2)
    assert team.run(run_id)["process"] | {"host": ""} == {"state": "started", "pid": shell.pid, "host": ""}
    assert team.baton("run", "--issue", issue, "touch", "started") == 125
    assert "issue_locked" in team.log
    assert not (team.directory / "started").exists()
    assert [run["id"] for run in team.runs() if run["status"] == "running"] == [run_id]


def test_what_the_command_leaves_behind_is_stopped(team):
    script = "sleep 60 & echo $! > p; mv p pids; until [ -e go ]; do sleep 0.05; done"
    runner, _, _, (left_behind,) = holding(team, command=("sh", "-c", script))
    (team.directory / "go").touch()
    assert runner.wait(30) == 0
    assert is_gone(left_behind)


def test_a_cancel_request_stops_the_group_and_is_acknowledged(team):
    script = f"trap 'touch tidied; exit 0' TERM; {SLEEPER[2]}"
    runner, issue, run_id, processes = holding(team, "--lease", "5", command=("sh", "-c", script))
    team.post(f"/heartbeat-runs/{run_id}/cancel", graceSeconds=60)
    assert runner.wait(30) == 143
    assert all(map(is_gone, processes))
    assert (team.directory / "tidied").exists()
    run = team.run(run_id)
    assert (run["status"], run["process"]["state"], run["cancelRequest"]) == ("cancelled", "cancelled_cleanly", None)
    assert team.recoveries(issue) == []


def test_a_cancel_with_no_grace_kills_even_a_stubborn_child_in_its_own_session(team):
    detached = f"'{sys.executable}' -c \"import os; os.setsid(); os.execlp('sleep', 'sleep', '60')\""
    script = "trap '' TERM; " + SLEEPER[2].replace("sleep 60", detached)
    runner, issue, run_id, processes = holding(team, "--lease", "5", command=("sh", "-c", script))
    eventually(lambda: processes[1].name() == "sleep")
    team.post(f"/heartbeat-runs/{run_id}/cancel")
    assert runner.wait(30) == 137
    assert all(map(is_gone, processes))
    assert team.recoveries(issue) == ["resolved"]


def test_a_signal_to_the_runner_stops_the_command(team):
    runner, _, run_id, processes = holding(team)
    runner.terminate()
    assert runner.wait(30) == 143
    assert all(map(is_gone, processes))
    assert team.run(run_id)["status"] == "cancelled"


def test_a_runner_frozen_past_its_lease_stops_the_command_and_says_so(team):
    runner, issue, run_id, processes = holding(team, "--lease", "3")
    runner.send_signal(signal.SIGSTOP)
    eventually(lambda: team.recoveries(issue) == ["open"])
    assert team.run(run_id)["process"]["state"] == "uncertain"
    assert not any(map(is_gone, processes))
    runner.send_signal(signal.SIGCONT)
    assert runner.wait(30) == 143
    assert all(map(is_gone, processes))
    assert (team.run(run_id)["status"], team.recoveries(issue)) == ("timed_out", ["resolved"])


def test_a_command_that_yields_leaves_its_run_paused(team):
    code = (
        "import os; from tracker.client.environment import everyday_client;"
        "everyday_client().post(f'/heartbeat-runs/{os.environ[\"BATON_RUN_ID\"]}/yield')"
    )
    team.baton("run", sys.executable, "-c", code)
    assert [run["status"] for run in team.runs()] == ["paused"]
    assert team.entries() == []


@pytest.mark.slow
def test_a_server_restart_is_ridden_out_unless_it_outlasts_the_lease(start_server, tmp_path):
    server = start_server()
    with closing(Team(server, tmp_path)) as team:
        script = (
            'echo $$ > p; mv p pids; until [ -e go ]; do sleep 0.05; done; "$0" -m tracker issue submit $BATON_ISSUE'
        )
        patient, issue, patient_run, _ = holding(team, "--lease", "600", command=("sh", "-c", script, sys.executable))
        hasty, _, hasty_run, processes = holding(team, "--lease", "3")
        server.kill()
        assert hasty.wait(30) == 143
        assert all(map(is_gone, processes))
        assert "could no longer prove its lease" in team.log
        assert "waits in the journal" in team.log

        (tmp_path / "go").touch()  # the command submits while the server is still away
        server.start()
        assert patient.wait(60) == 0
        assert (team.read(issue)["status"], team.run(patient_run)["status"]) == ("done", "succeeded")
        assert team.baton("run", "true") == 0
        assert "prove its lease" in team.run(hasty_run)["result"]["reason"]


@pytest.mark.parametrize(
    ("words", "env", "exit_status", "message"),
    [
        (["no-such-program"], {}, 127, "no such command"),
        (["./log"], {}, 126, "not an executable"),
        (["true"], {"BATON_AGENT_KEY": ""}, 125, "Set BATON_AGENT_KEY"),
        (["true"], {"BATON_AGENT_KEY": "wrong"}, 125, "unauthenticated"),
        (["--journal", "log/under-a-file", "true"], {}, 125, "Cannot write the journal"),
    ],
)
def test_a_bad_start_is_one_clear_line(team, words, env, exit_status, message):
    assert team.baton("run", *words, env=env) == exit_status
    assert message in team.log
    assert team.log.count("\n") == 1
    assert team.runs() == []
