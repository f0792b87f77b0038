"""A company of its own on a live server, and real `baton` processes that act in it."""

import json
import subprocess
import sys
import uuid
from contextlib import suppress

import psutil

from tests.live import BATON, clean_environment, eventually

# Starts a child, says that both are up, and waits.
SLEEPER = ("sh", "-c", "sleep 60 & echo $$ $! > pids.tmp; mv pids.tmp pids; wait")

# `baton`, killed with SIGKILL just before or just after it journals a step.
_DYING_BATON = """
import os, sys
from tracker.cli.main import main
from tracker.runner.journal import Entry

when, fatal_step, record = sys.argv.pop(1), sys.argv.pop(1), Entry.record

def record_and_die(entry, step, **facts):
    if step != fatal_step or when == "after":
        record(entry, step, **facts)
    if step == fatal_step:
        os.kill(os.getpid(), 9)

Entry.record = record_and_die
main()
"""


def script(text):
    """A command in which `baton` works."""
    return "sh", "-c", f'baton() {{ "$0" -m tracker "$@"; }}; {text}', sys.executable


class Team:
    """`Dev` is its first agent. Commands start in `directory`, which also holds the journal."""

    def __init__(self, server, directory):
        self.server, self.directory = server, directory
        self.journal = directory / "journal"
        self._admin = server.client()
        self._started = []
        self.company = self.post("/companies", name=f"Team {uuid.uuid4().hex[:8]}")
        self.path = f"/companies/{self.company['id']}"
        self.dev = self.agent("Dev")

    def close(self):
        for process in self._started:
            with suppress(psutil.Error):
                for each in [*process.children(recursive=True), process]:
                    each.kill()
            if isinstance(process, psutil.Popen):
                process.communicate()
        self._admin.close()

    def get(self, path):
        return self._call("GET", path)

    def post(self, path, **fields):
        return self._call("POST", path, json=fields)

    def patch(self, path, **fields):
        return self._call("PATCH", path, json=fields)

    def _call(self, method, path, **options):
        reply = self._admin.request(method, path, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def agent(self, name, **fields):
        agent = self.post(f"{self.path}/agents", name=name, **fields)
        return agent | {"key": self.post(f"/agents/{agent['id']}/keys", name="test")["token"]}

    def issue(self, *reviewers, **fields):
        """The identifier of a `todo` issue of Dev's, with a stage for each reviewer."""
        stages = [{"type": "review", "participants": [{"type": "agent", "agentId": r["id"]}]} for r in reviewers]
        fields = {"title": "A task", "status": "todo", "assigneeAgentId": self.dev["id"]} | fields
        policy = {"executionPolicy": {"stages": stages}} if stages else {}
        return self.post(f"{self.path}/issues", **fields, **policy)["identifier"]

    def read(self, issue):
        return self.get(f"/issues/{issue}")

    def recoveries(self, issue):
        return [recovery["status"] for recovery in self.get(f"/issues/{issue}/recoveries")]

    def run(self, run_id):
        return self.get(f"/heartbeat-runs/{run_id}")

    def runs(self):
        return self.get(f"{self.path}/heartbeat-runs")

    def environment(self, agent=None, **more):
        return clean_environment() | {
            "BATON_URL": self.server.url,
            "BATON_AGENT_KEY": (agent or self.dev)["key"],
            "BATON_JOURNAL": str(self.journal),
            **more,
        }

    def start(self, *words, agent=None, dies=None, env=None, **options):
        """Starts `baton WORDS`, with its errors in `log`. `dies` is, for example, ("after", "started")."""
        program = [sys.executable, "-c", _DYING_BATON, *dies] if dies else BATON
        with (self.directory / "log").open("ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stderr": log, "cwd": self.directory, "text": True} | options
            process = psutil.Popen([*program, *words], env=self.environment(agent, **(env or {})), **options)
        self._started.append(process)
        return process

    def baton(self, *words, **options):
        """Runs `baton WORDS` to its end and returns its exit status."""
        return self.start(*words, **options).wait(60)

    @property
    def log(self):
        return (self.directory / "log").read_text()

    def sleepers(self):
        """The two processes of SLEEPER, once they are up."""
        pids = self.directory / "pids"
        eventually(pids.exists)
        processes = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
        pids.unlink()
        self._started += processes
        return processes

    def leave_running(self, processes):
        """Until the test ends, though their parent is killed."""
        self._started += processes

    def entries(self):
        """Each journalled run as a list of its records."""
        return [[json.loads(line) for line in path.read_text().split("\n")[1:]] for path in self.journal.iterdir()]
