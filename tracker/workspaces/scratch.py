"""What lasts for one run: a directory for its files, and a throw-away checkout."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tracker.workspaces import submodules
from tracker.workspaces.directory import RECORDS
from tracker.workspaces.git import taking_turns, try_to_lock
from tracker.workspaces.repository import Repository
from tracker.workspaces.worktree import Worktree, remove_tree

# No workspace's name starts like this.
_MARK = "_"


@dataclass(frozen=True)
class Scratch:
    repository: Repository
    root: Path
    name: str

    @property
    def files(self) -> Path:
        return _runs(self.root) / self.name

    @property
    def worktree(self) -> Worktree:
        return Worktree.of(self.repository.directory, self.root / f"{_MARK}{self.name}")

    def check_out(self, commit: str) -> Path:
        """Clean and detached, in place of any earlier one."""
        self.worktree.add(commit, "--detach")
        return self.fill()

    def fill(self) -> Path:
        submodules.fill(self.worktree.path, self.repository.directory, self.repository.watch)
        return self.worktree.path

    def remove(self) -> None:
        if self.worktree.path.exists():
            self.worktree.remove()
        remove_tree(self.files)


@contextmanager
def scratch_for(repository: Repository, root: Path, name: str) -> Iterator[Scratch]:
    scratch = Scratch(repository, root, name)
    with taking_turns(repository.directory, "scratch"):  # or it could be taken for abandoned before it is locked
        scratch.files.mkdir(0o700, parents=True)
        descriptor = os.open(scratch.files, os.O_RDONLY)
        try_to_lock(descriptor)
    try:
        yield scratch
    finally:
        with suppress(OSError):  # then it is abandoned, and tried again
            scratch.remove()
        os.close(descriptor)


def remove_abandoned(repository: Repository, root: Path) -> None:
    """What runners that died have left."""
    with taking_turns(repository.directory, "scratch"):
        for files in _runs(root).glob("*"):
            with suppress(OSError):
                descriptor = os.open(files, os.O_RDONLY | os.O_NOFOLLOW)
                try:
                    if try_to_lock(descriptor):
                        Scratch(repository, root, files.name).remove()
                finally:
                    os.close(descriptor)


def _runs(root: Path) -> Path:
    return root / RECORDS / f"{_MARK}runs"
