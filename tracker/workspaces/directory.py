"""The one directory that holds the workspaces. Every name from outside is checked here, and every call takes turns."""

import fcntl
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tracker.workspaces.errors import RefusedError, WorkspaceError
from tracker.workspaces.git import try_to_lock
from tracker.workspaces.workspace import Workspace

RECORDS = ".baton"
_NAME = re.compile(r"(?=.{1,100}\Z)[A-Za-z0-9][\w-]*(\.[\w-]+)*(?<!\.lock)", re.ASCII)


def default_root(repo: Path) -> Path:
    repo = repo.resolve()
    return repo.with_name(f"{repo.name}.worktrees")


def _checked(name: str) -> str:
    """A name that is safe as a file name, in a ref and on git's command line."""
    if not _NAME.fullmatch(name):
        raise RefusedError(
            f"{name[:120]!r} is not a usable name: use up to 100 letters, digits, '-', '_' and single inner dots, "
            "starting with a letter or digit."
        )
    return name


class WorkspaceDirectory:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def ensure(self, name: str, repo: Path, start_at: Callable[[], str] | None = None) -> Path:
        """The worktree `name` of `repo`, made on the branch `baton/NAME` if it is not there. That starts at HEAD."""
        with self._open(name) as workspace:
            workspace.ensure(repo, start_at)
        return self.locate(name)

    def names(self) -> list[str]:
        return sorted(each.name for each in self.root.glob("*") if _NAME.fullmatch(each.name) and each.is_dir())

    def prune(self, name: str) -> None:
        """Remove the worktree if nobody is in it, and that loses nothing but ignored files."""

        def give_up() -> None:
            raise RefusedError(f"A command is still in {name}.")

        with self.occupied(name, give_up), self._open(name) as workspace:
            workspace.prune()

    def rollback(self, name: str, snapshot: str, sequence: int = 0) -> None:
        """Save all work under `snapshot`, then return to the commit that the worktree started from."""
        with self._open(name) as workspace:
            workspace.rollback(_checked(snapshot), sequence)

    def restore(self, name: str, snapshot: str, sequence: int = 0) -> None:
        """Undo the rollback that saved `snapshot`, if it happened."""
        with self._open(name) as workspace:
            workspace.restore(_checked(snapshot), sequence)

    def delete(self, name: str, run_id: str | None = None) -> None:
        """Remove the worktree, once for each run. Its branch and refs stay."""
        with self._open(name) as workspace:
            workspace.delete(run_id)

    @contextmanager
    def occupied(self, name: str, wait: Callable[[], None]) -> Iterator[int]:
        """Be the one command in the worktree. `wait` is called for as long as another is there."""
        with self._open(name):
            path = self.root / RECORDS / self.locate(name).name / "occupant"
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            while not try_to_lock(descriptor):
                wait()
            yield descriptor
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a daemon has inherited it
            os.close(descriptor)

    def locate(self, name: str) -> Path:
        return self.root / _checked(name.removeprefix(f"{self.root}{os.sep}"))

    @contextmanager
    def _open(self, name: str) -> Iterator[Workspace]:
        path = self.locate(name)
        records = self.root / RECORDS / path.name
        try:
            for part in (path, records.parent, records, records / "lock", records / "shelves"):
                if part.is_symlink():
                    raise RefusedError(f"{part.relative_to(self.root)} is a symbolic link, so it was left alone.")
            records.mkdir(parents=True, exist_ok=True)
            with (records / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield Workspace(path, records, lock.fileno())
        except OSError as error:
            raise WorkspaceError(f"Workspace {path.name}: {error}") from error
