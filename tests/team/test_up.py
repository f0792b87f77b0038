"""`baton up` as a process: its display, its stopping, its server and its wrapper."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.database import require_program
from tests.live import BATON, clean_environment, eventually, is_gone
from tests.team.project import WRITE

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SLEEPS_ONCE = (
    f'if mkdir "$OUT/once"; then echo $$ > "$OUT/pid.new"; mv "$OUT/pid.new" "$OUT/pid"; sleep 60; fi; {WRITE}'
)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_picks_up_however_it_was_stopped(project, number):
    project.set_up("lander", writer=SLEEPS_ONCE, attempts=2)
    issue, team = project.file(), project.start("up")
    command = psutil.Process(int(eventually(lambda: project.note("pid"))))
    project.leave_running([command, *command.children()])
    team.send_signal(number)
    if number == signal.SIGINT:
        assert (team.wait(30), is_gone(command), project.entries()) == (0, True, [])
        assert [run["status"] for run in project.runs()] == ["cancelled"]
    team.wait(30)
    project.up()
    assert (project.status(issue), is_gone(command)) == ("done", True)


def test_until_idle_waits_out_a_back_off_but_not_a_paused_agent(project):
    project.describe("reader", writer=f'mkdir "$OUT/once" && exit 1; {WRITE}', attempts=2)
    toml = project.repo / "baton.toml"
    toml.write_text(toml.read_text().replace("backoff = 0", 'backoff = "2s"'))
    project.admin("apply")
    project.post(f"/agents/reader/pause?companyId={project.company['id']}")
    issue = project.file()
    project.up()
    assert project.status(issue) == "in_review"


def test_what_this_machine_lacks_is_named_before_anything_changes(project):
    project.describe("tests", tests=("", 'command = ["no-such-program"]'))
    assert "agents.tests.command: Cannot run no-such-program" in project.admin("up", status=1)
    project.describe()
    project.git("branch", "-m", "trunk")
    assert "line 2, repository.base: The repository has no branch main" in project.admin("up", status=1)
    assert [each["name"] for each in project.get(f"{project.path}/agents")] == ["Dev"]


def test_a_terminal_shows_the_whole_team(project):
    project.set_up("admin", "lander", writer=f'[ "${{BATON_ISSUE##*-}}" = 1 ] || sleep 3; {WRITE}')
    first, second = project.file("[blink]First[/]"), project.file("Second \x1b]0;title\x07")
    ours, theirs = pty.openpty()
    team = project.start("up", "--until-idle", stdout=theirs, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "120"})
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert team.wait(30) == 0 and b"\x1b]0;" not in shown
    text = " ".join(re.sub(r"\x1b\[[0-?]*[A-Za-z]", "", shown.decode()).split())
    for expected in (
        f"The desk is at {project.server.url}/admin/",
        f"writer work {second} 0:00:01 Second",
        "lander merge waiting for an issue",
        f"Waiting for a person Issue Title Why {first} [blink]First[/] it waits for a decision",
    ):
        assert expected in text


def test_the_documented_wrapper_hides_batons_data_and_keys(project):
    for program in "bwrap", "curl":
        require_program(shutil.which(program) or program)
    page = (ROOT / "docs/team.md").read_text()
    wrapper = project.directory / "sandbox"
    wrapper.write_text(re.search(r"```sh\n(#!/bin/sh.*?)```", page, re.DOTALL)[1])
    wrapper.chmod(0o755)
    # Not under /tmp, which the wrapper hides whole.
    home = Path(subprocess.check_output(["mktemp", "-d", "-p", "/var/tmp"], text=True).strip())
    try:
        variables = {
            "HOME": str(home),
            "XDG_STATE_HOME": "",
            "XDG_DATA_HOME": "",
            "BATON_DATA_DIR": "",
            "BATON_JOURNAL": "",
        }
        shutil.copy(project.server.data / "credentials.json", home / "login")
        (home / ".local/share/baton").mkdir(parents=True)
        (home / "login").rename(home / ".local/share/baton/credentials.json")
        looks = """git status --short > seen; grep -c "Work on" "$BATON_PROMPT_FILE" >> seen
            curl -sf --noproxy '*' -o /dev/null --oauth2-bearer "$BATON_TOKEN" "$BATON_URL/api/me" &&
                echo reaches Baton >> seen
            cat ~/.local/*/baton/*.json ~/.local/*/baton/keys/*/*/* /proc/[0-9]*/environ 2> /dev/null |
                grep -ac baton_"key_" >> seen
            git config own.setting set 2> /dev/null && echo configures git >> seen; echo '{}' > "$BATON_RESULT_FILE" """
        seen = {}
        for name, lines in {"bare": (), "wrapped": (f'wrapper = ["{wrapper}"]',)}.items():
            project.describe("admin", writer=(looks, *lines))
            project.admin("apply", **variables)
            issue = project.file()
            project.up(env=variables)
            seen[name] = project.git("show", f"baton/{issue}:seen").splitlines()
    finally:
        shutil.rmtree(home)
    assert seen["wrapped"] == ["?? seen", "1", "reaches Baton", "0"]
    assert int(seen["bare"][3]) >= 3 and seen["bare"][4] == "configures git", "without it, all that is in reach"


def test_the_documented_file_is_valid(tmp_path):
    from tracker.team import file

    (text, *_) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/team.md").read_text(), re.DOTALL)
    (tmp_path / "baton.toml").write_text(text)
    assert list(file.read(tmp_path / "baton.toml").team.agents) == list(tomllib.loads(text)["agents"]) != []


def test_the_demo_takes_an_issue_to_merged_code(tmp_path):
    environment = clean_environment() | {"HOME": str(tmp_path)}
    done = subprocess.run([*BATON, "demo", "--team"], env=environment, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search("check failed.*Changes requested.*needs a person.*Approved-by: admin", done.stdout, re.DOTALL)
    assert not list(tmp_path.iterdir())


def test_the_readmes_three_commands():
    """They use the default port, so they get a network of their own."""
    isolated = ["unshare", "--net", sys.executable, "-m", "tests.team.three_commands"]
    if subprocess.run(["sh", "-c", "unshare --net true"], capture_output=True).returncode:
        require_program("a network namespace, which takes root")
    done = subprocess.run(isolated, cwd=ROOT, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
