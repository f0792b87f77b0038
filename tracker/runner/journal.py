"""The runner's memory across a crash: a file for each run, with a line for each step, synced before the next step.

A runner holds a lock on its file while it lives, so any number of runners can share the directory.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from platformdirs import user_state_path

from tracker.client.errors import ClientError
from tracker.client.http import Json

Step = Literal["opened", "launch_intended", "started", "ended"]


class Entry:
    """One run. `facts` holds everything recorded so far, and the latest `step`."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        self.facts: Json = {}
        file.seek(0)
        for line in file.read().splitlines():
            with suppress(ValueError, TypeError):  # torn by a crash, so its step was never acted on
                self.facts |= json.loads(line)

    def record(self, step: Step, **facts: object) -> None:
        self.facts |= {"step": step, **facts}
        with _explained(self.path):
            line = b"\n" + json.dumps({"step": step, **facts}).encode()
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()


class Journal:
    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or user_state_path("baton") / "journal"
        with _explained(self.directory):
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    def begin(self, url: str, run_id: str, token: str, **facts: object) -> Entry:
        path = self.directory / f"{run_id}.jsonl"
        with _explained(path):
            file = _open(path, os.O_CREAT | os.O_EXCL)
            fcntl.flock(file, fcntl.LOCK_EX)
            entry = Entry(path, file)
            entry.record("opened", url=url, runId=run_id, token=token, **facts)
            directory = os.open(self.directory, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)
        return entry

    def abandoned(self, url: str) -> Iterator[Entry]:
        """The entries for this server that no living runner holds, each locked while the caller has it."""
        for path in sorted(self.directory.glob("*.jsonl")):
            try:
                file = _open(path)
            except OSError:
                continue
            with file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                status = os.fstat(file.fileno())
                # An entry says which processes to kill, so only our own count.
                if status.st_nlink and status.st_uid == os.geteuid():
                    entry = Entry(path, file)
                    if entry.facts.get("url") == url:
                        yield entry


def _open(path: Path, flags: int = 0) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW | flags, 0o600), "r+b", buffering=0)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ClientError(f"Cannot write the journal at {path}: {error.strerror}. Choose another --journal.") from error
