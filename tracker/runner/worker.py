"""`baton work`: one run waits for the next issue while the others execute theirs."""

import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import click

from tracker.client.errors import ClientError, Refused
from tracker.client.http import Json
from tracker.runner.attempt import Attempt
from tracker.runner.idleness import Idleness
from tracker.runner.lease import now
from tracker.runner.pacing import Pacing
from tracker.runner.processes import POLL_SECONDS
from tracker.runner.reports import recover
from tracker.runner.status import StatusDisplay
from tracker.runner.supervision import NOT_LAUNCHED, OUTAGE, Ending, Run, Runner, Stopped
from tracker.runner.worktrees import Worktrees
from tracker.workspaces.errors import RemoteError, WorkspaceError

WAIT_SECONDS = 30
PAUSE_SECONDS = 2
SETTLING_SECONDS = 3


class LongOutage(ClientError):
    exit_code = OUTAGE


@dataclass
class Worker:
    runner: Runner
    display: StatusDisplay
    concurrency: int
    max_attempts: int
    backoff_seconds: int
    until_idle: bool
    worktrees: Worktrees | None
    only: Sequence[str] = ()
    # In seconds.
    timeout: float | None = None
    silence: float | None = None
    sends_logs: bool = True
    # What is done with an issue, if not just to run the runner's command.
    perform: Callable[[Attempt], Ending] | None = None
    # It says when `until_idle` is reached, for workers that hand issues to each other.
    idleness: Idleness | None = None

    def __post_init__(self) -> None:
        self._pacing = Pacing(self.backoff_seconds)
        self._asking = threading.Lock()  # held while a run waits for work

    def work(self) -> None:
        """Returns when interrupted or idle, once every command has ended."""
        busy: set[Future[None]] = set()
        with ThreadPoolExecutor(self.concurrency) as pool:
            while not self.runner.interrupts:
                self._drop_finished(busy)
                if len(busy) == self.concurrency:
                    wait(busy, POLL_SECONDS, FIRST_COMPLETED)
                    continue
                if self._pacing.seconds_left:
                    self.runner.interrupts.sleep(POLL_SECONDS)
                    continue
                try:
                    if not self._start_next(pool, busy):
                        break
                except Stopped:
                    continue
                except ClientError as error:
                    if self.idleness and isinstance(error, Refused) and error.status == 403:  # it is paused
                        if self.idleness.is_reached(self, self._me, now()):
                            break
                    elif self.until_idle or not _may_pass(error):
                        raise
                    self.display.trouble(error.message)
                    self.runner.interrupts.sleep(PAUSE_SECONDS)
        self._drop_finished(busy)

    def _start_next(self, pool: ThreadPoolExecutor, busy: set[Future[None]]) -> bool:
        """Wait for an issue and hand it to the pool. False if it is time to stop instead."""
        self._recover()
        me = self._me
        with self._asking, ExitStack() as stack:
            run = stack.enter_context(Run(self.runner, waits_for_work=True))
            self.display.connected(me["name"])
            while not self.runner.interrupts:
                idle = self.until_idle and all(job.done() for job in busy)
                seconds = 0 if idle else 1 if self.until_idle else WAIT_SECONDS
                self._stop_if_paused()
                asked_at = now()
                if issue := self._claim(run, self.idleness.wait_seconds if self.idleness else seconds):
                    run.lease.keep()
                    busy.add(job := pool.submit(self._execute, stack.pop_all(), run, issue))
                    if self.idleness:
                        self.idleness.wait_for(job)
                    return True
                if self.idleness.is_reached(self, me, asked_at) if self.idleness else idle:
                    break
                self._recover()
        return False

    def _claim(self, run: Run, seconds: float) -> Json | None:
        """The request waits on a thread that can be left behind: ending the run frees anything it still claims."""
        client = replace(run.client, timeout=seconds + 30, patience=run.lease.seconds)
        fields = {"waitSeconds": seconds, "maxAttempts": self.max_attempts, "backoffSeconds": self.backoff_seconds}
        claim: Future[Json | None] = Future()

        def ask() -> None:
            try:
                claim.set_result(client.post("/agents/me/claim-next", **fields, only=list(self.only) or None))
            except Exception as error:
                claim.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        while not wait([claim], POLL_SECONDS).done:
            self._stop_if_paused()
            if self.runner.interrupts:
                return None
        return claim.result()

    def _stop_if_paused(self) -> None:
        if self._pacing.seconds_left:
            raise Stopped(Ending("cancelled", NOT_LAUNCHED, "The worker is pausing."))

    def _execute(self, exit_stack: ExitStack, run: Run, issue: Json) -> None:
        self.display.started(run, issue)
        pause = 0
        with exit_stack:
            attempt = Attempt(run, issue, exit_stack, self.display, self.timeout, self.silence, self.sends_logs)
            ending = run.end(self._ending_of(attempt))
            if ending.is_outage:  # before the report, which puts the issue on offer again
                pause = self._pacing.note_outage()
                if self._asking.acquire(timeout=SETTLING_SECONDS):  # the waiting run has gone
                    self._asking.release()
        has_moved, waiting = self._aftermath(run, issue)
        self.display.ended(run, ending, has_moved=has_moved, waiting=waiting)
        if ending.is_outage and self.until_idle and waiting and waiting["reason"] == "long_outage":
            raise LongOutage("The outage has not ended, and a person has been told. Issues are left.")
        if ending.status == "succeeded" and has_moved:
            self._pacing.note_progress()
        # With an end in sight, each issue gets one try before the worker doubts itself.
        elif has_moved is False and ending.status != "cancelled" and (not self.until_idle or issue["attempts"] > 1):
            pause = self._pacing.note_failure(issue["id"])
        if pause:
            self.display.paused(pause, "after an outage" if ending.is_outage else "after failing at several issues")

    def _ending_of(self, attempt: Attempt) -> Ending:
        try:
            ending = (self.perform or self._run_command)(attempt)
        except Stopped as stop:
            ending = stop.ending
        except RemoteError as error:
            ending = Ending.of_outage(str(error))
        except (ClientError, WorkspaceError, OSError) as error:
            ending = Ending("failed", NOT_LAUNCHED, str(error))
        return replace(ending, reason=ending.reason and attempt.masked(ending.reason))

    def _run_command(self, attempt: Attempt) -> Ending:
        place = self.worktrees.enter(attempt) if self.worktrees else None
        return attempt.launch(self.runner.command, place, stdin=subprocess.DEVNULL)

    def _aftermath(self, run: Run, issue: Json) -> tuple[bool | None, Json | None]:
        """Whether the run moved its issue, if the server can say, and what the issue waits for now."""
        agent, give_up = replace(self.runner.agent, patience=0, timeout=10), now() + SETTLING_SECONDS
        with suppress(ClientError):
            while now() < give_up:
                after = agent.get(f"/issues/{issue['id']}")
                waiting = after["waitingFor"]
                if after["checkoutRunId"] != run.id and not (waiting and waiting["reason"] == "reassessing"):
                    return not agent.get(f"/heartbeat-runs/{run.id}")["spentAttempt"], waiting
                if self.runner.interrupts:
                    break
                self.runner.interrupts.sleep(0.2)
        return None, None

    @cached_property
    def _me(self) -> Json:
        me = self.runner.agent.get("/me")
        if me["type"] != "agent" or me["runId"]:
            raise click.ClickException("BATON_AGENT_KEY holds a person's key or a run token. Give an agent's key.")
        return dict(me)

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
