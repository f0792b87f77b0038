"""`baton work`: one run waits for the next issue while the others execute theirs."""

import subprocess
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click

from tracker.client.errors import ClientError, Refused
from tracker.client.http import Json
from tracker.runner.processes import POLL_SECONDS
from tracker.runner.reports import recover
from tracker.runner.status import StatusDisplay
from tracker.runner.supervision import NOT_LAUNCHED, Ending, Run, Runner
from tracker.workspaces.directory import WorkspaceDirectory
from tracker.workspaces.errors import WorkspaceError

WAIT_SECONDS = 30
PAUSE_SECONDS = 2


@dataclass(frozen=True)
class Worktrees:
    repository: Path
    directory: WorkspaceDirectory

    def prepare(self, run: Run, issue: Json) -> Path:
        name = issue["workspace"] or issue["identifier"]
        path = self.directory.ensure(name, self.repository)
        run.lease.announce(workspace=name)
        if not issue["workspace"] and issue["status"] == "in_progress":  # so that a cascade can roll it back
            run.client.patch(f"/issues/{issue['id']}", workspace=name)
        return path


@dataclass
class Worker:
    runner: Runner
    display: StatusDisplay
    concurrency: int
    max_attempts: int
    backoff_seconds: int
    until_idle: bool
    worktrees: Worktrees | None

    def work(self) -> None:
        """Returns when interrupted or idle, once every command has ended."""
        busy: set[Future[None]] = set()
        with ThreadPoolExecutor(self.concurrency) as pool:
            while not self.runner.interrupts:
                self._drop_finished(busy)
                if len(busy) == self.concurrency:
                    self.runner.interrupts.sleep(POLL_SECONDS)
                    continue
                try:
                    if not self._start_next(pool, busy):
                        break
                except ClientError as error:
                    if self.until_idle or not _may_pass(error):
                        raise
                    self.display.trouble(error.message)
                    self.runner.interrupts.sleep(PAUSE_SECONDS)
        self._drop_finished(busy)

    def _start_next(self, pool: ThreadPoolExecutor, busy: set[Future[None]]) -> bool:
        """Wait for an issue and hand it to the pool. False if it is time to stop instead."""
        self._recover()
        agent_name = self._agent_name
        with ExitStack() as stack:
            run = stack.enter_context(Run(self.runner))
            self.display.connected(agent_name)
            while not self.runner.interrupts:
                idle = self.until_idle and all(job.done() for job in busy)
                if issue := self._claim(run, 0 if idle else 1 if self.until_idle else WAIT_SECONDS):
                    run.lease.keep()
                    busy.add(pool.submit(self._execute, stack.pop_all(), run, issue))
                    return True
                if idle:
                    break
                self._recover()
        return False

    def _claim(self, run: Run, seconds: int) -> Json | None:
        """The request waits on a thread that can be left behind: ending the run frees anything it still claims."""
        client = replace(run.client, timeout=seconds + 30, patience=run.lease.seconds)
        fields = {"waitSeconds": seconds, "maxAttempts": self.max_attempts, "backoffSeconds": self.backoff_seconds}
        claim: Future[Json | None] = Future()

        def ask() -> None:
            try:
                claim.set_result(client.post("/agents/me/claim-next", **fields))
            except Exception as error:
                claim.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        while not wait([claim], POLL_SECONDS).done:
            if self.runner.interrupts:
                return None
        return claim.result()

    def _execute(self, exit_stack: ExitStack, run: Run, issue: Json) -> None:
        self.display.started(run, issue)
        try:
            with exit_stack:
                cwd = self.worktrees.prepare(run, issue) if self.worktrees else None
                ending = run.execute(
                    issue,
                    cwd,
                    lambda process: self.display.relay(issue, process),
                    stdin=subprocess.DEVNULL,
                    **self.display.streams,
                )
        except (ClientError, WorkspaceError) as error:
            ending = Ending("failed", NOT_LAUNCHED, str(error))
        self.display.ended(run, ending)

    @cached_property
    def _agent_name(self) -> str:
        me = self.runner.agent.get("/me")
        if me["type"] != "agent" or me["runId"]:
            raise click.ClickException("BATON_AGENT_KEY holds a person's key or a run token. Give an agent's key.")
        return str(me["name"])

    def _recover(self) -> None:
        recover(self.runner.journal, replace(self.runner.agent, patience=0), self.runner.grace)

    @staticmethod
    def _drop_finished(busy: set[Future[None]]) -> None:
        for job in [job for job in busy if job.done()]:
            busy.remove(job)
            job.result()


def _may_pass(error: ClientError) -> bool:
    """An absent server, a paused agent and a cancelled run come right. A bad key or a bad option does not."""
    return not isinstance(error, Refused) or error.status not in (400, 401, 404)
