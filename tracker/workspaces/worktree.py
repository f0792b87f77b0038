"""One linked git worktree: checking it, recording it in a commit, and making or removing it."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from tracker.workspaces import submodules
from tracker.workspaces.errors import RefusedError
from tracker.workspaces.git import Git, taking_turns
from tracker.workspaces.stashes import stash_of


def remove_tree(path: Path) -> None:
    """Remove a directory, read-only parts included (package caches have them), following no link."""
    if not path.exists():
        return
    for parent, names, _ in os.walk(path):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


def _pointer(file: Path, prefix: str = "") -> Path | None:
    """Where one of the two files that tie a worktree to its repository points."""
    if file.is_symlink() or not file.is_file():
        return None
    return (file.parent / os.fsdecode(file.read_bytes()).removeprefix(prefix).rstrip("\n")).resolve()


def find_git_directory(path: Path) -> Path:
    """A worktree's own git directory. Whoever works there can edit `.git`, so the repository must point back."""
    found = _pointer(path / ".git", "gitdir: ")
    if found is None or found.parent.name != "worktrees" or _pointer(found / "gitdir") != path / ".git":
        raise RefusedError(f"{path.name} is not a linked git worktree, so it was left alone.")
    return found


def branch_for(name: str, branches: Collection[str]) -> str:
    """Git cannot have `baton/NAME` beside a branch that is called `baton`."""
    usual, other = branch_candidates(name)[1:]
    return other if usual not in branches and {"baton", other} & set(branches) else usual


def branch_candidates(name: str) -> tuple[str, str, str]:
    """The branches whose existence decides that."""
    return "baton", f"baton/{name}", f"baton-{name}"


@dataclass(frozen=True)
class Worktree:
    path: Path
    repository: Git

    @classmethod
    def of(cls, repository: Path, path: Path, lock: int | None = None) -> Self:
        return cls(path, Git(repository, lock).using(GIT_DIR=repository))

    @cached_property
    def branch(self) -> str:
        _, usual, other = branch_candidates(self.path.name)
        patterns = ("refs/heads/bato[n]", f"refs/heads/{usual}", f"refs/heads/{other}")  # a plain name is a prefix too
        return branch_for(
            self.path.name, self.repository("for-each-ref", "--format=%(refname:strip=2)", *patterns).split()
        )

    @property
    def branch_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def ref(self, label: str) -> str:
        return f"refs/baton/{self.path.name}/{label}"

    @property
    def git(self) -> Git:
        inside = Git(self.path, self.repository.lock)
        return inside.using(GIT_DIR=find_git_directory(self.path), GIT_WORK_TREE=self.path)

    def base(self) -> str:
        """The commit that the worktree started from. One that was added by hand has it in its reflog."""
        if known := self.repository.commit_of(self.ref("base")):
            return known
        first = (self.git("rev-list", "--walk-reflogs", "HEAD") or self.git("rev-parse", "HEAD")).split()[-1]
        self.repository("update-ref", self.ref("base"), first)
        return first

    def is_clean(self) -> bool:
        return not self.git("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")

    def holds_nothing_of_its_own(self) -> bool:
        return self.is_clean() and not submodules.strays(self.git)

    def require_unlocked(self) -> None:
        if any((each / "locked").exists() for each in self._git_directories()):
            raise RefusedError(f"{self.path.name} is locked by `git worktree lock`, so it was left alone.")

    def record(self, label: str) -> None:
        """Point a ref at a stash of the work, and save that of the submodules. Changes no file."""
        git = self.git
        work = stash_of(
            git, find_git_directory(self.path), git.commit_of("HEAD") or self.base(), git.commit_of(self.branch_ref)
        )
        submodules.save(git, self.repository.directory, self.ref(f"submodules/{label}"))
        self.repository("update-ref", "--create-reflog", self.ref(label), work)

    def add(self, revision: str, *options: str) -> None:
        """Make the worktree anew, in place of whatever is left of it."""
        self.remove()
        with taking_turns(self.repository.directory, "worktrees"):
            self.repository("worktree", "add", "--quiet", *options, "--", self.path, revision)

    def remove(self) -> None:
        """Unlike `git worktree remove`, this copes with half a worktree; unlike `prune`, it touches no other."""
        with taking_turns(self.repository.directory, "worktrees"):
            for each in self._git_directories():
                remove_tree(each)
        remove_tree(self.path)

    def _git_directories(self) -> list[Path]:
        ending, found = os.fsencode(f"{self.path.name}/.git"), []
        for each in self.repository.directory.glob("worktrees/*"):
            with suppress(FileNotFoundError, NotADirectoryError):  # another worktree's may go at any moment
                # Following a pointer is slow, and there may be hundreds.
                if ending in (each / "gitdir").read_bytes() and _pointer(each / "gitdir") == self.path / ".git":
                    found.append(each)
        return found
