"""Giving a command its issue's worktree, once the last command has left it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tracker.client.http import Json
from tracker.runner.lease import now
from tracker.runner.processes import POLL_SECONDS
from tracker.runner.supervision import Run, Stopped
from tracker.workspaces.directory import WorkspaceDirectory
from tracker.workspaces.errors import WorkspaceError

PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Worktrees:
    repository: Path
    directory: WorkspaceDirectory

    @contextmanager
    def occupied(self, run: Run, issue: Json) -> Iterator[int]:
        """Yields a file descriptor for the command to inherit, so that it keeps others out even if its runner dies."""
        give_up = now() + PATIENCE_SECONDS

        def wait() -> None:
            if run.lease.proven_until < 0:  # no heartbeat has been answered yet
                run.prove_lease()
            if stop := run.reason_to_stop(issue):
                raise Stopped(stop)
            if now() > give_up:
                raise WorkspaceError(
                    f"Another command was still in worktree {_name(issue)} after {PATIENCE_SECONDS} s."
                )
            time.sleep(POLL_SECONDS)

        with self.directory.occupied(_name(issue), wait) as descriptor:
            yield descriptor

    def prepare(self, run: Run, issue: Json) -> Path:
        name = _name(issue)
        path = self.directory.ensure(name, self.repository)
        run.lease.announce(workspace=name)
        if not issue["workspace"] and issue["status"] == "in_progress":  # so that a cascade can roll it back
            run.client.patch(f"/issues/{issue['id']}", workspace=name)
        return path


def _name(issue: Json) -> str:
    return str(issue["workspace"] or issue["identifier"])
