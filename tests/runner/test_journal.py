"""The runner is killed at each step of its journal, and another is started."""

import json
import signal
import stat
import time

import psutil
import pytest

from tests.live import eventually, is_gone
from tests.runner.team import SLEEPER


def crash(team, when, step, *command, lease="60"):
    """The issue and the run's id."""
    issue = team.issue()
    assert team.baton("run", "--issue", issue, "--lease", lease, *command, dies=(when, step)) == -signal.SIGKILL
    ((opened, *_),) = team.entries()
    return issue, opened["runId"]


def restart(team):
    assert team.baton("run", "true") == 0


def rewrite_process(team, **changes):
    (path,) = team.journal.iterdir()
    ((*_, started),) = team.entries()
    with path.open("a") as file:
        file.write("\n" + json.dumps({"process": started["process"] | changes}))


def test_killed_before_the_intent_nothing_was_launched(team):
    issue, run_id = crash(team, "before", "launch_intended", "touch", "started")
    restart(team)
    assert not (team.directory / "started").exists()
    assert (team.run(run_id)["status"], team.read(issue)["checkoutRunId"]) == ("cancelled", None)
    assert (team.recoveries(issue), team.entries()) == ([], [])


@pytest.mark.parametrize(("when", "step"), [("after", "launch_intended"), ("before", "started")])
def test_killed_between_the_intent_and_the_start_the_run_stays_uncertain(team, when, step):
    issue, run_id = crash(team, when, step, *SLEEPER, lease="2")
    if step == "started":
        team.sleepers()
    restart(team)
    assert "stays uncertain" in team.log
    eventually(lambda: team.recoveries(issue) == ["open"])
    assert team.run(run_id)["process"]["state"] == "uncertain"


def test_killed_after_the_start_the_command_is_stopped_and_that_is_confirmed(team):
    issue, run_id = crash(team, "after", "started", *SLEEPER, lease="2")
    processes = team.sleepers()
    eventually(lambda: team.recoveries(issue) == ["open"])
    assert not any(map(is_gone, processes))
    restart(team)
    assert all(map(is_gone, processes))
    assert (team.recoveries(issue), team.entries()) == (["resolved"], [])
    assert "stopped the command" in team.run(run_id)["result"]["reason"]


def test_killed_before_the_result_the_status_is_unknown_not_success(team):
    _, run_id = crash(team, "before", "ended", "true")
    restart(team)
    run = team.run(run_id)
    assert run["status"] == "failed"
    assert "unknown status" in run["result"]["reason"]


def test_killed_after_the_result_it_is_delivered_despite_a_torn_line(team):
    _, run_id = crash(team, "after", "ended", "true")
    (path,) = team.journal.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with path.open("a") as file:
        file.write('\n{"step": "sta')
    assert team.run(run_id)["status"] == "running"
    restart(team)
    run = team.run(run_id)
    assert (run["status"], run["result"], team.entries()) == ("succeeded", {"exitCode": 0}, [])


@pytest.mark.parametrize("environment", [(), ("env", "-i")], ids=["marked", "unmarked"])
def test_orphans_of_a_dead_leader_are_stopped_only_if_they_are_provably_ours(team, environment):
    _, run_id = crash(team, "after", "started", *environment, *SLEEPER)
    leader, orphan = team.sleepers()
    leader.kill()
    eventually(lambda: is_gone(leader))
    # An init that never reaps would leave the leader a zombie, which still proves whose group it is.
    provable = not environment or (psutil.pid_exists(leader.pid) and not reaped(leader))
    restart(team)
    assert is_gone(orphan) == provable
    assert team.run(run_id)["status"] == ("failed" if provable else "running")


def reaped(process):
    return not psutil.wait_procs([process], timeout=3)[1]


def test_a_reused_pid_is_never_signalled(team):
    _, run_id = crash(team, "before", "ended", "true")
    time.sleep(0.03)  # start times are in hundredths of a second, and no pid comes round again within one
    with psutil.Popen(["sleep", "60"], start_new_session=True) as stranger:
        try:
            rewrite_process(team, pid=stranger.pid)
            restart(team)
            assert not is_gone(stranger)
        finally:
            stranger.kill()
    assert "unknown status" in team.run(run_id)["result"]["reason"]


@pytest.mark.parametrize(("change", "status"), [("host", "running"), ("namespace", "running"), ("boot", "failed")])
def test_a_pid_from_another_host_container_or_boot_is_never_signalled(team, change, status):
    _, run_id = crash(team, "after", "started", *SLEEPER)
    processes = team.sleepers()
    rewrite_process(team, **{change: "another"})
    restart(team)
    assert not any(map(is_gone, processes))
    assert team.run(run_id)["status"] == status


def test_a_living_runners_entry_is_left_alone(team):
    team.start("run", *SLEEPER)
    processes = team.sleepers()
    eventually(lambda: team.entries()[0][-1]["step"] == "started")
    restart(team)
    assert not any(map(is_gone, processes))
