"""`baton work` and the everyday commands, when an agent hangs, fails, asks or loses its issue."""

import subprocess

import pytest

from tests.live import eventually, is_gone
from tests.runner.team import SLEEPER, script

SUBMIT = "baton issue submit $BATON_ISSUE"


def as_admin(team, *words, status=0):
    """What an everyday command prints."""
    env = {"BATON_TOKEN": team.server.credentials["token"], "BATON_COMPANY_ID": team.company["id"]}
    process = team.start(*words, env=env, stdout=subprocess.PIPE)
    printed, _ = process.communicate(timeout=60)
    assert process.returncode == status, team.log
    return printed


def log_of(team, issue):
    runs = team.get(f"/issues/{issue}/runs")
    return team.get(f"/heartbeat-runs/{runs[0]['id']}/log")["content"] if runs else ""


@pytest.fixture
def repo(team):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q", "repo"], cwd=team.directory, check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], cwd=team.directory / "repo", check=True)
    return "--worktrees", "repo"


def test_a_person_reads_why_an_agent_failed_and_requeues_everything(team):
    issues = [team.issue(), team.issue()]
    command = script('echo "invalid API key $PROVIDER_KEY $BATON_TOKEN" >&2; exit 1')
    assert team.baton("work", "--until-idle", "--backoff", "0", *command, env={"PROVIDER_KEY": "not-a-real-key"}) == 0
    assert "6 failed" in team.log and "not-a-real-key" in team.log
    assert as_admin(team, "logs", issues[0]) == "invalid API key *** ***\n" * 3
    status = as_admin(team, "status")
    assert "Stuck: 2" in status and "kept failing at it: invalid API key *** ***" in status

    assert as_admin(team, "issue", "retry", "--all") == "".join(f"{issue}: it is on offer.\n" for issue in issues)
    assert "Dev has work on offer, and no worker" in as_admin(team, "status")


def test_a_question_is_asked_and_answered_from_the_command_line(team):
    issue = team.issue()
    command = script(
        f"if baton issue show $BATON_ISSUE | grep -q 'Answer: B'; then {SUBMIT}; "
        "else baton issue ask $BATON_ISSUE 'Which?' -o A -o B; fi"
    )
    assert team.baton("work", "--until-idle", "--max-attempts", "1", *command) == 0
    assert "A question waits for an answer." in team.log
    as_admin(team, "issue", "answer", issue, "B")
    assert team.baton("work", "--until-idle", *command) == 0
    assert team.read(issue)["status"] == "done"


def test_output_is_followed_as_it_comes(team):
    issue = team.issue()
    team.start(
        "work",
        *script(f"printf 'one\\0\\377'; until [ -e go ]; do sleep 0.05; done; printf 'two\\a\\r\\n'; {SUBMIT} >&2"),
    )
    follower = team.start("logs", issue, "-f", env={"BATON_TOKEN": team.dev["key"]}, stdout=subprocess.PIPE)
    assert follower.stdout.read(5) == "one\ufffd\ufffd"
    (team.directory / "go").touch()
    assert follower.stdout.read() == f"two\\x07\nSubmitted {issue}. It is now done.\n"
    assert follower.wait(30) == 0


@pytest.mark.parametrize("option", ["--logs", "--no-logs"])
def test_a_flood_reaches_the_runners_output_whole_and_the_log_by_its_ends(team, option):
    issue = team.issue()
    with (team.directory / "out").open("w") as out:
        assert team.baton("work", "--until-idle", option, "seq", "1000000", stdout=out) == 0
    printed, kept = (team.directory / "out").read_text(), log_of(team, issue)
    assert printed.count("\n") == 1_000_000
    if option == "--no-logs":
        assert kept == ""
    else:
        assert kept.startswith(printed[:500_000]) and kept.endswith(printed[-500_000:]) and len(kept) < 1_200_100


def test_an_outage_pauses_the_worker_and_spends_no_attempt(team):
    issue = team.issue()
    command = script(f"[ -e back ] && {SUBMIT} && exit; touch back; exit 75")
    assert team.baton("work", "--until-idle", "--max-attempts", "1", "--backoff", "1", *command) == 0
    assert team.read(issue)["status"] == "done"
    assert "Pausing for 1 s, after an outage" in team.log


def test_a_spare_slot_starts_nothing_during_a_pause(team):
    issue = team.issue()
    team.start("work", "--concurrency", "2", "--backoff", "600", "sh", "-c", "sleep 0.5; exit 75")
    eventually(lambda: "Pausing for 300 s" in team.log)
    assert (team.read(issue)["lockEpoch"], [run["status"] for run in team.runs()]) == (1, ["failed"])


def test_a_batch_ends_once_its_outage_has_reached_a_person(team):
    issue = team.issue()
    with team.server.connect() as db:
        db.execute("UPDATE reviews_issue SET outage_since = now() - interval '1 hour' WHERE identifier = %s", [issue])
    assert team.baton("work", "--until-idle", "sh", "-c", "exit 75") == 75
    assert team.read(issue)["waitingFor"]["reason"] == "long_outage"


def test_failing_at_one_issue_after_another_pauses_the_worker(team):
    issues = [team.issue() for _ in range(3)]
    team.start("work", "--backoff", "600", "false")
    eventually(lambda: "Pausing for 300 s" in team.log)
    assert [team.read(issue)["attempts"] for issue in issues] == [1, 1, 0]


@pytest.mark.parametrize(
    ("option", "hanging", "reason"),
    [
        ("--timeout", "while :; do echo; sleep 0.1; done", "ran out of time"),
        ("--silence", "sleep 60", "printed nothing"),
    ],
)
def test_a_hung_command_is_stopped(team, option, hanging, reason):
    issue = team.issue()
    assert team.baton("work", "--until-idle", "--max-attempts", "1", option, "0.3s", *script(hanging)) == 0
    assert reason in team.read(issue)["waitingFor"]["detail"]


def test_a_reviewing_worker_takes_no_work_and_leaves_no_run(team):
    issue = team.issue(assigneeAgentId=None)
    assert team.baton("work", "--until-idle", "--only", "review", "true") == 0
    assert (team.read(issue)["status"], team.runs(), team.entries()) == ("todo", [], [])


def test_a_command_is_stopped_when_its_issue_is_taken_but_not_when_it_hands_it_in(team):
    kept, taken = team.issue(), team.issue()
    tidying = f"{SUBMIT}; sleep 1.5; touch tidied; exit"
    team.start("work", "--lease", "5", *script(f"if [ $BATON_ISSUE = {kept} ]; then {tidying}; fi; {SLEEPER[2]}"))
    processes = team.sleepers()
    assert (team.directory / "tidied").exists()
    team.patch(f"/issues/{taken}", status="cancelled")
    eventually(lambda: f"{taken} was taken from the run" in team.log)
    assert all(map(is_gone, processes))


@pytest.mark.parametrize("runner", ["lives", "dies"])
def test_a_command_enters_a_worktree_only_when_the_last_has_left_it(team, repo, runner):
    qa = team.agent("Qa")
    issue, worktree = team.issue(qa), team.directory / "repo.worktrees"
    author = f"{SUBMIT}; until [ -e ../../go ]; do sleep 0.05; done; touch left"
    first = team.start("work", "--until-idle", *repo, *script(author))
    eventually(lambda: "Submitted" in log_of(team, issue))
    if runner == "dies":
        team.leave_running(first.children())
        first.kill()
    reviewer = script("touch entered; test -e left && baton issue approve $BATON_ISSUE Fine")
    second = team.start("work", "--until-idle", "--journal", "other", *repo, *reviewer, agent=qa)
    eventually(lambda: "review started" in team.log)
    with pytest.raises(AssertionError):
        eventually((worktree / issue / "entered").exists, 0.7)
    (team.directory / "go").touch()
    assert (second.wait(30), team.read(issue)["status"]) == (0, "done")
