"""Where a command starts: an author in the issue's worktree, and anyone else in a clean checkout of the revision."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from tracker.client.http import Json
from tracker.runner.attempt import Attempt, Place
from tracker.runner.lease import now
from tracker.runner.processes import POLL_SECONDS
from tracker.runner.supervision import Run
from tracker.workspaces.directory import WorkspaceDirectory
from tracker.workspaces.errors import RefusedError, WorkspaceError
from tracker.workspaces.repository import Repository
from tracker.workspaces.scratch import Scratch, scratch_for
from tracker.workspaces.worktree import Worktree

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Worktrees:
    repository: Path
    directory: WorkspaceDirectory
    base: str | None = None
    remote: str | None = None

    @cached_property
    def source(self) -> Repository:
        return Repository(self.repository, self.base, self.remote)

    def enter(self, attempt: Attempt) -> Place:
        issue = attempt.issue
        if issue["status"] == "in_review" and issue["revision"]:
            scratch = self.scratch(attempt)
            return Place(scratch.check_out(scratch.repository.commit_for(issue["revision"])))
        if issue["status"] == "in_review":
            worktree = self.worktree(issue)
            if issue["workspace"] and not (worktree.path.exists() or self.source.git.commit_of(worktree.branch_ref)):
                raise RefusedError("No revision was submitted, and the work is not here, so nothing was started.")
            log.warning("%s has no revision, so its reviewer sees whatever is in its worktree.", issue["identifier"])
        return self.enter_worktree(attempt)

    def enter_worktree(self, attempt: Attempt, start_at: Callable[[], str] | None = None) -> Place:
        lock = attempt.stack.enter_context(self.occupied(attempt.run, attempt.issue))
        return Place(self.prepare(attempt.run, attempt.issue, start_at), (lock,))

    def scratch(self, attempt: Attempt) -> Scratch:
        repository = self.source.watched(attempt.require_going_on)
        name = f"{attempt.issue['identifier']}-{attempt.run.id[-12:]}"
        return attempt.stack.enter_context(scratch_for(repository, self.directory.root, name))

    def worktree(self, issue: Json) -> Worktree:
        return Worktree.of(self.source.directory, self.directory.locate(_name(issue)))

    @contextmanager
    def occupied(self, run: Run, issue: Json) -> Iterator[int]:
        """Waits until the last command has left the issue's worktree. Yields the lock."""
        give_up = now() + PATIENCE_SECONDS

        def wait() -> None:
            run.require_going_on(issue)
            if now() > give_up:
                raise WorkspaceError(
                    f"Another command was still in worktree {_name(issue)} after {PATIENCE_SECONDS} s."
                )
            time.sleep(POLL_SECONDS)

        with self.directory.occupied(_name(issue), wait) as descriptor:
            yield descriptor

    def prepare(self, run: Run, issue: Json, start_at: Callable[[], str] | None = None) -> Path:
        name = _name(issue)
        start_at = start_at or self.source.watched(partial(run.require_going_on, issue)).tip
        path = self.directory.ensure(name, self.repository, start_at)
        run.lease.mention(workspace=name)
        if not issue["workspace"] and issue["status"] == "in_progress":  # so that a cascade can roll it back
            run.client.patch(f"/issues/{issue['id']}", workspace=name)
        return path


def _name(issue: Json) -> str:
    return str(issue["workspace"] or issue["identifier"])
