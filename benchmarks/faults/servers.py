"""A `baton serve` whose processes can be told apart, to be killed or frozen."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import psutil

from benchmarks.faults.databases import kill_together
from benchmarks.faults.history import Row
from benchmarks.faults.waiting import wait_for
from tests.live import LiveServer, is_gone

WEB_WORKERS = 2


class Server(LiveServer):
    def __init__(self, sources: Path, env: dict[str, str]) -> None:
        # A safe path keeps the working directory from shadowing `sources`.
        own = {"PYTHONPATH": str(sources), "PYTHONSAFEPATH": "1", "BATON_LOG_LEVEL": "warning"}
        super().__init__("--workers", str(WEB_WORKERS), env=env | own)
        self.is_in_rotation = True

    @contextmanager
    def out_of_rotation(self) -> Iterator[None]:
        """As a balancer would arrange. Else every client would soon wait for a frozen server, and none try its twin."""
        self.is_in_rotation = False
        try:
            yield
        finally:
            self.is_in_rotation = True

    def roles(self) -> dict[str, list[psutil.Process]]:
        """The living processes. Of the supervisor's two children, the web server is the one with children."""
        found: dict[str, list[psutil.Process]] = {"web server": [], "web worker": [], "job worker": []}
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children():
                if not is_gone(child):
                    workers = [worker for worker in child.children() if not is_gone(worker)]
                    found["web server" if workers else "job worker"].append(child)
                    found["web worker"] += workers
        return found

    def whole(self) -> dict[str, list[psutil.Process]] | None:
        """Its processes, if they are all there and it serves."""
        roles = self.roles()
        is_complete = [len(processes) for processes in roles.values()] == [1, WEB_WORKERS, 1]
        return roles if is_complete and self.is_healthy() else None

    def kill_all(self, *, supervisor_only: bool = False) -> None:
        supervisor = psutil.Process(self.process.pid)
        supervisor.suspend()
        family = supervisor.children(recursive=True)
        kill_together([supervisor, *([] if supervisor_only else family)])
        self.process.wait()
        wait_for(lambda: all(map(is_gone, family)))

    def exceptions(self) -> list[Row]:
        entries = []
        for line in self.log.splitlines():
            with suppress(ValueError):  # a kill can cut a line short
                entries.append(json.loads(line))
        return [
            {"time": datetime.fromisoformat(entry["time"]).timestamp(), "exception": entry["exception"]}
            for entry in entries
            if isinstance(entry, dict) and "exception" in entry
        ]
