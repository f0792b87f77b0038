import shlex
import shutil
import socket
import subprocess
import sys

import pytest
from click.shell_completion import ShellComplete

from tests.live import clean_environment, free_port
from tracker.cli import completion
from tracker.cli.main import main


@pytest.fixture
def offered(team, monkeypatch):
    monkeypatch.setenv("BATON_URL", team.server.url)
    monkeypatch.setenv("BATON_TOKEN", team.dev["key"])

    def complete(line):
        *words, typed = line.split(" ")
        return [item.value for item in ShellComplete(main, {}, "baton", "").get_completions(words, typed)]

    return complete


def test_commands_options_issues_and_names_are_offered(team, offered):
    issue, closed = team.issue(), team.issue(status="done")
    team.agent("Code $(Reviewer)")
    assert offered("lo") == ["logs", "login", "logout"] and offered("--v") == ["--version"]
    assert offered("issue close --o") == ["--override"] and offered("issue list -s in_r") == ["in_review"]
    assert offered("issue show ") == offered(f"watch {issue[0].lower()}") == [issue]
    assert offered("issue reopen ") == [closed]
    assert offered(f"issue assign {issue} ") == ["me", "Dev", "code-reviewer", "admin"]
    assert offered("agent pause d") == offered("issue create --reviewer D") == ["Dev"]


def test_nothing_is_offered_or_said_without_a_server(offered, monkeypatch, capsys):
    monkeypatch.setattr(completion, "PATIENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url in f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{silent.getsockname()[1]}", "nonsense":
            monkeypatch.setenv("BATON_URL", url)
            assert offered("issue show ") == []
    assert capsys.readouterr() == ("", "")


def test_completing_a_command_imports_none():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import tracker.__main__"
    asking = {"_BATON_COMPLETE": "bash_complete", "COMP_WORDS": "baton ", "COMP_CWORD": "1"}
    words = subprocess.check_output([sys.executable, "-c", code], env=clean_environment() | asking, text=True).split()
    assert "plain,serve" in words and not {"django", "tracker.cli.serve", "tracker.cli.issue"} & set(words)


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        ("bash", '. ./s; COMP_WORDS=(baton issue show ""); COMP_CWORD=3; _baton_completion baton; echo "$COMPREPLY"'),
        (
            "zsh",
            'compdef() :; _describe() echo ${(P)3}; . ./s; words=(baton issue show ""); CURRENT=4; _baton_completion',
        ),
        ("fish", 'source s; complete -C "baton issue show "'),
    ],
)
def test_each_shell_completes_an_issue(team, baton, tmp_path, shell, script):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    issue = team.issue(title="Round, then add")
    (tmp_path / "s").write_text(baton("completion", shell))
    (tmp_path / "baton").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m tracker "$@"\n')
    (tmp_path / "baton").chmod(0o755)
    environment = team.environment(HOME=str(tmp_path))
    environment["PATH"] = f"{tmp_path}:{environment['PATH']}"
    done = subprocess.run([shell, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout[: len(issue)], done.stderr) == (issue, "")
