"""A git repository with a `baton.toml`, in a company of its own, and real `baton` commands that run in it."""

import json
import os
import subprocess
import sys

from tests.live import BATON, clean_environment
from tests.runner.team import Team
from tests.workspaces.repos import commit, git

WRITE = 'echo "$BATON_ISSUE" > "$BATON_ISSUE"'
APPROVE = "echo /approve"
AGENTS = {
    "writer": ("work", WRITE),
    "tests": ("check", "true"),
    "reader": ("review", APPROVE),
    "lander": ("merge", "true"),
}
TYPES = {"tests": "check", "reader": "review", "admin": "approval", "lander": "merge"}


def result(**fields):
    """A script that writes these to the result file."""
    return f"cat > \"$BATON_RESULT_FILE\" <<'END'\n{json.dumps(fields)}\nEND\n"


class Project(Team):
    """`$OUT` is a folder for the commands' notes, and in their scripts `baton` works."""

    def __init__(self, server, directory):
        super().__init__(server, directory)
        self.repo, self.out = directory / "shop", directory / "out"
        self.worktrees = directory / "shop.worktrees"
        self.repo.mkdir(), self.out.mkdir()
        self.git("init", "-qb", "main")
        (self.repo / ".git/info/exclude").write_text("baton.toml\n")
        commit(self.repo, "price", "1\n")

    def git(self, *words, **options):
        return git(self.repo, *words, **options)

    def add_remote(self):
        self.remote = self.directory / "remote.git"
        git(self.directory, "clone", "-q", "--bare", self.repo, self.remote)
        self.git("remote", "add", "origin", self.remote)

    def clone(self, name):
        git(self.directory, "clone", "-q", "--no-local", self.remote, name)
        if (self.repo / "baton.toml").exists():
            (self.directory / name / "baton.toml").write_text((self.repo / "baton.toml").read_text())
            (self.directory / name / ".git/info/exclude").write_text("baton.toml\n")
        return self.directory / name

    def describe(self, *stages, more="", attempts=1, **scripts):
        """Writes a file with `writer` and the agents of these stages. A script may be a tuple, with further lines."""
        text = '[repository]\nbase = "main"\n' + ('remote = "origin"\n' if hasattr(self, "remote") else "")
        for name in ["writer", *(each for each in stages if each in AGENTS)]:
            given = scripts.get(name, AGENTS[name][1])
            script, *lines = given if isinstance(given, tuple) else (given,)
            command = ["sh", "-c", f'baton() {{ "$0" -m tracker "$@"; }}; {script}', sys.executable]
            lines = [f'does = "{AGENTS[name][0]}"', f"attempts = {attempts}", "backoff = 0", *lines]
            text += "\n".join([f"[agents.{name}]", *lines, f"command = {json.dumps(command)}" if script else "", ""])
        listed = (f'{{ type = "{TYPES[each]}", by = ["{each}"] }}' if each in TYPES else each for each in stages)
        (self.repo / "baton.toml").write_text(f"{text}[policy]\nstages = [{', '.join(listed)}]\n{more}")

    def set_up(self, *stages, **options):
        self.describe(*stages, **options)
        self.admin("apply")

    def file(self, title="Set the price", **fields):
        return self.issue(title=title, assigneeAgentId=None, **fields)

    def environment(self, agent=None, **more):
        """The admin's, unless an agent is given."""
        key = {"BATON_AGENT_KEY": agent["key"]} if agent else {"BATON_TOKEN": self.server.credentials["token"]}
        own = {
            "BATON_URL": self.server.url,
            "BATON_COMPANY_ID": self.company["id"],
            "BATON_JOURNAL": str(self.journal),
            "BATON_DATA_DIR": str(self.directory / "no data"),
            "XDG_STATE_HOME": str(self.directory / "state"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "OUT": str(self.out),
        }
        return clean_environment() | own | key | more

    def start(self, *words, **options):
        return super().start(*words, **{"cwd": self.repo} | options)

    def admin(self, *words, status=0, cwd=None, **variables):
        """What the command prints: its output, or if it is to fail, its errors."""
        options = {"cwd": cwd or self.repo, "env": self.environment(**variables), "stdin": subprocess.DEVNULL}
        done = subprocess.run([*BATON, *words], capture_output=True, text=True, timeout=120, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def up(self, *words, **options):
        assert self.start("up", "--until-idle", *words, **options).wait(120) == 0, self.log

    def note(self, name):
        return (self.out / name).read_text() if (self.out / name).exists() else None

    def status(self, issue):
        return self.read(issue)["status"]

    def waits_for(self, issue):
        """The reason, with its detail."""
        waiting = self.read(issue)["waitingFor"]
        return f"{waiting['reason']}: {waiting['detail']}"

    def decisions(self, issue):
        return self.get(f"/issues/{issue}/decisions")

    def outcomes(self, issue):
        return [each["outcome"] for each in self.decisions(issue)]

    def approve(self, issue):
        return self.post(f"/issues/{issue}/decisions", outcome="approved", comment="Fine")

    def submit(self, issue, revision=None):
        """As Dev, an author that is not in the file."""
        with (
            self.server.client(self.dev["key"]) as key,
            self.server.client(key.post("/agents/me/runs").json()["token"]) as run,
        ):
            run.patch(f"/issues/{issue}", json={"status": "in_review", "revision": revision}).raise_for_status()

    def branch(self, name, text, repo=None):
        """The id of a new commit on top of main, which writes the file `name`."""
        repo = repo or self.repo
        git(repo, "switch", "-qc", f"topic-{len(git(repo, 'branch').splitlines())}", "main")
        commit(repo, name, text)
        revision = git(repo, "rev-parse", "HEAD")
        git(repo, "switch", "-q", "main")
        return revision

    def submitted(self, name="tax", text="2\n"):
        issue = self.issue()
        self.submit(issue, self.branch(name, text))
        return issue
