"""Removing the worktrees of closed issues, and what dead runners have left."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from tracker.client.errors import ClientError
from tracker.client.http import Client, issue_path
from tracker.runner.interrupts import Interrupts
from tracker.runner.worktrees import Worktrees
from tracker.workspaces.errors import RefusedError, WorkspaceError
from tracker.workspaces.scratch import remove_abandoned

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 60
# Between two worktrees, so that work at hand is not slowed.
PAUSE_SECONDS = 0.25


@contextmanager
def pruning(worktrees: Worktrees, client: Client, interrupts: Interrupts, *, at_end: bool) -> Iterator[None]:
    """At the start, and then every minute, on a thread of its own."""
    ended = threading.Event()

    def prune(names: Iterable[str], pause: float = 0) -> None:
        with suppress(OSError, WorkspaceError):
            remove_abandoned(worktrees.source, worktrees.directory.root)
        for name in names:
            if not interrupts:
                _prune_if_closed(worktrees, client, name)
                ended.wait(pause)

    def keep_pruning(first: list[str]) -> None:
        prune(first)
        while not ended.wait(INTERVAL_SECONDS):
            prune(worktrees.directory.names(), PAUSE_SECONDS)

    thread = threading.Thread(target=keep_pruning, args=[worktrees.directory.names()], daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
    if at_end:
        prune(worktrees.directory.names())


def _prune_if_closed(worktrees: Worktrees, client: Client, name: str) -> None:
    try:
        issue = client.get(issue_path(name))
        if issue["status"] in ("done", "cancelled") and not issue["treeHoldId"]:
            worktrees.directory.prune(name)
    except (ClientError, RefusedError):
        pass  # it is not named after one of this company's issues, or it is in use
    except WorkspaceError as error:
        log.warning("The worktree %s could not be removed: %s", name, error)
