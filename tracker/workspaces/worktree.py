"""One linked git worktree: checking it, recording it in a commit, and making or removing it."""

import os
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tracker.workspaces.errors import RefusedError
from tracker.workspaces.git import Git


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


@dataclass(frozen=True)
class Worktree:
    path: Path
    repository: Git

    @property
    def branch(self) -> str:
        return f"baton/{self.path.name}"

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

    def record(self, label: str) -> None:
        """Point a ref at a commit shaped like a stash: all files, on top of HEAD and the index. Changes no file."""
        git, own_index = self.git, find_git_directory(self.path) / "index"
        head = git.commit_of("HEAD") or self.base()
        with tempfile.TemporaryDirectory() as scratch:
            git = git.using(GIT_INDEX_FILE=Path(scratch, "index"))
            if own_index.exists():
                shutil.copy2(own_index, scratch)  # with its time, which git needs to spot a change within a second
            staged = git.ask("write-tree")  # there is none during a conflict
            git("add", "--update")
            untracked = git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
            files = [name for name in untracked if name and not name.endswith("/")]  # a nested repository ends in /
            git("update-index", "--add", "--replace", "-z", "--stdin", stdin="".join(f"{name}\0" for name in files))
            everything = git("write-tree")
        index = self._commit("Index", staged or everything, head, git.commit_of(self.branch_ref))
        work = self._commit("Work", everything, head, index)
        self.repository("update-ref", "--create-reflog", self.ref(label), work)

    def _commit(self, what: str, tree: str, *parents: str | None) -> str:
        options = [word for parent in dict.fromkeys(parents) if parent for word in ("-p", parent)]
        return self.repository("commit-tree", "--no-gpg-sign", "-m", f"{what} in {self.path.name}", *options, tree)

    def add(self, revision: str, *options: str) -> None:
        """Make the worktree anew, in place of whatever is left of it."""
        self.remove()
        self.repository("worktree", "add", "--quiet", *options, "--", self.path, revision)

    def remove(self) -> None:
        """Unlike `git worktree remove`, this copes with half a worktree; unlike `prune`, it touches no other."""
        remove_tree(self.path)
        for pointer in self.repository.directory.glob("worktrees/*/gitdir"):
            if _pointer(pointer) == self.path / ".git":
                remove_tree(pointer.parent)
