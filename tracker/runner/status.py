"""What `baton work` shows: a live table on a terminal, and a line for each event anywhere."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import IO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from tracker.client.display import table
from tracker.client.http import Json
from tracker.client.text import one_line, printable
from tracker.client.verbs import duty_for
from tracker.runner.lease import now
from tracker.runner.supervision import Ending, Run

log = logging.getLogger(__name__)

LONGEST_LINE = 10_000


@dataclass(frozen=True)
class Job:
    run: Run
    issue: Json
    since: float

    @property
    def kind(self) -> str:
        return duty_for(self.issue)

    @property
    def doing(self) -> str:
        return "stopping" if self.run.lease.cancel_request_id or self.run.runner.interrupts else self.kind

    @property
    def elapsed(self) -> timedelta:
        return timedelta(seconds=int(now() - self.since))


class StatusDisplay(logging.Handler):
    def __init__(
        self, slots: int, *, within: "StatusDisplay | None" = None, label: str = "", echo: bool = True
    ) -> None:
        """One agent of a team is shown `within` the team's display, under its `label`."""
        super().__init__()
        self._slots, self._echo = slots, echo
        self._prefix = f"{label}: " if label else ""
        self._name = ""
        self.console: Console = within.console if within else Console(stderr=True)
        self._is_live = sys.stderr.isatty() and self.console.is_interactive
        self._spinner = Spinner("dots")
        self.jobs: dict[str, Job] = {}
        self.endings: Counter[str] = Counter(succeeded=0, failed=0, cancelled=0)
        self._counting = threading.Lock()
        self._trouble: str | None = None
        self._paused_until = 0.0

    @contextmanager
    def shown(self) -> Iterator[None]:
        if self._is_live:
            with Live(console=self.console, get_renderable=self._render, transient=True, redirect_stdout=False):
                yield
        else:
            yield
        log.info("Stopped%s.", self.tally())

    @property
    def streams(self) -> dict[str, int]:
        """Output that would land on the live table is piped, and printed above it."""
        if not self._is_live:
            return {}
        return {"stderr": subprocess.PIPE} | ({"stdout": subprocess.PIPE} if sys.stdout.isatty() else {})

    def relay(self, issue: Json, process: subprocess.Popen[bytes]) -> None:
        for pipe in filter(None, (process.stdout, process.stderr)):
            threading.Thread(target=self._relay, args=(issue["identifier"], pipe), daemon=True).start()

    @contextmanager
    def echoes(self, issue: Json) -> Iterator[tuple[int | None, int | None]]:
        """For a command whose output the runner reads: where to write its standard output and error."""
        with ExitStack() as stack:

            def echo(name: str, own: int) -> int | None:
                if not self._echo:
                    return None
                if name not in self.streams:
                    return own
                reading, writing = os.pipe()
                stack.callback(os.close, writing)
                pipe = os.fdopen(reading, "rb")
                threading.Thread(target=self._relay, args=(issue["identifier"], pipe), daemon=True).start()
                return writing

            yield echo("stdout", 1), echo("stderr", 2)

    def connected(self, agent_name: str) -> None:
        if self._trouble or not self._name:
            log.info("Waiting for work as %s.", agent_name)
        self._name, self._trouble = agent_name, None

    def started(self, run: Run, issue: Json) -> None:
        job = self.jobs[run.id] = Job(run, issue, now())
        log.info("%s%s %s started: %s", self._prefix, issue["identifier"], job.kind, issue["title"])

    def ended(self, run: Run, ending: Ending, *, has_moved: bool | None = True, waiting: Json | None = None) -> None:
        """`has_moved` is None if nobody knows."""
        job, word = self.jobs.pop(run.id), ending.status
        if ending.is_outage:
            word = "met an outage"
        elif word == "succeeded" and not has_moved:
            word = "ended" if has_moved is None else "made no progress"
        with self._counting:
            self.endings[word] += 1
        if word == "succeeded" and ending.reason:  # which may be that the check has failed
            word = "ended"
        outcome = ending.reason or f"Exit status {ending.exit_status}."
        if word == "cancelled" and waiting and waiting["reason"] == "back_off":
            outcome += " That spends no attempt."
        elif waiting and waiting["reason"] not in ("run", "offered", "review"):
            outcome += f" {waiting['summary'].capitalize()}."
        elif has_moved and word == "failed":
            outcome += " The issue had already moved on."
        log.info("%s%s %s %s after %s. %s", self._prefix, job.issue["identifier"], job.kind, word, job.elapsed, outcome)

    def paused(self, seconds: int, why: str) -> None:
        self._paused_until = now() + seconds
        log.warning("%sPausing for %s s, %s.", self._prefix, seconds, why)

    @property
    def resting(self) -> str:
        """Why no command is running."""
        left = self._paused_until - now()
        return self._trouble or (f"pausing for {left:.0f} s" if left > 0 else "waiting for an issue")

    def trouble(self, message: str) -> None:
        if message != self._trouble:
            log.warning("%s%s Still trying.", self._prefix, message)
        self._trouble = message

    def emit(self, record: logging.LogRecord) -> None:
        line = Text.assemble((time.strftime("%H:%M:%S "), "dim"), one_line(record.getMessage()))
        self.console.print(line, style="yellow" if record.levelno > logging.INFO else None, soft_wrap=True)

    def _relay(self, identifier: str, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(LONGEST_LINE):
                text = printable(line.decode(errors="replace")).rstrip("\n")
                self.console.print(Text.assemble((f"{identifier} | ", "dim"), text), soft_wrap=True)

    def _render(self) -> RenderableType:
        jobs = list(self.jobs.values())
        state = self._trouble or f"{self._name or 'Starting'}: {len(jobs)} of {self._slots} busy{self.tally()}"
        self._spinner.update(text=Text(one_line(state), "yellow" if self._trouble else "bold"))
        rows = [
            (
                job.issue["identifier"],
                job.doing,
                str(job.elapsed),
                f"{max(0, job.run.lease.proven_until - now()):.0f} s",
                job.issue["title"],
            )
            for job in jobs
        ]
        return Group(self._spinner, table(("Issue", "Doing", "For", "Lease", "Title"), rows)) if rows else self._spinner

    def tally(self) -> str:
        return "".join(f", {count} {status}" for status, count in self.endings.items() if count)
