"""Follows the README's three commands as a new user would, with a script in place of the coding CLI."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.live import BATON, eventually, is_gone
from tests.presets.trials import has_only_loopback, raise_loopback
from tests.workspaces.repos import commit, git, make_repository

README = Path(__file__).parents[2] / "README.md"
VERDICT = {"outcome": "approved", "comment": "It rounds half up.", "findings": [], "resolves": []}
ANSWER = {"type": "item.completed", "item": {"type": "agent_message", "text": json.dumps(VERDICT)}}
PROGRAMS = {
    "baton": f'exec {shlex.join(BATON)} "$@"',
    "codex": f"""grep -q '^# Review' || echo 'half up' > rounding\nprintf '%s\\n' {shlex.quote(json.dumps(ANSWER))}""",
}


def follow(home):
    (programs := home / "bin").mkdir()
    for name in "git", "make", "sh", "grep":  # and no coding CLI that this machine may have
        (programs / name).symlink_to(shutil.which(name))
    for name, text in PROGRAMS.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    repo = make_repository(home / "shop")
    commit(repo, "Makefile", "test:\n\tgrep 'half up' rounding\n")
    options = {
        "cwd": repo,
        "env": {"HOME": str(home), "PATH": str(programs), "DATABASE_URL": "postgres:///the-shops-own"},
    }

    def run(words):
        return subprocess.check_output(words, text=True, **options)

    block = re.search(r"```sh\n(baton init.*?)```", README.read_text(), re.DOTALL)[1]
    init, up, create = (shlex.split(line, comments=True) for line in block.splitlines())
    run(init)
    started = []
    try:
        with (home / "log").open("w") as log:
            started.append(first := psutil.Popen(up, stderr=log, **options))
            eventually(lambda: first.poll() is None and "Waiting for work" in (home / "log").read_text(), 120)
            issue = run(create).strip()
            eventually(lambda: f"{issue} needs a person: it waits for a decision" in (home / "log").read_text())
            assert not (repo / "rounding").exists()

            (server,) = [each for each in first.children() if "serve" in each.cmdline()]
            started += [server]
            first.kill(), first.wait()
            started.append(second := psutil.Popen(up, stderr=log, **options))
            run(["baton", "issue", "approve", issue, "Fine"])
            eventually(lambda: "Merged into main" in (home / "log").read_text())
            assert (repo / "rounding").read_text() == "half up\n" and git(repo, "status", "--short") == "?? baton.toml"
            second.send_signal(signal.SIGINT)
            assert second.wait(60) == 0 and is_gone(server), "it takes the server of the killed one over"
    finally:
        print((home / "log").read_text())
        for each in started:
            with suppress(psutil.Error):
                each.terminate()
                each.wait(30)


if __name__ == "__main__":
    assert has_only_loopback()
    raise_loopback()
    with tempfile.TemporaryDirectory() as directory:
        follow(Path(directory))
