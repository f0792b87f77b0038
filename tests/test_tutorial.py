"""The tutorial runs as written, and shows what it says.

An `sh` block is pasted whole, a `console` block has commands with their output, and a `text` block is what
`baton up` says next. In any output, `…` stands for anything.
"""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.live import clean_environment, eventually, is_gone

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
# `baton`, with a free port in place of 3100, so that `baton up` still starts a server of its own.
PROGRAM = """from tracker.client import environment
environment.DEFAULT_URL = {url!r}
from tracker.cli.main import main
main()"""


def squeezed(text):
    return " ".join(text.split())


def pattern(shown):
    return ".*?".join(map(re.escape, squeezed(shown).split("…")))


class Reader:
    """Someone with two terminals and a home of their own."""

    def __init__(self, home, stack):
        self.home, self.stack, self.log = home, stack, home / "first terminal"
        self.settings, self.read_up_to = ["set -e"], 0
        inherited = {name: value for name, value in clean_environment().items() if not name.startswith("XDG_")}
        self.options = {"cwd": home, "env": inherited | {"HOME": str(home)}, "stdin": subprocess.DEVNULL}
        (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.com\n")

    def shell(self, command):
        return ["bash", "-c", "\n".join([*self.settings, command])]

    def type(self, command, shown=""):
        if command.startswith(("export ", "cd ")):
            self.settings.append(command)
        elif command == "baton up":
            with self.log.open("w") as log:
                self.up = subprocess.Popen(self.shell(f"exec {command}"), stdout=log, stderr=log, **self.options)
            self.stack.callback(self.up.wait, 60)
            self.stack.callback(self.up.terminate)
        else:
            done = subprocess.run(self.shell(f"exec 2>&1\n{command}"), capture_output=True, timeout=60, **self.options)
            output = done.stdout.decode()
            assert done.returncode == 0 and re.fullmatch(pattern(shown), squeezed(output)), f"{command}\n{output}"

    def wait_for(self, line):
        def found():
            assert self.up.poll() is None, self.log.read_text()
            return re.compile(pattern(line)).search(squeezed(self.log.read_text()), self.read_up_to)

        self.read_up_to = eventually(found, 90).end()


@pytest.mark.slow
def test_a_newcomer_gets_from_an_empty_folder_to_a_merge_and_a_backlog(migrated_server, tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(closing(migrated_server()))  # not started: only its database and port are used
        page = PAGE.read_text().replace("http://127.0.0.1:3100", server.url)
        (_, installing), *blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
        assert "~/baton-tutorial/venv/bin/pip install" in installing  # the one block that is not run
        baton = tmp_path / "baton-tutorial/venv/bin/baton"
        baton.parent.mkdir(parents=True)
        baton.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", PROGRAM.format(url=server.url)])} "$@"')
        baton.chmod(0o755)
        (tmp_path / "baton-tutorial/data").symlink_to(server.data)

        reader = Reader(tmp_path, stack)
        for kind, text in blocks:
            if kind == "sh":
                reader.type(text)
            elif kind == "console":
                for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    reader.type(*step.split("\n", 1))
            else:
                for line in text.splitlines():
                    reader.wait_for(line)

        assert server.credentials["username"] == "admin" and server.credentials["password"]
        database = server.postgres.postmaster()
        reader.up.send_signal(signal.SIGINT)
        assert reader.up.wait(60) == 0 and is_gone(database)
