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
from tracker.runner.lease import now
from tracker.runner.supervision import Ending, Run

log = logging.getLogger(__name__)

LONGEST_LINE = 10_000


@dataclass(frozen=True)
class _Job:
    run: Run
    issue: Json
    since: float

    @property
    def kind(self) -> str:
        return "review" if self.issue["status"] == "in_review" else "work"

    @property
    def elapsed(self) -> timedelta:
        return timedelta(seconds=int(now() - self.since))


class StatusDisplay(logging.Handler):
    def __init__(self, slots: int) -> None:
        super().__init__()
        self._slots = slots
        self._name = ""
        self._console = Console(stderr=True)
        self._is_live = sys.stderr.isatty() and self._console.is_interactive
        self._spinner = Spinner("dots")
        self._jobs: dict[str, _Job] = {}
        self._endings: Counter[str] = Counter(succeeded=0, failed=0, cancelled=0)
        self._counting = threading.Lock()
        self._trouble: str | None = None

    @contextmanager
    def shown(self) -> Iterator[None]:
        if self._is_live:
            with Live(console=self._console, get_renderable=self._render, transient=True, redirect_stdout=False):
                yield
        else:
            yield
        log.info("Stopped%s.", self._tally())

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
    def echoes(self, issue: Json) -> Iterator[tuple[int, int]]:
        """For a command whose output the runner reads: where to write its standard output and error."""
        with ExitStack() as stack:

            def echo(name: str, own: int) -> int:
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
        job = self._jobs[run.id] = _Job(run, issue, now())
        log.info("%s %s started: %s", issue["identifier"], job.kind, issue["title"])

    def ended(self, run: Run, ending: Ending, *, has_moved: bool | None = True, waiting: Json | None = None) -> None:
        """`has_moved` is None if nobody knows."""
        job, word = self._jobs.pop(run.id), ending.status
        if ending.is_outage:
            word = "met an outage"
        elif word == "succeeded" and not has_moved:
            word = "ended" if has_moved is None else "made no progress"
        with self._counting:
            self._endings[word] += 1
        outcome = ending.reason or f"Exit status {ending.exit_status}."
        if waiting and waiting["reason"] not in ("run", "offered", "review"):
            outcome += f" {waiting['summary'].capitalize()}."
        elif has_moved and word == "failed":
            outcome += " The issue had already moved on."
        log.info("%s %s %s after %s. %s", job.issue["identifier"], job.kind, word, job.elapsed, outcome)

    def paused(self, seconds: int, why: str) -> None:
        log.warning("Pausing for %s s, %s.", seconds, why)

    def trouble(self, message: str) -> None:
        if message != self._trouble:
            log.warning("%s Still trying.", message)
        self._trouble = message

    def emit(self, record: logging.LogRecord) -> None:
        line = Text.assemble((time.strftime("%H:%M:%S "), "dim"), one_line(record.getMessage()))
        self._console.print(line, style="yellow" if record.levelno > logging.INFO else None, soft_wrap=True)

    def _relay(self, identifier: str, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(LONGEST_LINE):
                text = printable(line.decode(errors="replace")).rstrip("\n")
                self._console.print(Text.assemble((f"{identifier} | ", "dim"), text), soft_wrap=True)

    def _render(self) -> RenderableType:
        jobs = list(self._jobs.values())
        state = self._trouble or f"{self._name or 'Starting'}: {len(jobs)} of {self._slots} busy{self._tally()}"
        self._spinner.update(text=Text(one_line(state), "yellow" if self._trouble else "bold"))
        rows = [
            (
                job.issue["identifier"],
                "stopping" if job.run.lease.cancel_request_id or job.run.runner.interrupts else job.kind,
                str(job.elapsed),
                f"{max(0, job.run.lease.proven_until - now()):.0f} s",
                job.issue["title"],
            )
            for job in jobs
        ]
        return Group(self._spinner, table(("Issue", "Doing", "For", "Lease", "Title"), rows)) if rows else self._spinner

    def _tally(self) -> str:
        return "".join(f", {count} {status}" for status, count in self._endings.items() if count)
