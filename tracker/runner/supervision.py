"""One run, from opening it to reporting its end. Each step is journalled before the next."""

import logging
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from tracker.client.errors import ClientError
from tracker.client.http import Client, Json
from tracker.runner.interrupts import Interrupts
from tracker.runner.journal import Journal
from tracker.runner.lease import Lease, now
from tracker.runner.processes import POLL_SECONDS, Identity, stop_group
from tracker.runner.reports import deliver, record_end
from tracker.runner.variables import command_environment

log = logging.getLogger(__name__)

OUTAGE = 75  # EX_TEMPFAIL
NOT_LAUNCHED = 125  # as `env` and `timeout` exit when the fault is their own
CANNOT_EXECUTE = 126
NOT_FOUND = 127
TERMINATED = 128 + signal.SIGTERM
REASON_LENGTH = 2000
LEAST_GRACE = 0.5  # even a command that is out of time gets a moment to act on SIGTERM


@dataclass(frozen=True)
class Runner:
    """What all the runs of one `baton run` or `baton work` share."""

    agent: Client
    command: tuple[str, ...]
    lease_seconds: int
    grace: float
    journal: Journal
    interrupts: Interrupts


@dataclass(frozen=True)
class Ending:
    status: str
    exit_status: int
    reason: str | None = None  # why the runner stepped in
    outage: bool = False

    @classmethod
    def of_outage(cls, reason: str) -> Self:
        return cls("failed", OUTAGE, reason, outage=True)

    @property
    def is_outage(self) -> bool:
        return self.outage or (self.exit_status == OUTAGE and not self.reason)


class Stopped(Exception):
    """The run has to end, and no command of its is running."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.reason)
        self.ending = ending


class Run:
    """As a context manager: however the block is left, the run is reported or its journal entry is kept."""

    def __init__(self, runner: Runner, *, waits_for_work: bool = False) -> None:
        """A run that `waits_for_work` leaves no record unless it gets some."""
        self._waits_for_work = waits_for_work
        self.runner = runner
        self.opened: Json = runner.agent.post("/agents/me/runs", leaseSeconds=runner.lease_seconds)
        self.id: str = self.opened["id"]
        self.client = replace(runner.agent, token=self.opened["token"])
        self.lease = Lease(self.client, self.id, runner.lease_seconds)
        facts = {"idle": True} if waits_for_work else {}
        self._entry = runner.journal.begin(self.client.url, self.id, self.client.token, **facts)
        self._may_have_processes = False
        self._result: Json = {}
        self.usage: Json = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        try:
            if not self._may_have_processes and self._entry.facts["step"] != "ended":
                reason = str(error or "Nothing was launched.")[:REASON_LENGTH]
                status = error.ending.status if isinstance(error, Stopped) else "failed" if error else "cancelled"
                record_end(self._entry, status, self.lease.cancel_request_id, reason=reason)
            if self._entry.facts["step"] == "ended":
                self._report()
        finally:
            self.lease.release()
            self._entry.close()

    def execute(
        self,
        issue: Json | None,
        cwd: Path | None = None,
        on_start: Callable[[subprocess.Popen[bytes]], None] | None = None,
        *,
        watch: Callable[[], Ending | None] = lambda: None,
        **streams: Any,
    ) -> Ending:
        """Launch the runner's command, and end the run as that ends."""
        return self.end(self.supervise(self.runner.command, issue, cwd, on_start, watch=watch, **streams))

    def supervise(
        self,
        command: Sequence[str],
        issue: Json | None,
        cwd: Path | None = None,
        on_start: Callable[[subprocess.Popen[bytes]], None] | None = None,
        *,
        watch: Callable[[], Ending | None] = lambda: None,
        inherited: Mapping[str, str] | None = None,
        **streams: Any,
    ) -> Ending:
        """Launch a command and see it to its end. The lease must be kept already, and `watch` may stop it early."""
        self._entry.record("launch_intended", **({"idle": False} if self._waits_for_work else {}))
        self.lease.mention(process={"state": "launch_intended"})
        self.prove_lease()
        if stop := self.reason_to_stop(issue):
            return replace(stop, exit_status=NOT_LAUNCHED)
        environment = command_environment(self.runner.agent, self.opened, issue, cwd, inherited)
        try:
            process = subprocess.Popen(command, cwd=cwd, env=environment, start_new_session=True, **streams)
        except OSError as error:
            status = NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_EXECUTE
            return Ending("failed", status, f"Cannot run {command[0]}: {error.strerror}.")
        self._may_have_processes = True
        try:
            identity = Identity.of(process.pid)
            self._entry.record("started", process=asdict(identity))
            self.lease.announce(process={"state": "started", "host": identity.host, "pid": identity.pid})
            if on_start:
                on_start(process)
            stop = self._watch(process, lambda: self.reason_to_stop(issue) or watch())
        except ClientError as error:
            stop = Ending("failed", NOT_LAUNCHED, error.message)
        finally:
            self._may_have_processes = not self._stop(process)
        if self._may_have_processes:
            raise ClientError(f"Run {self.id} stays uncertain: process group {process.pid} could not be stopped.")
        self._result = {"exitCode": process.wait()}
        return _ending(process.returncode, stop)

    def prove_lease(self) -> None:
        give_up = now() + self.lease.seconds
        while not self.lease.beat() and not self.runner.interrupts and now() < give_up:
            self.runner.interrupts.sleep(0.2)

    def _watch(self, process: subprocess.Popen[bytes], reason_to_stop: Callable[[], Ending | None]) -> Ending | None:
        while process.poll() is None:
            if stop := reason_to_stop():
                return stop
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
        return None

    def require_going_on(self, issue: Json) -> None:
        """For the runner's own steps, before and after a command."""
        if self.lease.proven_until < 0:  # no heartbeat has been answered yet
            self.prove_lease()
        if stop := self.reason_to_stop(issue):
            raise Stopped(stop)

    def reason_to_stop(self, issue: Json | None) -> Ending | None:
        lease = self.lease
        if self.runner.interrupts:
            number = signal.Signals(self.runner.interrupts.received[0])
            return Ending("cancelled", 128 + number, f"The runner got {number.name}.")
        if lease.cancel_request_id:
            return Ending("cancelled", TERMINATED, "The run was asked to stop.")
        if lease.refusal:
            return Ending("cancelled", TERMINATED, f"The server has ended the run: {lease.refusal.message}")
        if issue and issue["id"] in lease.lost_issue_ids:
            return Ending("cancelled", TERMINATED, f"{issue['identifier']} was taken from the run.")
        # Early, so that the command is gone by the time another run may take its issue.
        if now() > lease.proven_until - min(self.runner.grace, lease.seconds / 5):
            return Ending("failed", TERMINATED, "The runner could no longer prove its lease.")
        return None

    def _stop(self, process: subprocess.Popen[bytes]) -> bool:
        """Also after a normal exit, for whatever the command left running."""
        began, lease, interrupts = now(), self.lease, self.runner.interrupts

        def out_of_time() -> bool:
            deadline = lease.cancel_deadline if lease.cancel_request_id else began + self.runner.grace
            deadline = began if lease.refusal else min(deadline, lease.proven_until)
            return interrupts.insistent or now() > max(deadline, began + LEAST_GRACE)

        return stop_group(process.pid, interrupts.received[0] if interrupts else signal.SIGTERM, out_of_time)

    def end(self, ending: Ending) -> Ending:
        """It is reported when the run's block is left. One that may still have processes stays uncertain."""
        explanation: Json = {"reason": ending.reason[:REASON_LENGTH]} if ending.reason else {}
        if ending.is_outage and self._waits_for_work:
            explanation["outage"] = True
        if not self._may_have_processes:
            cancelled = self.lease.cancel_request_id
            record_end(self._entry, ending.status, cancelled, usage=self.usage, **self._result, **explanation)
        return ending

    def _report(self) -> None:
        """Tries for as long as the lease could still be live. After that the journal is as good."""
        once = replace(self.client, patience=0, timeout=10)
        give_up = max(self.lease.proven_until, now() + 5)
        while not deliver(self._entry, once):
            if self.runner.interrupts or now() > give_up:
                log.warning("The result of run %s waits in the journal until the server can be reached.", self.id)
                return
            self.runner.interrupts.sleep(0.5)


def _ending(return_code: int, stop: Ending | None) -> Ending:
    exit_status = return_code if return_code >= 0 else 128 - return_code
    if stop:  # a command that was stopped has not succeeded, however politely it left
        return replace(stop, exit_status=exit_status or stop.exit_status)
    return Ending("failed" if exit_status else "succeeded", exit_status)
