"""Roll back, restore and delete one workspace, whose lock the caller holds.

A ref cannot hold everything (ignored files, modes, nested repositories, a merge in progress), so a rollback also moves
the directory itself onto a shelf, and a restore moves it back. Each action first does what destroys nothing, then
notes itself as unfinished in the ledger, then makes changes that can be made again from any point.
"""

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from tracker.workspaces import submodules
from tracker.workspaces.errors import GoneError, RefusedError, WorkspaceError
from tracker.workspaces.git import Git, find_repository
from tracker.workspaces.ledger import Ledger
from tracker.workspaces.worktree import Worktree, find_git_directory, remove_tree

log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, path: Path, records: Path, lock: int) -> None:
        self._path, self._lock = path, lock
        self._ledger_file, self._shelves, self._bin = records / "ledger.json", records / "shelves", records / "bin"
        self._ledger = Ledger.read(self._ledger_file)
        self._was_interrupted = bool(self._ledger.unfinished)

    def ensure(self, repo: Path, start_at: Callable[[], str] | None = None) -> None:
        self._finish()
        repository = find_repository(repo)
        if self._inspect():
            if self._worktree.repository.directory != repository:
                raise RefusedError(f"{self._path} is a worktree of another repository than {repo}.")
            return
        self._ledger.repository = str(repository)
        worktree = self._worktree
        worktree.require_unlocked()  # as one on a disk that is not mounted may be
        start = worktree.repository.commit_of(worktree.branch_ref)
        if start is None or worktree.repository.commit_of(worktree.ref("base")) is None:
            start = start or (start_at() if start_at else Git(repo)("rev-parse", "HEAD"))
            worktree.repository("update-ref", worktree.ref("base"), start)
            worktree.repository("update-ref", worktree.branch_ref, start)
        self._carry_out("create", "")

    def rollback(self, key: str, sequence: int) -> None:
        snapshot = self._ledger.admit(key, sequence)
        self._finish()
        self._save()
        if snapshot.rolled_back:
            return
        if not self._inspect():
            raise self._gone()
        worktree, shelf = self._worktree, self._shelves / key
        worktree.require_unlocked()
        worktree.base()
        worktree.record(f"saved/{key}")
        self._discard(shelf)
        # A lock file there was left by a process that has gone, and the two pointers are written anew.
        unwanted = shutil.ignore_patterns("*.lock", "gitdir", "commondir")
        shutil.copytree(find_git_directory(self._path), shelf / "git", symlinks=True, ignore=unwanted)
        snapshot.branch_tip = worktree.repository.commit_of(worktree.branch_ref)
        snapshot.on_branch = worktree.git.ask("symbolic-ref", "--quiet", "HEAD") == worktree.branch_ref
        snapshot.rolled_back = True
        self._carry_out("rollback", key)

    def restore(self, key: str, sequence: int) -> None:
        snapshot = self._ledger.admit(key, sequence)
        if self._ledger.unfinished == ["rollback", key]:  # it may be one that can never finish
            self._carry_out("restore", key)
            return
        self._finish()
        self._save()
        if not snapshot.rolled_back:
            if not self._path.exists():
                raise self._gone()
            return
        if self._inspect():
            self._worktree.require_unlocked()
            self._worktree.record("replaced")
        self._carry_out("restore", key)

    def delete(self, run_id: str | None) -> None:
        self._finish()
        if run_id in self._ledger.deleted_for:  # by now the name may belong to a later run's worktree
            return
        if run_id:
            self._ledger.deleted_for.append(run_id)
        if self._inspect():
            self._worktree.require_unlocked()
            self._worktree.record("deleted")
            self._carry_out("delete", "")
        else:
            self._discard(self._shelves)
        self._save()

    def prune(self) -> None:
        """Delete it if its branch holds all of its work, and no rollback waits to be undone."""
        self._finish()
        if self._inspect() and not any(self._shelves.glob("*")) and self._worktree.holds_nothing_of_its_own():
            self.delete(None)

    @property
    def _worktree(self) -> Worktree:
        assert self._ledger.repository
        return Worktree.of(Path(self._ledger.repository), self._path, self._lock)

    def _inspect(self) -> bool:
        """Whether the worktree is there. Refuses anything else under its name."""
        if not self._path.exists():
            return False
        self._ledger.repository = str(find_git_directory(self._path).parent.parent)
        return True

    def _gone(self) -> GoneError:
        return GoneError(f"There is no workspace {self._path.name}.")

    def _save(self) -> None:
        self._ledger.write(self._ledger_file)

    def _carry_out(self, action: str, key: str) -> None:
        self._ledger.unfinished = [action, key]
        self._save()
        self._finish()

    def _finish(self) -> None:
        match self._ledger.unfinished:
            case ["create", _]:
                self._check_out(self._worktree.branch)
            case ["rollback", key]:
                self._shelve(self._shelves / key)
            case ["restore", key]:
                self._bring_back(key)
            case ["delete", _]:
                self._worktree.remove()
                self._discard(self._shelves)
            case _:
                return
        action, key = self._ledger.unfinished
        self._ledger.unfinished = []
        self._save()
        if action == "restore":
            self._discard(self._shelves / key)

    def _shelve(self, shelf: Path) -> None:
        worktree = self._worktree
        if not (shelf / "files").exists():
            self._path.rename(shelf / "files")
        worktree.repository("update-ref", worktree.branch_ref, worktree.base())
        self._check_out(worktree.branch)

    def _bring_back(self, key: str) -> None:
        worktree, snapshot, shelf = self._worktree, self._ledger.snapshots[key], self._shelves / key
        saved = worktree.ref(f"saved/{key}")
        if snapshot.branch_tip:
            worktree.repository("update-ref", worktree.branch_ref, snapshot.branch_tip)
        if not shelf.exists():  # it went with a delete; the ref has everything that git can hold
            self._check_out(worktree.branch if snapshot.on_branch else f"{saved}^1")
            worktree.git("read-tree", "--reset", "-u", saved)
            worktree.git("read-tree", "--reset", f"{saved}^2")
        elif (shelf / "files").exists():  # else the files never left, or are already back
            self._check_out(saved, "--detach", "--no-checkout")
            shutil.copytree(shelf / "git", find_git_directory(self._path), symlinks=True, dirs_exist_ok=True)
            (self._path / ".git").replace(shelf / "files" / ".git")
            (shelf / "files").replace(self._path)
        snapshot.rolled_back = False

    def _check_out(self, revision: str, *options: str) -> None:
        # What is there after an interruption is most likely half a checkout, but somebody may have worked in it.
        if self._was_interrupted and self._path.exists():
            self._shelves.mkdir(exist_ok=True)
            self._path.rename(self._shelves / f"_leftover-{time.time_ns()}")
        self._worktree.add(revision, *options)
        try:
            submodules.fill(self._path, self._worktree.repository.directory)
        except WorkspaceError as error:  # the work may not need it, and no review starts without it
            log.warning("A submodule of %s is missing: %s", self._path.name, error)

    def _discard(self, path: Path) -> None:
        """Remove a directory so that half of it is never mistaken for the whole."""
        remove_tree(self._bin)
        if path.exists():
            remove_tree(path.rename(self._bin))
